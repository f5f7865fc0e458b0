"""Calls a running cell's enable service."""

import os
from typing import Any

import rclpy
from std_srvs.srv import SetBool

from gangue_base.errors import UserError
from gangue_bringup.transport import listener_environment
from gangue_ros import topics

_PATIENCE = 8.0


def set_enabled(namespace: str, *, enabled: bool) -> str:
    """Returns the sorter's answer, and raises if it refuses."""
    os.environ.update(listener_environment(namespace))
    rclpy.init(args=[])
    try:
        node = rclpy.create_node(f"_enable_{os.getpid()}", namespace=namespace)
        client: Any = node.create_client(SetBool, topics.ENABLE)
        service = node.resolve_service_name(topics.ENABLE)
        if not client.wait_for_service(_PATIENCE):
            raise UserError(f"No sorter offers {service}. Check --namespace and ROS_DOMAIN_ID.")
        call = client.call_async(SetBool.Request(data=enabled))
        rclpy.spin_until_future_complete(node, call, timeout_sec=_PATIENCE)
        answer = call.result()
    finally:
        rclpy.try_shutdown()
    if answer is None:
        raise UserError(f"{service} did not answer, so picking may be on or off. Try again.")
    if not answer.success:
        raise UserError(f"Picking stays off. {answer.message}")
    return str(answer.message)

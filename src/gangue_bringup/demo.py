"""The simulated cell in a ROS domain of its own, and its score as it runs."""

import json
import os
import socket
import tempfile
import time
from collections.abc import Generator, Iterator
from typing import IO, Any

import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from gangue_base.errors import UserError
from gangue_bringup.arguments import Arguments
from gangue_bringup.description import describe_cell
from gangue_bringup.supervisor import Supervisor
from gangue_bringup.transport import private_domain
from gangue_ros import topics

_PATIENCE = 60.0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def demo_scores(arguments: Arguments) -> Generator[dict[str, Any], None, None]:
    """The simulator's score, twice a second, until the generator is closed."""
    processes = describe_cell(arguments)
    with private_domain() as environment, tempfile.TemporaryFile() as log:
        os.environ.update(environment)
        with Supervisor(processes, log) as supervisor:
            rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
            try:
                yield from _listen(supervisor, log)
            finally:
                rclpy.try_shutdown()


def _listen(supervisor: Supervisor, log: IO[bytes]) -> Iterator[dict[str, Any]]:
    scores: list[String] = []
    node = rclpy.create_node("demo", namespace=topics.SIM_NAMESPACE)
    node.create_subscription(String, topics.SCORE, scores.append, 1)
    heard_at = time.monotonic()
    while supervisor.poll() is None and time.monotonic() < heard_at + _PATIENCE:
        rclpy.spin_once(node, timeout_sec=0.25)
        if scores:
            heard_at = time.monotonic()
            yield json.loads(scores.pop().data)
    log.seek(0)
    lines = log.read().decode(errors="replace").splitlines()
    causes = [line.split("]: ", 1)[-1] for line in lines if line.startswith("[FATAL]")]
    raise UserError("\n".join(causes or ["The cell did not run. Its nodes said:", *lines[-20:]]))

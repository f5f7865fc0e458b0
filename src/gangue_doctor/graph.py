"""Who publishes and who subscribes, at one moment."""

from typing import NamedTuple, Self

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.topic_endpoint_info import TopicEndpointInfo


class Endpoint(NamedTuple):
    topic: str
    kind: str  # the message type, as sensor_msgs/Image
    namespace: str
    node: str  # its full name
    qos: QoSProfile

    @classmethod
    def of(cls, topic: str, info: TopicEndpointInfo) -> Self:
        node = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
        kind = info.topic_type.replace("/msg/", "/")
        return cls(topic, kind, info.node_namespace, node, info.qos_profile)


class Graph:
    """Without the endpoints of the node that looks."""

    def __init__(self, node: Node) -> None:
        names = sorted(name for name, _ in node.get_topic_names_and_types())
        own = node.get_fully_qualified_name()
        self._publishers, self._subscribers = (
            [
                endpoint
                for name in names
                for info in look_up(name)
                if (endpoint := Endpoint.of(name, info)).node != own
            ]
            for look_up in (node.get_publishers_info_by_topic, node.get_subscriptions_info_by_topic)
        )

    def publishers(self, **wanted: str) -> list[Endpoint]:
        return _matching(self._publishers, wanted)

    def subscribers(self, **wanted: str) -> list[Endpoint]:
        return _matching(self._subscribers, wanted)

    def topics_of(self, *kinds: str) -> str:
        """Those that are published, in words."""
        names = {each.topic for kind in kinds for each in self.publishers(kind=kind)}
        return ", ".join(sorted(names)) or "none"


def _matching(endpoints: list[Endpoint], wanted: dict[str, str]) -> list[Endpoint]:
    return [
        endpoint
        for endpoint in endpoints
        if all(getattr(endpoint, field) == value for field, value in wanted.items())
    ]

"""Subscriptions that take on the quality of service of whoever publishes.

A reliable subscription hears nothing from a best-effort publisher, and a best-effort one loses
nearly every large image from a reliable publisher. So neither will do as a fixed choice.
"""

from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MATCH_PERIOD = 0.2


class Input:
    """Call `match` every MATCH_PERIOD. `latched` also asks for the last message sent before."""

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[..., None],
        depth: int,
        *,
        latched: bool = False,
        raw: bool = False,
    ) -> None:
        self.topic = topic
        self.publisher_count = 0
        self._node, self._message_type, self._callback = node, message_type, callback
        self._depth, self._latched, self._raw = depth, latched, raw
        self._subscription: Subscription[Any] | None = None
        self._choice: tuple[bool, bool] | None = None
        self._sequence: int | None = None

    def match(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self.topic)]
        self.publisher_count = len(offers)
        if not offers and self._subscription is not None:
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self._latched and {offer.durability for offer in offers} == {LATCHED.durability}
        if (reliable, latched) == self._choice:
            return
        self.close()
        self._choice = reliable, latched
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=LATCHED.durability if latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(
            self._message_type,
            self.topic,
            self._callback,
            qos,
            raw=self._raw,
            # A mismatch lasts only until the next call, so it is not worth a warning.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def missed_before(self, info: Any) -> int:
        """How many messages were lost, or overtaken in the queue, just before this one."""
        last, self._sequence = self._sequence, info["publication_sequence_number"]
        if last and self._sequence and self.publisher_count <= 1:
            return max(self._sequence - last - 1, 0)
        return 0

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._choice = self._sequence = None

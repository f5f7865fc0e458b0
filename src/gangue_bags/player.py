"""The player node: publishes a bag's inputs, and nothing else, on the bag's clock."""

import time
from pathlib import Path

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from gangue_bags.arrivals import MESSAGE_TYPES
from gangue_bags.bag import Bag
from gangue_bags.inputs import find_inputs
from gangue_bags.settings import PlayerSettings
from gangue_ros import topics
from gangue_ros.parameters import declare_settings
from gangue_ros.running import Finished, every, require_namespace

_TICK = 0.005
_SETTLING_TIME = 1.0  # for connections to complete
_DRAINING_TIME = 0.4


class PlayerNode(Node):
    """Starts once perception and sorting listen, and exits at the end of the bag."""

    def __init__(self) -> None:
        super().__init__("player", automatically_declare_parameters_from_overrides=True)
        require_namespace(self, topics.REPLAY_NAMESPACE)
        settings = declare_settings(self, PlayerSettings)
        bag = Bag(Path(settings.bag))
        if bag.damage:
            self.get_logger().warning(bag.damage)
        inputs = find_inputs(bag, settings)
        self._inputs = {
            topic: self.create_publisher(MESSAGE_TYPES[bag.types[topic]], name, 10)
            for topic, name in inputs.items()
        }
        self._camera = next(iter(self._inputs.values()))
        self._clock_publisher = self.create_publisher(Clock, topics.CLOCK, 1)
        self._rate = settings.rate
        self._records = bag.read(inputs)
        self._next = next(self._records, None)
        self._bag_start = self._next.nanoseconds if self._next else 0
        self._starts_at: float | None = None
        self._ends_at: float | None = None
        self.get_logger().info(f"Playing {', '.join(inputs)} from {bag.path}.")
        every(self, _TICK, self._tick)

    def _tick(self) -> None:
        moment = time.monotonic()
        if self._starts_at is None:
            if self._camera.get_subscription_count() and self.count_publishers(topics.CELL_STATUS):
                self._starts_at = moment + _SETTLING_TIME
            self._set_clock(self._bag_start)
        elif self._next is None:
            self._ends_at = self._ends_at or moment + _DRAINING_TIME
            if moment > self._ends_at:
                self.get_logger().info("The bag has ended.")
                raise Finished
        elif moment > self._starts_at:
            self._play_until(self._bag_start + round((moment - self._starts_at) * self._rate * 1e9))

    def _play_until(self, nanoseconds: int) -> None:
        assert self._next and self._starts_at
        # If reading falls behind, the bag's clock waits, so that frames don't come in a burst.
        if (lag := (nanoseconds - self._next.nanoseconds) / self._rate / 1e9 - 2 * _TICK) > 0:
            self._starts_at += lag
            nanoseconds -= round(lag * self._rate * 1e9)
        self._set_clock(nanoseconds)
        while self._next and self._next.nanoseconds <= nanoseconds:
            self._inputs[self._next.topic].publish(self._next.data)
            self._next = next(self._records, None)

    def _set_clock(self, nanoseconds: int) -> None:
        self._clock_publisher.publish(Clock(clock=Time(nanoseconds=nanoseconds).to_msg()))

"""One camera stream: the raw topic or its compressed twin, whichever is there."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from gangue_perception.messages import ImageMessage
from gangue_ros.inputs import Input
from gangue_ros.topics import COMPRESSED_SUFFIX, is_our_picture

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_DISCOVERY_TIME = 3.0
_SILENCE = 0.7


class CameraInput:
    """Holds one frame at most, so that the callback always gets the newest.

    The callback is also told how many frames were skipped or lost before this one.
    """

    def __init__(
        self, node: Node, topic: str, transport: str, callback: Callable[[ImageMessage, int], None]
    ) -> None:
        self._node, self._callback = node, callback
        self.topic = node.resolve_topic_name(topic)
        self._transport = "compressed" if self.topic.endswith(COMPRESSED_SUFFIX) else transport
        raw_topic = self.topic.removesuffix(COMPRESSED_SUFFIX)
        self._raw = Input(node, Image, raw_topic, self._on_frame, depth=1)
        self._compressed = Input(
            node, CompressedImage, raw_topic + COMPRESSED_SUFFIX, self._on_frame, depth=1
        )
        self._input = self._raw
        self._deadline = time.monotonic() + _DISCOVERY_TIME
        self.match()

    def match(self) -> None:
        wanted = self._compressed if self._wants_compressed() else self._raw
        if wanted is not self._input:
            self._input.close()
            self._input = wanted
        self._input.match()

    def close(self) -> None:
        self._input.close()

    def problem(self) -> str:
        """Why there are no frames, or nothing."""
        if time.monotonic() < self._deadline:
            return ""
        topic = self._input.topic
        if self._input.publisher_count:
            return (
                f"No frames are arriving on {topic}, though it has a publisher. Check the camera."
            )
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if _IMAGE_TYPES.intersection(types)
            and not is_our_picture(name)
            and self._node.count_publishers(name)
        ]
        return (
            f"Waiting for a camera on {topic}. Image topics that exist: "
            f"{', '.join(others) or 'none'}. Start the camera's driver, or set image_topic."
        )

    def _wants_compressed(self) -> bool:
        if self._transport != "auto":
            return self._transport == "compressed"
        publishers = self._node.count_publishers
        return not publishers(self._raw.topic) and publishers(self._compressed.topic) > 0

    def _on_frame(self, message: ImageMessage, info: Any) -> None:
        self._callback(message, self._input.missed_before(info))
        self._deadline = time.monotonic() + _SILENCE

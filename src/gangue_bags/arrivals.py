"""A bag's messages, deserialised and under the cell's names."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gangue.msg import DetectorInfo
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_bags.bag import Bag
from gangue_bags.writer import type_name
from gangue_perception.frame_log import FrameLog
from gangue_ros import topics

_TYPES = (Image, CompressedImage, CameraInfo, JointState, Detection2DArray, LabelInfo, DetectorInfo)
MESSAGE_TYPES = {type_name(message_type): message_type for message_type in _TYPES}


class Arrival(NamedTuple):
    seconds: float
    topic: str  # the cell's name for it; an image's is the raw topic's
    message: Any


def arrivals(bag: Bag, inputs: Mapping[str, str], log: FrameLog) -> Iterator[Arrival]:
    for topic, nanoseconds, data in bag.read(inputs):
        seconds = nanoseconds / 1e9
        try:
            message = deserialize_message(data, MESSAGE_TYPES[bag.types[topic]])
        except (RuntimeError, UnicodeError):
            log.add_drop(seconds, "unreadable", f"Some messages on {topic} are damaged.")
        else:
            yield Arrival(seconds, inputs[topic].removesuffix(topics.COMPRESSED_SUFFIX), message)

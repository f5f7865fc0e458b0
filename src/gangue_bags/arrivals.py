"""A bag's messages, deserialised and under the cell's names."""

from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from gangue.msg import DetectorInfo
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_bags.bag import Bag, Record
from gangue_bags.writer import type_name
from gangue_base.memory import keep_freed_memory
from gangue_perception.frame_log import FrameLog
from gangue_perception.messages import view_image
from gangue_ros import topics

_TYPES = (Image, CompressedImage, CameraInfo, JointState, Detection2DArray, LabelInfo, DetectorInfo)
MESSAGE_TYPES = {type_name(message_type): message_type for message_type in _TYPES}
_READ_AHEAD = 8  # messages


class Arrival(NamedTuple):
    seconds: float
    topic: str  # the cell's name for it; an image's is the raw topic's
    message: Any


def arrivals(bag: Bag, inputs: Mapping[str, str], log: FrameLog) -> Iterator[Arrival]:
    keep_freed_memory()
    for topic, nanoseconds, data in _read_ahead(bag.read(inputs)):
        seconds, kind = nanoseconds / 1e9, MESSAGE_TYPES[bag.types[topic]]
        try:
            message = view_image(data) if kind is Image else deserialize_message(data, kind)
        except (RuntimeError, UnicodeError):
            log.add_drop(seconds, "unreadable", f"Some messages on {topic} are damaged.")
        else:
            yield Arrival(seconds, inputs[topic].removesuffix(topics.COMPRESSED_SUFFIX), message)


def _read_ahead(records: Generator[Record, None, None]) -> Iterator[Record]:
    """Keeps the disk busy while the caller works. SQLite needs one thread from open to close."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, records, None) for _ in range(_READ_AHEAD))
        try:
            while record := coming.popleft().result():
                coming.append(reader.submit(next, records, None))
                yield record
        finally:
            reader.submit(records.close)

"""Between ROS messages and the detector's arrays."""

import struct
from typing import NamedTuple, TypeAlias

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from gangue_perception.decoding import ScaleWatch, decode_compressed, decode_raw
from gangue_perception.detections import Detections


class ImageView(NamedTuple):
    """An Image's fields, with the pixels left where they arrived."""

    header: Header
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: memoryview


ImageMessage: TypeAlias = Image | ImageView | CompressedImage
_LITTLE_ENDIAN_CDR = b"\x00\x01"


def view_image(serialized: bytes) -> Image | ImageView:
    """ROS would copy the pixels, which is a large share of a replayed frame's time."""
    if not serialized.startswith(_LITTLE_ENDIAN_CDR):
        return deserialize_message(serialized, Image)

    def after_string(start: int) -> int:
        return start + 4 + struct.unpack_from("<I", serialized, start)[0]

    try:
        size_at = (after_string(12) + 3) // 4 * 4  # past the stamp and the frame's id
        step_at = (after_string(size_at + 8) + 1 + 3) // 4 * 4  # past the encoding and byte order
        (length,) = struct.unpack_from("<I", serialized, step_at + 4)
    except struct.error:
        raise RuntimeError("The message is cut short.") from None
    fields = deserialize_message(serialized[: step_at + 4] + bytes(4), Image)
    data = memoryview(serialized)[step_at + 8 :][:length]
    return ImageView._make([*(getattr(fields, name) for name in ImageView._fields[:-1]), data])


def from_image(frame: ImageMessage, bit_depth: int, watch: ScaleWatch) -> np.ndarray:
    if isinstance(frame, CompressedImage):
        return decode_compressed(frame.data, frame.format, bit_depth, watch)
    layout = frame.width, frame.height, frame.step, frame.encoding, bool(frame.is_bigendian)
    return decode_raw(frame.data, *layout, bit_depth, watch)


class DetectionMessages:
    """Reuses its messages, since making them would take as long as running the network.

    So publish each result before asking for the next.
    """

    def __init__(self) -> None:
        self._spare: list[Detection2D] = []

    def fill(self, detections: Detections, header: Header) -> Detection2DArray:
        while len(self._spare) < len(detections):
            self._spare.append(Detection2D(results=[ObjectHypothesisWithPose()]))
        messages = self._spare[: len(detections)]
        for message, (name, score, (x0, y0, x1, y1)) in zip(messages, detections, strict=True):
            message.header = header
            hypothesis, box = message.results[0].hypothesis, message.bbox
            hypothesis.class_id, hypothesis.score = name, score
            box.center.position.x, box.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
            box.size_x, box.size_y = x1 - x0, y1 - y0
        return Detection2DArray(header=header, detections=messages)

"""Between ROS messages and the detector's arrays."""

from typing import TypeAlias

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from gangue_perception.decoding import ScaleWatch, decode_compressed, decode_raw
from gangue_perception.detections import Detections

ImageMessage: TypeAlias = Image | CompressedImage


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

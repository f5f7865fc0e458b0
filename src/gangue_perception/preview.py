"""Small pictures with boxes, a few a second, for the operator's page."""

import time

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from gangue_perception.detections import Detections
from gangue_perception.drawing import draw_detections
from gangue_perception.preprocessing import Letterbox, resize
from gangue_ros import topics

_PERIOD = 0.18  # just under 5 Hz's, so that a 5 Hz camera's frames all pass
_LARGEST = (800, 600)
_QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 80)


class Preview:
    """Does nothing while nobody subscribes."""

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(CompressedImage, topics.PREVIEW, 1)
        self._due = 0.0

    def offer(self, bgr: np.ndarray, detections: Detections, header: Header) -> None:
        if time.monotonic() < self._due or not self._publisher.get_subscription_count():
            return
        self._due = time.monotonic() + _PERIOD
        size = Letterbox.fit((bgr.shape[1], bgr.shape[0]), _LARGEST).scaled_size
        boxes = detections.boxes * (size[0] / bgr.shape[1])
        scaled = Detections(boxes, detections.scores, detections.class_ids, detections.class_names)
        picture = draw_detections(resize(bgr, size), scaled, labels=False)
        _, jpeg = cv2.imencode(".jpg", picture, _QUALITY)
        message = CompressedImage(header=header, format="jpeg")
        message.data.frombytes(jpeg.tobytes())
        self._publisher.publish(message)

"""Adds ROS messages to a recording."""

import math

import cv2
from sensor_msgs.msg import CameraInfo, JointState

from gangue_calibration.recording import Reading, Recording
from gangue_perception.decoding import BadFrame
from gangue_perception.messages import ImageMessage, from_image
from gangue_ros.stamps import to_seconds
from gangue_sorting.messages import from_camera_info


def add_message(
    recording: Recording, message: ImageMessage | JointState | CameraInfo, arrival: float
) -> None:
    stamp = to_seconds(message.header.stamp)
    if isinstance(message, CameraInfo):
        recording.camera_info = from_camera_info(message)
    elif isinstance(message, JointState):
        for name, position in zip(message.name, message.position, strict=False):
            if math.isfinite(position):
                recording.readings.setdefault(name, []).append(Reading(position, stamp, arrival))
    else:
        try:
            bgr = from_image(message, recording.bit_depth, recording.watch)
        except BadFrame as error:
            recording.dropped[str(error)] += 1
        else:
            recording.add_picture(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), stamp, arrival)

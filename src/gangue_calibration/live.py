"""Fills a recording from live topics. It only subscribes."""

import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo, JointState

from gangue_base.errors import UserError
from gangue_bringup.transport import listener_environment
from gangue_calibration.messages import add_message
from gangue_calibration.recording import Recording
from gangue_perception.camera_input import CameraInput
from gangue_perception.messages import ImageMessage
from gangue_ros import topics
from gangue_ros.inputs import MATCH_PERIOD, Input
from gangue_ros.running import every

_QUEUE = 1000
_PATIENCE = 5.0  # s without a first frame


def listen(
    recording: Recording,
    image_topic: str,
    encoder_topic: str,
    seconds: float,
    on_progress: Callable[[], None],
) -> None:
    """Returns after `seconds`, or at Ctrl-C."""
    image_topic, encoder_topic = image_topic or topics.IMAGE, encoder_topic or topics.ENCODER
    for topic in (image_topic, encoder_topic):
        try:
            validate_topic_name(topic)
        except InvalidTopicNameException:
            raise UserError(f"'{topic}' is not a topic's name.") from None
    os.environ.update(listener_environment(f"/{image_topic.lstrip('/')}"))
    interrupts: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with ThreadPoolExecutor(1) as searcher:
            node = _Listener(recording, image_topic, encoder_topic, searcher)
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            every(node, MATCH_PERIOD, on_progress)
            start = time.monotonic()
            while not interrupts and (elapsed := time.monotonic() - start) < seconds:
                executor.spin_once(MATCH_PERIOD)
                if elapsed > _PATIENCE and not node.has_frames:
                    raise UserError(node.camera.problem().replace("image_topic", "--image-topic"))
            node.search.result()
    finally:
        rclpy.try_shutdown()
        signal.signal(signal.SIGINT, handler)


class _Listener(Node):
    """Searches frames on another thread, so that the encoder's readings never queue up."""

    def __init__(
        self, recording: Recording, image: str, encoder: str, searcher: ThreadPoolExecutor
    ) -> None:
        super().__init__("calibrate")
        self._recording, self._searcher = recording, searcher
        self.search = searcher.submit(lambda: None)
        self.has_frames = False
        self.camera = CameraInput(self, image, "auto", self._on_image)
        beside = topics.camera_info_beside(image)
        self._inputs = [
            Input(self, JointState, encoder, self._add, _QUEUE),
            Input(self, CameraInfo, beside, self._add, 1, latched=True),
        ]
        self._match()
        every(self, MATCH_PERIOD, self._match)

    def _match(self) -> None:
        self.camera.match()
        for subscription in self._inputs:
            subscription.match()

    def _on_image(self, image: ImageMessage, skipped: int) -> None:
        self.has_frames = True
        if self.search.done():
            self.search.result()  # raises what the last search raised
            self.search = self._searcher.submit(add_message, self._recording, image, time.time())

    def _add(self, message: JointState | CameraInfo) -> None:
        add_message(self._recording, message, time.time())

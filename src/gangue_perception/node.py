"""The perception node: the detector, wired to topics."""

import time
from functools import partial

import numpy as np
from gangue.msg import DetectorInfo
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_base.errors import UserError
from gangue_perception.camera_input import CameraInput
from gangue_perception.drawing import draw_detections
from gangue_perception.frame_log import SKIPPED, WINDOW, FrameLog
from gangue_perception.messages import DetectionMessages, ImageMessage
from gangue_perception.pipeline import Pipeline, Sight
from gangue_perception.preview import Preview
from gangue_perception.settings import PerceptionSettings
from gangue_perception.view_watch import ViewWatch
from gangue_ros import topics
from gangue_ros.diagnostics import Diagnostics
from gangue_ros.images import to_image
from gangue_ros.inputs import LATCHED, MATCH_PERIOD
from gangue_ros.parameters import declare_settings
from gangue_ros.running import every
from gangue_ros.stamps import now, to_header, to_seconds

_SUCCESS = TransitionCallbackReturn.SUCCESS


class PerceptionNode(LifecycleNode):
    """Configuring loads the model, and activating subscribes to the camera."""

    def __init__(self) -> None:
        super().__init__("perception", automatically_declare_parameters_from_overrides=True)
        self._settings = declare_settings(self, PerceptionSettings)
        self._pipeline: Pipeline | None = None
        self._refusal = ""
        self._cameras: list[CameraInput] = []
        self._log = FrameLog()
        self._view = ViewWatch()
        self._unwatched: np.ndarray | None = None
        self._messages = DetectionMessages()

        self._detections = self.create_publisher(Detection2DArray, topics.DETECTIONS, 10)
        self._label_info = self.create_publisher(LabelInfo, topics.LABEL_INFO, LATCHED)
        self._detector_info = self.create_publisher(DetectorInfo, topics.DETECTOR_INFO, LATCHED)
        self._debug_image = self.create_publisher(Image, topics.DEBUG_IMAGE, 1)
        self._preview = Preview(self)
        self._diagnostics = Diagnostics(self, self._figures)
        every(self, MATCH_PERIOD, self._look_after_inputs)

        if self._settings.autostart:
            if self.trigger_configure() != _SUCCESS:
                raise UserError(self._refusal or "The model could not be loaded.")
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._pipeline = pipeline = Pipeline(self._settings, self._log)
        except UserError as error:
            self._refusal = str(error)
            return TransitionCallbackReturn.FAILURE
        self._refusal = ""
        header = to_header(now(self))
        self._label_info.publish(pipeline.label_info(header))
        self._detector_info.publish(pipeline.detector_info(header))
        model, device = pipeline.detector.info.name, self._settings.device
        self.get_logger().info(f"Loaded the model {model} on {device}.")
        return _SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._pipeline
        streams = [topics.IMAGE, topics.NIR_IMAGE] if self._pipeline.needs_nir else [topics.IMAGE]
        self._cameras = [
            CameraInput(self, topic, self._settings.image_transport, partial(self._on_frame, topic))
            for topic in streams
        ]
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        while self._cameras:
            self._cameras.pop().close()
        self._view = ViewWatch()
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pipeline = None
        return _SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _on_frame(self, topic: str, frame: ImageMessage, skipped: int) -> None:
        assert self._pipeline
        moment, is_nir = time.monotonic(), topic == topics.NIR_IMAGE
        self._log.add_drop(moment, SKIPPED, "", 0 if is_nir else skipped)
        if sight := self._pipeline.add(frame, moment, is_nir=is_nir):
            if sight.resized:
                self._detector_info.publish(self._pipeline.detector_info(sight.header))
            self._publish(sight)

    def _publish(self, sight: Sight) -> None:
        header, (bgr, *_), detections, _ = sight
        self._detections.publish(self._messages.fill(detections, header))
        self._log.add_frame(time.monotonic(), now(self) - to_seconds(header.stamp))
        self._unwatched = bgr
        if self._debug_image.get_subscription_count():
            self._debug_image.publish(to_image(draw_detections(bgr, detections), header))
        self._preview.offer(bgr, detections, header)

    def _look_after_inputs(self) -> None:
        moment = time.monotonic()
        errors = {"model": self._refusal} if self._refusal else {}
        for index, camera in enumerate(self._cameras):
            camera.match()
            if problem := camera.problem():
                errors["no_nir_frames" if index else "no_frames"] = problem
        if self._unwatched is not None:
            self._view.look(self._unwatched, moment)
            self._unwatched = None
        warnings = self._pipeline.warnings(moment - WINDOW) if self._pipeline else {}
        state = "Detecting." if self._cameras else "Inactive."
        self._diagnostics.update(state, errors or self._view.problems, warnings)

    def _figures(self) -> dict[str, object]:
        return {"model": self._settings.model} | self._log.figures(time.monotonic())

"""The perception node: the detector, wired to topics."""

import time

import numpy as np
from gangue.msg import DetectorInfo
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_base.errors import UserError
from gangue_perception.camera_input import CameraInput, ImageMessage
from gangue_perception.decoding import BadFrame, ScaleWatch
from gangue_perception.detector import Detector
from gangue_perception.drawing import draw_detections
from gangue_perception.frame_log import SKIPPED, FrameLog
from gangue_perception.messages import DetectionMessages, from_image, to_label_info
from gangue_perception.pairing import FramePairer
from gangue_perception.settings import PerceptionSettings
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
        self._detector: Detector | None = None
        self._refusal = ""
        self._cameras: list[CameraInput] = []
        self._pairer = FramePairer[ImageMessage](self._settings.pair_tolerance)
        self._image_size = (0, 0)
        self._log = FrameLog()
        self._scale_watches = ScaleWatch(), ScaleWatch()
        self._messages = DetectionMessages()

        self._detections = self.create_publisher(Detection2DArray, topics.DETECTIONS, 10)
        self._label_info = self.create_publisher(LabelInfo, topics.LABEL_INFO, LATCHED)
        self._detector_info = self.create_publisher(DetectorInfo, topics.DETECTOR_INFO, LATCHED)
        self._debug_image = self.create_publisher(Image, topics.DEBUG_IMAGE, 1)
        self._diagnostics = Diagnostics(self, self._figures)
        every(self, MATCH_PERIOD, self._look_after_inputs)

        if self._settings.autostart:
            if self.trigger_configure() != _SUCCESS:
                raise UserError(self._refusal or "The model could not be loaded.")
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._settings
        try:
            self._detector = detector = Detector(
                settings.model, settings.device, settings.score_threshold, settings.threads
            )
        except UserError as error:
            self._refusal = str(error)
            return TransitionCallbackReturn.FAILURE
        self._refusal = ""
        names, header = detector.info.class_names, to_header(now(self))
        self._label_info.publish(to_label_info(names, detector.score_threshold, header))
        self._describe(detector, header)
        self.get_logger().info(f"Loaded the model {detector.info.name} on {settings.device}.")
        return _SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._detector
        streams = {topics.IMAGE: self._on_frame}
        if self._detector.info.channels == 4:
            streams = {topics.IMAGE: self._on_colour, topics.NIR_IMAGE: self._on_nir}
        self._cameras = [
            CameraInput(self, topic, self._settings.image_transport, callback)
            for topic, callback in streams.items()
        ]
        return _SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        while self._cameras:
            self._cameras.pop().close()
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._detector = None
        return _SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _on_frame(self, frame: ImageMessage, skipped: int) -> None:
        self._drop(SKIPPED, "", skipped)
        self._detect(frame)

    def _on_colour(self, frame: ImageMessage, skipped: int) -> None:
        self._drop(SKIPPED, "", skipped)
        if nir := self._pairer.add_colour(to_seconds(frame.header.stamp), frame):
            self._detect(frame, nir)

    def _on_nir(self, nir: ImageMessage, skipped: int) -> None:
        if frame := self._pairer.add_nir(to_seconds(nir.header.stamp), nir):
            self._detect(frame, nir)

    def _detect(self, *frames: ImageMessage) -> None:
        assert self._detector
        header = frames[0].header
        try:
            images: list[np.ndarray] = [
                from_image(frame, self._settings.bit_depth, watch)
                for frame, watch in zip(frames, self._scale_watches, strict=False)
            ]
            detections = self._detector.detect(*images)
        except BadFrame as bad:
            self._drop(bad.cause, f"Dropping frames: {bad}")
            return
        except UserError as error:
            self._drop("mismatched_pair", f"Dropping frames: {error}")
            return
        height, width = images[0].shape[:2]
        if (width, height) != self._image_size:
            self._image_size = width, height
            self._describe(self._detector, header)
        self._detections.publish(self._messages.fill(detections, header))
        self._log.add_frame(time.monotonic(), now(self) - to_seconds(header.stamp))
        if self._debug_image.get_subscription_count():
            self._debug_image.publish(to_image(draw_detections(images[0], detections), header))

    def _drop(self, cause: str, message: str, count: int = 1) -> None:
        if count:
            self._log.add_drop(time.monotonic(), cause, message, count)

    def _describe(self, detector: Detector, header: Header) -> None:
        info = DetectorInfo(
            header=header,
            model=detector.info.name,
            architecture=detector.info.architecture,
            training_source=detector.info.training_source,
            simulation_only=detector.info.simulation_only,
        )
        info.image_width, info.image_height = self._image_size
        self._detector_info.publish(info)

    def _look_after_inputs(self) -> None:
        errors = {"model": self._refusal} if self._refusal else {}
        for camera in self._cameras:
            camera.match()
            if problem := camera.problem():
                errors[camera.topic] = problem
        self._drop(
            "no_partner",
            "Dropping frames that have no partner: the stamps of the colour and near-infrared "
            "images must agree within pair_tolerance. Trigger both cameras together.",
            self._pairer.unpaired - self._log.drops["no_partner"],
        )
        warnings = self._log.recent_drops(time.monotonic())
        for watch in self._scale_watches:
            if watch.problem:
                warnings["bit_depth"] = watch.problem
        self._diagnostics.update("Detecting." if self._cameras else "Inactive.", errors, warnings)

    def _figures(self) -> dict[str, object]:
        return {"model": self._settings.model} | self._log.figures(time.monotonic())

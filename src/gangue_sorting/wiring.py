"""Which topic feeds which part of the sorter, and where its picks go. Needs no ROS graph."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gangue.msg import ArmStatus, CellStatus, DetectorInfo, PickResult, PickTarget
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, JointState
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_ros import topics
from gangue_ros.stamps import to_seconds
from gangue_sorting import messages, values
from gangue_sorting.calibration import load_calibration
from gangue_sorting.settings import SortingSettings
from gangue_sorting.sorter import Sorter

STEP_PERIOD = 0.05
PICK_QUEUE = 100


class Route(NamedTuple):
    message_type: type
    take: Callable[[Any, float], None]  # the message, and the time now
    depth: int
    latched: bool = False


class Wiring:
    """Step the sorter after each message on `detections`, and every STEP_PERIOD."""

    def __init__(self, settings: SortingSettings, run_id: str) -> None:
        path = settings.calibration
        self.calibration = load_calibration(Path(path)) if path else None
        self.sorter = Sorter(settings, self.calibration, run_id)
        self._image_size: tuple[int, int] | None = None
        self.inputs = {
            topics.DETECTOR_INFO: Route(DetectorInfo, self._on_detector, 1, latched=True),
            topics.LABEL_INFO: Route(LabelInfo, self._on_labels, 1, latched=True),
            topics.CAMERA_INFO: Route(CameraInfo, self._on_camera_info, 1, latched=True),
            topics.DETECTIONS: Route(Detection2DArray, self._on_detections, 5),
            topics.CELL_STATUS: Route(CellStatus, self._on_cell_status, 5),
        }
        if settings.encoder.source == "encoder":
            self.inputs[topics.ENCODER] = Route(JointState, self._on_encoder, 20)
        self.outputs: dict[str, type] = {}
        for name, arm in settings.arms.items():
            topic = partial(topics.of_arm, name)
            self.outputs[topic("pick")] = PickTarget
            if arm.pick_pose:
                self.outputs[topic("pick_pose")] = PoseStamped
            if arm.feedback:
                on_status, on_result = partial(self._on_arm, name), partial(self._on_result, name)
                self.inputs[topic("status")] = Route(ArmStatus, on_status, 1)
                self.inputs[topic("result")] = Route(PickResult, on_result, PICK_QUEUE)

    def orders(self, step: values.Step) -> Iterator[tuple[str, PickTarget | PoseStamped]]:
        """The messages for the arms, each with its topic."""
        for pick in step.picks:
            yield topics.of_arm(pick.arm, "pick"), messages.to_pick(pick)
        for pick in step.committed:
            if (topic := topics.of_arm(pick.arm, "pick_pose")) in self.outputs:
                yield topic, messages.to_pick_pose(pick)

    def _on_detector(self, info: DetectorInfo, now: float) -> None:
        self._image_size = (info.image_width, info.image_height) if info.image_width else None
        self.sorter.on_model_info(values.ModelInfo(info.model, info.simulation_only), now)

    def _on_labels(self, labels: LabelInfo, now: float) -> None:
        names = {entry.class_id: entry.class_name for entry in labels.class_map}
        self.sorter.on_label_info(names, now)

    def _on_camera_info(self, info: CameraInfo, now: float) -> None:
        self.sorter.on_camera_info(messages.from_camera_info(info), now)

    def _on_detections(self, detections: Detection2DArray, now: float) -> None:
        self.sorter.on_frame(messages.from_detections(detections, self._image_size), now)

    def _on_encoder(self, joints: JointState, now: float) -> None:
        stamp = to_seconds(joints.header.stamp)
        self.sorter.on_encoder_joints(stamp, joints.name, joints.position, now)

    def _on_cell_status(self, status: CellStatus, now: float) -> None:
        self.sorter.on_heartbeat(status.run_id, status.state, now)

    def _on_arm(self, arm: str, status: ArmStatus, now: float) -> None:
        self.sorter.on_arm_status(arm, messages.from_arm_status(status), now)

    def _on_result(self, arm: str, result: PickResult, now: float) -> None:
        self.sorter.on_pick_result(arm, messages.from_pick_result(result), now)

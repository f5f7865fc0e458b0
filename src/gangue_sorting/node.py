"""The sorting node: the sorter, wired to topics."""

import secrets
import time
from functools import partial
from pathlib import Path

from gangue.msg import ArmStatus, CellStatus, DetectorInfo, LumpArray, PickResult, PickTarget
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, JointState
from std_srvs.srv import SetBool
from vision_msgs.msg import Detection2DArray, LabelInfo
from visualization_msgs.msg import MarkerArray

from gangue_ros import topics
from gangue_ros.diagnostics import Diagnostics
from gangue_ros.inputs import MATCH_PERIOD, Input
from gangue_ros.parameters import declare_settings
from gangue_ros.running import every
from gangue_ros.stamps import now, to_seconds
from gangue_sorting import messages, values
from gangue_sorting.calibration import load_calibration
from gangue_sorting.ledger import Ledger
from gangue_sorting.markers import to_markers
from gangue_sorting.node_settings import SortingNodeSettings
from gangue_sorting.sorter import Sorter

_HEARTBEAT_PERIOD = 0.05
_VIEW_PERIOD = 0.1
_QUEUE = 100
_DISCOVERY_TIME = 3.0


class SortingNode(Node):
    def __init__(self) -> None:
        super().__init__("sorting", automatically_declare_parameters_from_overrides=True)
        self._settings = settings = declare_settings(self, SortingNodeSettings)
        calibration = load_calibration(Path(settings.calibration)) if settings.calibration else None
        # Of two sorters, the one whose id sorts later gives way.
        run_id = f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(3)}"
        self._sorter = Sorter(settings, calibration, run_id)
        self._ledger = Ledger(settings.ledger, self.get_namespace(), run_id, list(settings.arms))
        self._image_size: tuple[int, int] | None = None
        self._ticks = 0

        self._picks = {
            name: self.create_publisher(PickTarget, topics.of_arm(name, "pick"), _QUEUE)
            for name in settings.arms
        }
        self._pick_poses = {
            name: self.create_publisher(PoseStamped, topics.of_arm(name, "pick_pose"), _QUEUE)
            for name, arm in settings.arms.items()
            if arm.pick_pose
        }
        self._cell_status = self.create_publisher(CellStatus, topics.CELL_STATUS, 1)
        self._lumps = self.create_publisher(LumpArray, topics.LUMPS, 1)
        self._markers = self.create_publisher(MarkerArray, topics.MARKERS, 1)
        self._diagnostics = Diagnostics(self, self._figures)
        self.create_service(SetBool, topics.ENABLE, self._on_enable)

        self._inputs = self._make_inputs()
        self._match_inputs()
        every(self, MATCH_PERIOD, self._match_inputs)
        every(self, _HEARTBEAT_PERIOD, self._on_heartbeat_due)
        every(self, _VIEW_PERIOD, self._publish_views)

    def destroy_node(self) -> None:
        self._send(self._sorter.close(now(self)))
        self._cell_status.publish(messages.to_cell_status(self._sorter.status(now(self))))
        for publisher in self._picks.values():
            publisher.wait_for_all_acked(Duration(seconds=0.1))
        self._ledger.close()
        super().destroy_node()

    def _make_inputs(self) -> list[Input]:
        inputs = [
            Input(self, DetectorInfo, topics.DETECTOR_INFO, self._on_detector, 1, latched=True),
            Input(self, LabelInfo, topics.LABEL_INFO, self._on_labels, 1, latched=True),
            Input(self, CameraInfo, topics.CAMERA_INFO, self._on_camera_info, 1, latched=True),
            Input(self, Detection2DArray, topics.DETECTIONS, self._on_detections, 5),
            Input(self, CellStatus, topics.CELL_STATUS, self._on_cell_status, 5),
        ]
        if self._settings.encoder.source == "encoder":
            inputs.append(Input(self, JointState, topics.ENCODER, self._on_encoder, 20))
        for name, arm in self._settings.arms.items():
            if arm.feedback:
                on_status, on_result = partial(self._on_arm, name), partial(self._on_result, name)
                inputs.append(Input(self, ArmStatus, topics.of_arm(name, "status"), on_status, 1))
                inputs.append(
                    Input(self, PickResult, topics.of_arm(name, "result"), on_result, _QUEUE)
                )
        return inputs

    def _match_inputs(self) -> None:
        for subscription in self._inputs:
            subscription.match()

    def _on_detector(self, info: DetectorInfo) -> None:
        self._image_size = (info.image_width, info.image_height) if info.image_width else None
        self._sorter.on_model_info(values.ModelInfo(info.model, info.simulation_only), now(self))

    def _on_labels(self, labels: LabelInfo) -> None:
        names = {entry.class_id: entry.class_name for entry in labels.class_map}
        self._sorter.on_label_info(names, now(self))

    def _on_camera_info(self, info: CameraInfo) -> None:
        self._sorter.on_camera_info(messages.from_camera_info(info), now(self))

    def _on_detections(self, detections: Detection2DArray) -> None:
        self._sorter.on_frame(messages.from_detections(detections, self._image_size), now(self))
        self._send(self._sorter.step(now(self)))

    def _on_encoder(self, joints: JointState) -> None:
        stamp = to_seconds(joints.header.stamp)
        self._sorter.on_encoder_joints(stamp, joints.name, joints.position, now(self))

    def _on_cell_status(self, status: CellStatus) -> None:
        self._sorter.on_heartbeat(status.run_id, status.state, now(self))

    def _on_arm(self, arm: str, status: ArmStatus) -> None:
        self._sorter.on_arm_status(arm, messages.from_arm_status(status), now(self))

    def _on_result(self, arm: str, result: PickResult) -> None:
        self._sorter.on_pick_result(arm, messages.from_pick_result(result), now(self))

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        refusal = self._sorter.set_enabled(request.data, now(self))
        self._send(self._sorter.step(now(self)))
        response.success = not refusal
        response.message = refusal or f"Picking is {'enabled' if request.data else 'disabled'}."
        self.get_logger().info(response.message)
        return response

    def _send(self, step: values.Step) -> None:
        for pick in step.picks:
            self._picks[pick.arm].publish(messages.to_pick(pick))
        for pick in step.committed:
            if pick.arm in self._pick_poses:
                self._pick_poses[pick.arm].publish(messages.to_pick_pose(pick))
        self._ledger.record(step.ended)

    def _on_heartbeat_due(self) -> None:
        moment = now(self)
        self._send(self._sorter.step(moment))
        status = self._sorter.status(moment)
        self._cell_status.publish(messages.to_cell_status(status))
        self._ticks += 1
        # While the other nodes start, every input is missing, and that is no news.
        if self._ticks * _HEARTBEAT_PERIOD > _DISCOVERY_TIME:
            self._diagnose(status)

    def _diagnose(self, status: values.CellStatus) -> None:
        faults = {fault.code: fault.message for fault in status.faults}
        if status.stamp == 0:
            faults = {"no_clock": "No picks: use_sim_time is on, but nobody publishes the clock."}
        warnings = {warning.code: warning.message for warning in status.warnings}
        if self._ledger.problem:
            warnings["ledger"] = self._ledger.problem
        if status.state == values.CellState.DISABLED and not faults:
            service = self.resolve_service_name(topics.ENABLE)
            warnings["disabled"] = f"Picking is disabled. Call {service} to start it."
        self._diagnostics.update("Picking.", faults, warnings)

    def _figures(self) -> dict[str, object]:
        status = self._sorter.status(now(self))
        return {
            "state": status.state.name.lower(),
            "belt_speed": round(status.belt_speed, 3),
            "frames": status.frames,
            "picks": status.picks,
            "cancels": status.cancels,
        } | {f"arms.{arm.name}": arm.reason or "available" for arm in status.arms}

    def _publish_views(self) -> None:
        wants_lumps = self._lumps.get_subscription_count()
        wants_markers = self._markers.get_subscription_count()
        if wants_lumps or wants_markers:
            lumps = self._sorter.lumps(now(self))
            if wants_lumps:
                self._lumps.publish(messages.to_lumps(lumps))
            if wants_markers:
                self._markers.publish(to_markers(lumps, self._settings.arms))

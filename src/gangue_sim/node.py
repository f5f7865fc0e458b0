"""The simulator node: a camera, an encoder and arms on real topics, and a score from the truth."""

import json
from collections import deque
from functools import partial
from statistics import median

from gangue.msg import ArmStatus, CellStatus, PickResult, PickTarget
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from gangue_ros import topics
from gangue_ros.images import to_image
from gangue_ros.parameters import declare_settings
from gangue_ros.running import every, require_namespace
from gangue_ros.stamps import now, to_header, to_seconds
from gangue_sim.camera import Camera
from gangue_sim.cell import SimulatedCell
from gangue_sim.node_settings import SimulatorSettings
from gangue_sim.rendering import Look, Renderer
from gangue_sim.scenario import load_scenario
from gangue_sorting import messages

_CAMERA_FRAME = "camera_optical"
_STATUS_PERIOD = 0.1
_SCORE_PERIOD = 0.5
_LOG_PERIOD = 10.0
_REHEARSAL = 3.0
_IN_FLIGHT = 0.5  # a frame counts in the score once it has had this long to be answered


class SimulatorNode(Node):
    """The belt runs empty until the sorter is picking. The run is counted from then."""

    def __init__(self) -> None:
        super().__init__("simulator", automatically_declare_parameters_from_overrides=True)
        require_namespace(self, topics.SIM_NAMESPACE)
        settings = declare_settings(self, SimulatorSettings)
        scenario = load_scenario(settings.scenario)
        self._cell = SimulatedCell(scenario, settings.seed, start_time=now(self), feeding=False)
        self._renderer = Renderer(
            self._cell.camera, Look.from_seed(settings.seed), belt_width=scenario.belt.width
        )
        rehearsal = SimulatedCell(scenario, settings.seed)  # the first lumps are slow to draw
        rehearsal.advance_to(_REHEARSAL)
        self._renderer.render(rehearsal.lumps_in_view(), rehearsal.travel)
        self._camera_info = _describe(self._cell.camera)
        self._fed_since: float | None = None
        self._frames_in_flight: dict[float, bool] = {}
        self._frames_published = self._frames_detected = 0
        self._faults: dict[str, str] = {}
        self._latencies: deque[float] = deque(maxlen=20_000)

        self._images = self.create_publisher(Image, topics.IMAGE, 2)
        self._nir_images = self.create_publisher(Image, topics.NIR_IMAGE, 2)
        self._camera_infos = self.create_publisher(CameraInfo, topics.CAMERA_INFO, 2)
        self._encoder = self.create_publisher(JointState, topics.ENCODER, 20)
        self._scores = self.create_publisher(String, topics.SCORE, 1)
        self._results, self._statuses = {}, {}
        for arm in scenario.arms:
            topic = partial(topics.of_arm, arm)
            self._results[arm] = self.create_publisher(PickResult, topic("result"), 100)
            self._statuses[arm] = self.create_publisher(ArmStatus, topic("status"), 1)
            self.create_subscription(PickTarget, topic("pick"), partial(self._on_pick, arm), 100)
        self.create_subscription(CellStatus, topics.CELL_STATUS, self._on_cell_status, 1)
        self.create_subscription(Detection2DArray, topics.DETECTIONS, self._on_boxes, 10, raw=True)

        every(self, 1 / scenario.camera.rate, self._expose)
        every(self, 1 / scenario.encoder.rate, self._read_encoder)
        every(self, _STATUS_PERIOD, self._report_arms)
        every(self, _SCORE_PERIOD, self._publish_score)
        every(self, _LOG_PERIOD, self._log_score)

    def _advance(self) -> float:
        moment = now(self)
        self._cell.advance_to(moment)
        for arm, result in self._cell.take_results():
            self._results[arm].publish(messages.to_pick_result(result))
        return moment

    def _expose(self) -> None:
        header = to_header(self._advance(), _CAMERA_FRAME)
        scene = self._cell.lumps_in_view(), self._cell.travel
        if self._nir_images.get_subscription_count():
            colour, nir = self._renderer.render_pair(*scene)
            self._nir_images.publish(to_image(nir, header))
        else:
            colour = self._renderer.render(*scene)
        self._images.publish(to_image(colour, header))
        self._camera_info.header = header
        self._camera_infos.publish(self._camera_info)
        if self._fed_since is not None:
            self._frames_in_flight[to_seconds(header.stamp)] = False

    def _read_encoder(self) -> None:
        joints = JointState(header=to_header(self._advance()), name=["belt"])
        joints.position = [float(self._cell.encoder_position)]
        joints.velocity = [float(self._cell.encoder_velocity)]
        self._encoder.publish(joints)

    def _report_arms(self) -> None:
        self._advance()
        for arm, status in self._cell.arm_statuses():
            self._statuses[arm].publish(messages.to_arm_status(status))

    def _on_pick(self, arm: str, pick: PickTarget) -> None:
        self._advance()
        self._cell.on_pick(messages.from_pick(pick, arm))

    def _on_cell_status(self, status: CellStatus) -> None:
        moment = self._advance()
        self._cell.on_heartbeat(to_seconds(status.header.stamp), status.belt_travel, status.run_id)
        if self._fed_since is not None:
            self._faults |= {fault.code: fault.message for fault in status.faults}
        ready = status.state == CellStatus.STATE_PICKING and any(a.available for a in status.arms)
        if ready and self._fed_since is None:
            self._fed_since = moment
            self._cell.start_feed()
            self.get_logger().info("The cell is picking, so the feed starts.")

    def _on_boxes(self, serialized: bytes) -> None:
        # The message starts with its header, and the rest would only cost time to read.
        stamp = to_seconds(deserialize_message(serialized, Header).stamp)
        if stamp in self._frames_in_flight:
            self._frames_in_flight[stamp] = True
            self._latencies.append(now(self) - stamp)

    def _publish_score(self) -> None:
        moment = self._advance()
        for stamp in [stamp for stamp in self._frames_in_flight if stamp < moment - _IN_FLIGHT]:
            self._frames_published += 1
            self._frames_detected += self._frames_in_flight.pop(stamp)
        if self._fed_since is not None and self._scores.get_subscription_count():
            latency = round(1000 * median(self._latencies), 2) if self._latencies else None
            score = {
                "seconds": round(moment - self._fed_since, 2),
                "frames_published": self._frames_published,
                "frames_detected": self._frames_detected,
                "latency_ms_p50": latency,
                "faults": self._faults,
            }
            self._scores.publish(String(data=json.dumps(score | self._cell.score())))

    def _log_score(self) -> None:
        if self._fed_since is not None:
            score = self._cell.score()
            self.get_logger().info(
                f"{self._frames_detected} of {self._frames_published} frames detected, "
                f"{score['picks']} picks, {score['coal_picked']} on coal, "
                f"{score['gangue_count_missed'] or 0:.1%} of the pickable gangue missed."
            )


def _describe(camera: Camera) -> CameraInfo:
    info = CameraInfo(width=camera.width, height=camera.height, distortion_model="plumb_bob")
    info.d = camera.distortion.tolist()
    info.k = camera.K.ravel().tolist()
    info.r = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
    info.p = [value for row in camera.K.tolist() for value in (*row, 0.0)]
    return info

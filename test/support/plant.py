"""The simulated cell on a test's graph, with synthetic boxes for camera and detector."""

import time
from functools import partial

from gangue.msg import ArmStatus, CellStatus, PickResult, PickTarget
from sensor_msgs.msg import JointState
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from gangue_ros.stamps import to_header, to_seconds
from gangue_sim.boxes import SyntheticDetector
from gangue_sim.cell import SimulatedCell
from gangue_sim.scenario import load_scenario
from gangue_sorting import messages


class Plant:
    """Its belt is already loaded. Set `trouble` to make an input misbehave."""

    def __init__(self, graph, arms=("arm1", "arm2"), senses=True, start_time=None):
        scenario = load_scenario("full-load")
        self.cell = SimulatedCell(scenario, seed=3, start_time=start_time or time.time() - 10)
        self.trouble, self.picks, self.longest_delay = "", [], 0
        self._frozen, self._encoder_offset = None, 0.0
        self._detector = SyntheticDetector(scenario.detections, self.cell.camera, seed=3)
        probe = graph.probe
        if senses:
            self._boxes = probe.create_publisher(Detection2DArray, "detections", 5)
            self._joints = probe.create_publisher(JointState, "belt/joint_states", 5)
            probe.create_timer(1 / 30, self._read_encoder)
            probe.create_timer(1 / 10, self._expose)
        self._statuses = {a: probe.create_publisher(ArmStatus, f"arms/{a}/status", 1) for a in arms}
        self._results = {a: probe.create_publisher(PickResult, f"arms/{a}/result", 9) for a in arms}
        for arm in arms:
            probe.create_subscription(PickTarget, f"arms/{arm}/pick", partial(self._take, arm), 100)
        probe.create_subscription(CellStatus, "cell_status", self._hear, 5)
        probe.create_timer(1 / 10, self._report_arms)

    def open_picks(self, notice=0.3):
        """The ids of those that are neither cancelled nor close to their commit time."""
        newest = {pick.id: pick for pick in self.picks}.values()
        ordered = [pick for pick in newest if pick.action == PickTarget.ACTION_PICK]
        return {pick.id for pick in ordered if to_seconds(pick.commit_time) > time.time() + notice}

    def cancelled(self):
        return {pick.id for pick in self.picks if pick.action == PickTarget.ACTION_CANCEL}

    def assert_no_wrong_pick(self):
        score = self.cell.score()
        assert score["picks"] > score["wrong_picks"] == score["double_picks"] == 0

    def _advance(self):
        self.cell.advance_to(now := time.time())
        return to_header(now)

    def _take(self, arm, pick):
        self._advance()
        self.picks.append(pick)
        self.longest_delay = max(self.longest_delay, time.time() - to_seconds(pick.header.stamp))
        self.cell.on_pick(messages.from_pick(pick, arm))

    def _hear(self, status):
        self._advance()
        self.cell.on_heartbeat(to_seconds(status.header.stamp), status.belt_travel, status.run_id)

    def _report_arms(self):
        self._advance()
        for arm, arm_status in self.cell.arm_statuses():
            if arm in self._statuses:
                self._statuses[arm].publish(messages.to_arm_status(arm_status))
        for arm, result in self.cell.take_results():
            self._results[arm].publish(messages.to_pick_result(result))

    def _read_encoder(self):
        header = self._advance()
        self._encoder_offset += 50 * (self.trouble == "jumping encoder")
        reading = self.cell.encoder_position + self._encoder_offset
        if self.trouble != "silent encoder":
            position = [0.0 if self.trouble == "zero encoder" else float(reading)]
            self._joints.publish(JointState(header=header, name=["belt"], position=position))

    def _expose(self):
        array = Detection2DArray(header=self._advance())
        for box in self._detector(self.cell.lumps_in_view(), self.cell.travel):
            detection = Detection2D(results=[ObjectHypothesisWithPose()])
            centre, hypothesis = detection.bbox.center.position, detection.results[0].hypothesis
            centre.x, centre.y = box.center_x, box.center_y
            detection.bbox.size_x, detection.bbox.size_y = box.size_x, box.size_y
            ((hypothesis.class_id, hypothesis.score),) = box.hypotheses
            array.detections.append(detection)
        if self.trouble == "frozen camera":
            array.detections = self._frozen
        self._frozen = array.detections
        if self.trouble != "silent camera":
            self._boxes.publish(array)

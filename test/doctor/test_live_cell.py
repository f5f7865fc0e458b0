"""Each finding is caused on real nodes. The probe is the camera, the encoder and the arms."""

import json
import subprocess
import time

import numpy as np
import pytest
import rclpy
from gangue.msg import CellStatus, Finding, OutcomeCount, PickTarget
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64

from gangue_doctor.cell import Cell
from gangue_doctor.examination import examine
from gangue_doctor.graph import Graph
from gangue_ros.images import to_image
from gangue_ros.inputs import LATCHED
from gangue_ros.stamps import to_header
from gangue_sorting.calibration import Calibration, CameraPose, Intrinsics, save_calibration
from support.graph import GANGUE
from support.tiny_models import colour_model

WIDTH, HEIGHT, FOCAL_LENGTH = 128, 64, 96.0  # from 1.5 m up, it sees x from -1 to 1


class Hardware:
    """Its attributes can be changed while it runs."""

    def __init__(self, graph, encoder="belt/joint_states", camera_qos=5, camera_info=True):
        self.size, self.burst, self.clock_error, self.speed = (WIDTH, HEIGHT), 1, 0.0, 0.6
        self._travel, self._read_at = 0.0, time.time()
        self._noise = np.random.default_rng(0)  # a plain or still picture would be a fault
        probe = graph.probe
        self._images = probe.create_publisher(Image, "camera/image_raw", camera_qos)
        self._joints = probe.create_publisher(JointState, encoder, 5)
        if camera_info:
            info = CameraInfo(width=WIDTH, height=HEIGHT)
            info.k = [FOCAL_LENGTH, 0, WIDTH / 2, 0, FOCAL_LENGTH, HEIGHT / 2, 0, 0, 1]
            probe.create_publisher(CameraInfo, "camera/camera_info", LATCHED).publish(info)
        self.camera = probe.create_timer(0.25, self._expose)
        self.encoder = probe.create_timer(0.05, self._read_encoder)

    def _expose(self):
        pixels = self._noise.integers(20, 160, (self.size[1], self.size[0], 3), np.uint8)
        frame = to_image(pixels, to_header(time.time() + self.clock_error))
        for _ in range(self.burst):
            self._images.publish(frame)

    def _read_encoder(self):
        now = time.time()
        self._travel, self._read_at = self._travel + self.speed * (now - self._read_at), now
        joints = JointState(header=to_header(now), name=["belt"], position=[self._travel])
        self._joints.publish(joints)


@pytest.fixture
def start_sorter(graph, tmp_path):
    lens = Intrinsics(
        width=WIDTH, height=HEIGHT, fx=FOCAL_LENGTH, fy=FOCAL_LENGTH, cx=WIDTH / 2, cy=HEIGHT / 2
    )
    path = tmp_path / "calibration.yaml"
    save_calibration(Calibration(intrinsics=lens, camera_pose=CameraPose(z=1.5, roll=np.pi)), path)

    def start(zones, **parameters):
        for name, start_x in zones.items():
            arm = {"zone_start_x": start_x, "zone_end_x": start_x + 1, "feedback": False}
            parameters = {f"arms.{name}.{key}": value for key, value in arm.items()} | parameters
        # A busy test machine is not to be taken for a silent sensor.
        parameters |= {"camera.timeout": 2.0, "encoder.timeout": 2.0}
        return graph.node("sorting", calibration=path, start_enabled=True, **parameters)

    return start


def start_perception(graph, tmp_path, simulation_only=False, **parameters):
    model = colour_model(tmp_path / "model.onnx", simulation_only=simulation_only)
    return graph.node("perception", model=model, device="ort-cpu", **parameters)


def wait_for_both(graph):
    graph.until(lambda: all(graph.diagnosis(n)["message"] for n in ("/perception", "/sorting")))


def doctor(graph):
    """Its messages by code and subject, each led by its severity."""
    command = [*GANGUE, "doctor", "--json", "--seconds", "3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        graph.until(lambda: process.poll() is not None)
        document = json.load(process.stdout)
    problems = [problem for cell in document["sections"][1:] for problem in cell["problems"]]
    failed = any(problem["severity"] == "error" for problem in problems)
    assert process.returncode == failed == (not document["healthy"])
    return {
        (problem["code"], problem["subject"]): f"{problem['severity']}: {problem['message']}"
        for problem in problems
        if problem["code"] != "clock_jump"  # a busy test machine stalls the sorter
    }


def test_a_sound_cell_passes_until_its_sensors_fail(graph, tmp_path, start_sorter):
    hardware = Hardware(graph)
    graph.listen(PickTarget, "arms/arm1/pick")
    start_perception(graph, tmp_path)
    start_sorter({"arm1": 2.0})
    graph.until(lambda: graph.diagnosis("/sorting")["message"] == "Picking.")
    assert doctor(graph) == {}

    hardware.encoder.cancel()
    hardware.clock_error, hardware.burst = 37.0, 20
    found = doctor(graph)
    assert found["encoder", "sorting"].startswith("error: No encoder readings")
    assert "set camera.stamp_offset to -3" in found["camera", "sorting"]
    assert "this computer cannot keep up" in found["lost_frames", "/camera/image_raw"]
    assert "missing_topic" not in {code for code, _ in found}


def test_a_miswired_cell(graph, tmp_path, start_sorter):
    hardware = Hardware(graph, "joint_states", qos_profile_sensor_data, camera_info=False)
    hardware.size, hardware.burst = (64, 64), 20
    graph.listen(PickTarget, "arms/frist/pick")
    graph.listen(PickTarget, "arms/latched/pick", LATCHED)
    graph.listen(PickTarget, "arms/lossy/pick", qos_profile_sensor_data)
    graph.listen(PoseStamped, "arms/plain/pick_pose")
    graph.probe.create_publisher(Float64, "arms/first/status", 1)
    start_perception(graph, tmp_path, simulation_only=True)
    zones = {"first": 2.0, "latched": 3.0, "lossy": 4.0, "plain": 5.0}
    start_sorter(zones, **{"arms.first.feedback": True})
    wait_for_both(graph)

    found = doctor(graph)
    expected = {
        ("missing_topic", "/belt/joint_states"): "sensor_msgs/JointState: /joint_states.",
        ("missing_topic", "/camera/camera_info"): "warning: Nobody publishes",
        ("type_mismatch", "/arms/first/status"): "gangue/ArmStatus, and is sent std_msgs/Float64",
        ("qos_mismatch", "/arms/latched/pick"): "transient local subscription",
        ("unreliable_picks", "/arms/lossy/pick"): "may miss a cancel",
        ("no_listener", "/arms/first/pick"): "/probe waits on /arms/frist/pick",
        ("no_listener", "/arms/plain/pick"): "Set this arm's pick_pose to true",
        ("arm_unavailable", "first"): "sent nothing on arms/first/status",
        ("lost_frames", "/camera/image_raw"): "The camera publishes as best effort",
        ("image_size", "sorting"): "images are 64x64, and the calibration is for 128x64",
        ("simulation_model", "sorting"): "error: The model 'colours' has seen only simulation",
        ("encoder", "sorting"): "No encoder readings",
    }
    assert sorted(found) == sorted(expected)
    for key, words in expected.items():
        assert words in found[key]


def test_a_belt_too_fast_for_its_camera_and_arms(graph, tmp_path, start_sorter):
    hardware = Hardware(graph)
    hardware.speed = 3.0
    start_perception(graph, tmp_path, simulation_only=True)
    # Seeing, planning and moving take 1.9 s, by when a lump is at x = 4.8.
    start_sorter({"near": 1.5, "far": 9.0}, allowed_simulation_models=["colours"])
    wait_for_both(graph)

    found = doctor(graph)
    assert found["too_little_time", "near"].startswith("error: At 3.00 m/s")
    more = float(found["too_little_time", "near"].split("Put ")[1].split()[0])
    assert more == pytest.approx(3.3, abs=0.8)
    assert ("too_little_time", "far") not in found
    assert "a pick needs 3" in found["too_few_sightings", "camera"]
    assert found["simulation_model", "perception"].startswith("warning")


def test_several_cells_that_each_lack_something(graph, tmp_path):
    start_perception(graph, tmp_path, autostart=False)
    options = ["-r", "__ns:=/east", "-p", f"model:={tmp_path}/model.onnx", "-p", "device:=ort-cpu"]
    graph.gangue("node", "perception", "--ros-args", *options)
    graph.probe.create_publisher(Image, "/east/camera/image_raw", qos_profile_sensor_data)
    context = graph.probe.context
    hung = rclpy.create_node("sorting", namespace="north", context=context)
    hung.create_publisher(CellStatus, "cell_status", 1)
    clumsy = rclpy.create_node("sorting", namespace="south", context=context)
    graph.probe.executor.add_node(clumsy)
    lumps = {"picked": 10, "pick_failed": 9, "pick_refused": 1, "coal": 500}
    outcomes = [OutcomeCount(reason=reason, count=count) for reason, count in lumps.items()]
    statuses = clumsy.create_publisher(CellStatus, "cell_status", 1)
    status = CellStatus(state=CellStatus.STATE_PICKING, outcomes=outcomes)
    clumsy.create_timer(0.1, lambda: statuses.publish(status))
    graph.until(lambda: graph.diagnosis("/perception")["message"])
    graph.until(lambda: "No frames" in graph.diagnosis("/east/perception")["message"])

    found = doctor(graph)
    hung.destroy_node()
    assert sorted(found) == [
        ("inactive", "perception"),
        ("lost_frames", "/east/camera/image_raw"),
        ("missing_node", "sorting"),
        ("no_frames", "perception"),
        ("pick_failed", "arms"),
        ("silent_node", "sorting"),
    ]
    assert "/north/sorting is on the graph, but says nothing" in found["silent_node", "sorting"]
    assert "For 9 of the 20 lumps" in found["pick_failed", "arms"]


def test_a_fault_that_has_passed_is_a_warning(graph):
    fault = Finding(code="encoder_jump", message="It jumped.")
    statuses = [CellStatus(state=3, faults=[fault]), CellStatus(state=2)]
    cell = Cell("/", sorting="/sorting", statuses=statuses)
    (section,) = examine(Graph(graph.probe), [cell], None)
    assert section.problems == [("warning", "encoder_jump", "sorting", "For a while: It jumped.")]


def test_without_a_cell_it_says_what_there_is(graph):
    camera = rclpy.create_node("camera", context=graph.probe.context)
    camera.create_publisher(Image, "camera/image_raw", 1)
    seen = Graph(graph.probe)
    camera.destroy_node()
    (section,) = examine(seen, [], None)
    assert "No cell runs in ROS domain" in section.problems[0].message
    assert "image topics: /camera/image_raw" in section.facts
    (section,) = examine(seen, [Cell("/north")], "/south")
    assert section.problems[0].message.endswith("/south. Choose one of these namespaces: /north.")

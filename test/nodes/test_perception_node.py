import array
import copy
import signal

import cv2
import numpy as np
import pytest
from gangue.msg import DetectorInfo
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, LabelInfo

from gangue_bringup.process import EXIT_REFUSED
from gangue_perception import Detector
from gangue_perception.detections import box_iou
from gangue_ros.images import to_image
from gangue_ros.inputs import LATCHED
from gangue_sim.cell import SimulatedCell
from gangue_sim.rendering import Look, Renderer
from gangue_sim.scenario import load_scenario

RELIABLE = QoSProfile(depth=2)


@pytest.fixture(scope="module")
def frame_pair():
    cell = SimulatedCell(load_scenario("nominal"), seed=1)
    cell.advance_to(10)
    return Renderer(cell.camera, Look.from_seed(1)).render_pair(cell.lumps_in_view(), cell.travel)


@pytest.fixture
def frame(frame_pair):
    return frame_pair[0]


class Camera:
    """Publishes one message over and over, with fresh stamps."""

    def __init__(self, graph, message, topic="camera/image_raw", qos=RELIABLE):
        self.graph, self.message, self.stamps = graph, message, []
        self.publisher = graph.probe.create_publisher(type(message), topic, qos)
        self.timer = graph.probe.create_timer(0.1, self.expose)

    def expose(self):
        self.message.header = Header(stamp=self.graph.now(), frame_id="lens")
        self.stamps.append(self.message.header.stamp)
        self.publisher.publish(self.message)

    def stop(self):
        self.graph.probe.destroy_timer(self.timer)
        self.graph.probe.destroy_publisher(self.publisher)


def boxes_of(message):
    boxes = [detection.bbox for detection in message.detections]
    centres = np.array([(box.center.position.x, box.center.position.y) for box in boxes])
    halves = np.array([(box.size_x, box.size_y) for box in boxes]) / 2
    return np.hstack([centres - halves, centres + halves])


def answer_to(graph, camera, answers):
    return graph.until(lambda: next((a for a in answers if a.header.stamp in camera.stamps), None))


def test_publishes_the_detectors_boxes_with_the_images_header(graph, frame):
    answers = graph.listen(Detection2DArray, "detections")
    camera = Camera(graph, to_image(frame, Header()))
    node = graph.node("perception")
    answer = answer_to(graph, camera, answers)

    expected = Detector().detect(frame)
    assert len(expected) >= 3
    np.testing.assert_allclose(boxes_of(answer), expected.boxes, atol=0.01)
    names = [detection.results[0].hypothesis.class_id for detection in answer.detections]
    assert names == [detection.class_name for detection in expected]
    assert answer.header.frame_id == "lens"
    assert all(detection.header == answer.header for detection in answer.detections)

    labels = graph.listen(LabelInfo, "label_info", LATCHED)
    infos = graph.listen(DetectorInfo, "detector_info", LATCHED)
    pictures = graph.listen(Image, "debug_image", 1)
    graph.until(lambda: labels and infos and pictures)
    assert [entry.class_name for entry in labels[0].class_map] == ["coal", "gangue"]
    assert (infos[-1].model, infos[-1].simulation_only) == ("belt", True)
    assert (infos[-1].image_width, infos[-1].image_height) == (1280, 720)
    assert bytes(pictures[0].data) != frame.tobytes()
    graph.until(lambda: float(graph.diagnosis("/perception").get("latency_ms_p50", 0)) > 0)

    (threads,) = graph.call(
        DescribeParameters, "perception/describe_parameters", names=["threads"]
    ).descriptors
    assert threads.read_only and threads.description and threads.integer_range[0].from_value == 1
    assert node.interrupt() == 0


def test_follows_a_camera_through_restarts_and_changes_of_kind(graph, frame):
    answers = graph.listen(Detection2DArray, "detections")
    graph.node("perception")
    raw = to_image(frame, Header())
    jpeg = CompressedImage(format="bgr8; jpeg compressed bgr8")
    jpeg.data = array.array("B", cv2.imencode(".jpg", frame)[1].tobytes())
    found = []
    for message, topic, qos in [
        (raw, "camera/image_raw", qos_profile_sensor_data),
        (jpeg, "camera/image_raw/compressed", RELIABLE),
        (raw, "camera/image_raw", RELIABLE),
    ]:
        camera = Camera(graph, message, topic, qos)
        found.append(boxes_of(answer_to(graph, camera, answers)))
        camera.stop()
    np.testing.assert_array_equal(found[0], found[2])
    assert np.median(box_iou(found[0], found[1]).max(axis=1)) > 0.9
    reliabilities = graph.probe.get_subscriptions_info_by_topic("camera/image_raw")
    assert [info.qos_profile.reliability for info in reliabilities] == [RELIABLE.reliability]


def test_drops_and_counts_bad_frames_and_answers_an_empty_belt(graph):
    answers = graph.listen(Detection2DArray, "detections")
    graph.node("perception")
    good = to_image(np.full((361, 487, 3), 40, np.uint8), Header())
    camera = Camera(graph, good)
    for cause, field, value in [
        ("short_data", "height", 900),
        ("unknown_encoding", "encoding", "x"),
    ]:
        camera.message = copy.deepcopy(good)
        setattr(camera.message, field, value)
        graph.until(lambda key=f"dropped.{cause}": key in graph.diagnosis("/perception"))
    assert not answers
    camera.message = good
    assert list(answer_to(graph, camera, answers).detections) == []


def test_names_a_camera_that_is_frozen_dark_covered_or_silent(graph, frame):
    answers = graph.listen(Detection2DArray, "detections")
    graph.node("perception")
    camera = Camera(graph, to_image(frame, Header()))
    for code, picture in [("frozen", frame), ("dark", frame // 16), ("covered", frame * 0 + 90)]:
        camera.message = to_image(picture, Header())
        graph.until(lambda key=f"error.{code}": key in graph.diagnosis("/perception"))
        assert bool(answers[-1].detections) == (code == "frozen")
    camera.timer.cancel()
    graph.until(lambda: "error.no_frames" in graph.diagnosis("/perception"))


def test_a_burst_of_frames_is_counted_and_only_the_newest_waits(graph, frame):
    answers = graph.listen(Detection2DArray, "detections")
    node = graph.node("perception")
    camera = Camera(graph, to_image(frame[::4, ::4], Header()))
    answer_to(graph, camera, answers)
    camera.timer.cancel()
    node.process.send_signal(signal.SIGSTOP)
    camera.stamps.clear()
    for _ in range(30):
        camera.expose()
    node.process.send_signal(signal.SIGCONT)
    graph.until(lambda: answers[-1].header.stamp == camera.stamps[-1])
    answered = sum(answer.header.stamp in camera.stamps for answer in answers)
    assert answered < 10
    graph.until(lambda: int(graph.diagnosis("/perception").get("dropped", 0)) >= 30 - answered)


def test_names_the_awaited_topic_and_those_that_exist(graph, frame):
    Camera(graph, to_image(frame[:8, :8], Header()), "basler/image")
    node = graph.node("perception")
    graph.until(lambda: "/basler/image" in node.log)
    graph.spin(1.5)
    assert node.log.count("Waiting for a camera on /camera/image_raw") == 1


def test_detects_only_while_active(graph, frame):
    def change(transition):
        request = {"transition": Transition(id=transition)}
        assert graph.call(ChangeState, "perception/change_state", **request).success

    answers = graph.listen(Detection2DArray, "detections")
    graph.node("perception", autostart="false")
    Camera(graph, to_image(frame, Header()))
    change(Transition.TRANSITION_CONFIGURE)
    graph.spin(0.5)
    assert not answers
    change(Transition.TRANSITION_ACTIVATE)
    graph.until(lambda: answers)
    change(Transition.TRANSITION_DEACTIVATE)
    graph.spin(0.3)
    answers.clear()
    graph.spin(0.5)
    assert not answers


def test_pairs_near_infrared_by_stamp_and_reports_frames_without_a_partner(graph, frame_pair):
    answers = graph.listen(Detection2DArray, "detections")
    graph.node("perception", model="yolov7-tiny-gangue")
    camera = Camera(graph, to_image(frame_pair[0], Header()))
    nir = graph.probe.create_publisher(Image, "camera/nir/image_raw", RELIABLE)
    graph.until(lambda: "dropped.no_partner" in graph.diagnosis("/perception"))
    assert "partner" in graph.diagnosis("/perception")["message"]
    assert not answers

    graph.probe.create_timer(
        0.1, lambda: nir.publish(to_image(frame_pair[1], camera.message.header))
    )
    expected = Detector("yolov7-tiny-gangue").detect(*frame_pair)
    assert len(expected) >= 3
    np.testing.assert_allclose(
        boxes_of(answer_to(graph, camera, answers)), expected.boxes, atol=0.01
    )


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "absent.onnx"}, "There is no model 'absent.onnx'"),
        ({"model": __file__}, "is not an ONNX model"),
        ({"thread": 2}, "The nearest valid name is 'threads'"),
        ({"bit_depth": 40}, "'bit_depth' is 40, outside the range 8 to 16"),
    ],
)
def test_refuses_to_start_with_one_message(graph, parameters, cause):
    node = graph.node("perception", **parameters)
    assert node.wait() == EXIT_REFUSED
    (line,) = node.log.splitlines()
    assert cause in line

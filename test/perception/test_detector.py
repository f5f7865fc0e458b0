import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_base.errors import UserError
from gangue_perception import Detections, Detector
from gangue_perception.decoding import decode_compressed, decode_raw
from gangue_perception.detections import box_iou
from gangue_perception.drawing import draw_detections
from gangue_perception.postprocessing import select_detections
from gangue_perception.preprocessing import Letterbox, letterbox
from support.tiny_models import COAL_BGR, GANGUE_BGR, colour_model, painted

FRAME = painted((256, 128), ((32, 64, 64, 96), GANGUE_BGR), ((192, 0, 224, 32), (204, 0, 0)))
EXPECTED = [("gangue", 1.0, (32, 64, 64, 96)), ("coal", 0.8, (192, 0, 224, 32))]
sizes = st.tuples(st.integers(1, 900), st.integers(1, 900))


def listed(detections):
    return [(name, round(score, 2), box) for name, score, box in detections]


@pytest.mark.parametrize("device", ["cpu", "ort-cpu"])
def test_each_device_gives_the_same_boxes_in_source_pixels(model, device):
    detector = Detector(model, device)
    assert listed(detector.detect(FRAME)) == EXPECTED
    assert detector.info.class_names == ("coal", "gangue")


def test_the_size_may_change_in_mid_stream(model):
    detector = Detector(model)
    assert len(detector.detect(painted((128, 64), ((0, 0, 128, 64), COAL_BGR)))) == 32
    tall = painted((160, 320), ((80, 160, 160, 240), GANGUE_BGR))
    assert listed(detector.detect(tall)) == [("gangue", 1.0, (80, 160, 160, 240))]
    assert len(detector.detect(painted((333, 77)))) == 0
    assert listed(detector.detect(FRAME)) == EXPECTED


def test_results_outlive_the_next_frame_and_the_threshold_can_be_set(model):
    detector = Detector(model, score_threshold=0.9)
    found = detector.detect(FRAME)
    detector.detect(painted((256, 128)))
    assert listed(found) == EXPECTED[:1]


def test_padded_rgb_and_compressed_frames_give_the_raw_frames_boxes(model):
    rows = np.pad(FRAME.reshape(128, -1), ((0, 0), (0, 1))).tobytes()
    frames = [
        decode_raw(rows, 256, 128, 769, "bgr8"),
        decode_compressed(cv2.imencode(".jpg", FRAME)[1], "jpeg"),
        FRAME[..., ::-1].copy()[..., ::-1],
    ]
    for frame in frames:
        assert Detector(model).detect(frame).boxes.tolist() == [list(row[2]) for row in EXPECTED]


def test_a_lump_that_scores_for_two_classes_gets_one_box(model):
    found = Detector(model).detect(painted((128, 64), ((16, 16, 32, 32), (204, 0, 255))))
    assert listed(found) == [("gangue", 1.0, (16, 16, 32, 32))]


def test_boxes_can_be_drawn_without_their_labels():
    found, black = Detections([[32, 64, 64, 96]], [0.9], [0], ["coal"]), painted((256, 128))
    plain = draw_detections(black, found, labels=False)
    assert plain[64, 40].any() and not plain[:60].any()
    assert draw_detections(black, found)[:60].any() and not black.any()


def test_four_channels(tmp_path):
    detector = Detector(colour_model(tmp_path / "nir.onnx", channels=4))
    nir = painted((128, 64), ((96, 32, 112, 48), 255))
    expected = [("gangue", 1.0, (192, 64, 224, 96)), EXPECTED[1]]
    assert listed(detector.detect(FRAME, nir[..., 0])) == expected
    assert listed(detector.detect(FRAME, nir)) == expected
    with pytest.raises(UserError, match="needs a near-infrared image"):
        detector.detect(FRAME)
    with pytest.raises(UserError, match="same view"):
        detector.detect(FRAME, nir[:, :64])


@pytest.mark.parametrize("frame", [None, FRAME[..., 0], FRAME / 255, FRAME[:0]])
def test_other_arrays_are_refused(model, frame):
    with pytest.raises(ValueError, match=r"uint8 array of shape \(height, width, 3\)"):
        Detector(model).detect(frame)


def test_a_device_that_is_not_there_is_an_error(model, monkeypatch):
    with pytest.raises(UserError, match=r"no device 'gpu'. Choose 'cpu'"):
        Detector(model, "gpu")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UserError, match="'cuda' is not available"):
        Detector(model, "cuda")
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(UserError, match="Install the Python package 'openvino'"):
        Detector(model, "cpu")


def test_imports_are_light_and_telemetry_is_off(model):
    script = f"""
import os, sys, gangue_perception
assert "numpy" not in sys.modules
assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == os.environ["ORT_DISABLE_TELEMETRY"] == "1"
gangue_perception.Detector({str(model)!r})
assert not {{"torch", "onnxruntime", "matplotlib"}} & set(sys.modules)
"""
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize("width", [192, 250, 384])
def test_a_large_frames_grain_is_averaged_and_not_sampled(width):
    grain = np.random.default_rng(0).integers(0, 256, (width, width, 3), np.uint8)
    assert letterbox(grain, (64, 64))[0].std() < 0.52 * grain.std()


@given(sizes)
def test_a_letterbox_holds_the_whole_image_and_maps_back(size):
    canvas, placement = letterbox(np.full((size[1], size[0], 3), 7, np.uint8), (96, 64))
    whole = np.array([[0, 0, *size]], np.float32)
    rows, columns = np.nonzero(canvas[..., 0] == 7)
    covered = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert placement.to_input(whole)[0] == pytest.approx(covered, abs=1e-3)
    assert placement.to_source(placement.to_input(whole)) == pytest.approx(whole, abs=1e-2)
    assert placement.scaled_size[0] == 96 or placement.scaled_size[1] == 64


@given(st.integers(0, 10_000), st.sampled_from([0, 1, 8, 150]), st.sampled_from([0.3, 0.45, 0.7]))
def test_suppression_is_the_greedy_one(seed, lumps, iou):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(20, 300, (lumps, 2))
    boxes = np.repeat(np.hstack([corners, corners + rng.uniform(14, 60, (lumps, 2))]), 5, axis=0)
    boxes = (boxes + rng.normal(0, 1.5, boxes.shape)).astype(np.float32)
    scores = rng.random((len(boxes), 2), np.float32)
    overlaps, kept = box_iou(boxes, boxes), []
    for index in np.argsort(-scores.max(axis=1), kind="stable"):
        if scores[index].max() >= 0.3 and (overlaps[index, kept] <= iou).all():
            kept.append(index)
    placement = Letterbox.fit((400, 400), (400, 400))
    found = select_detections(boxes, scores, placement, ("coal", "gangue"), 0.3, iou)
    assert np.array_equal(found.boxes, boxes[kept])
    assert np.array_equal(found.class_ids, scores[kept].argmax(axis=1))


@pytest.mark.parametrize(("crowd_score", "count"), [(0.9, 2), (0.02, 1)])
def test_only_faint_candidates_are_cut_off_at_a_thousand(crowd_score, count):
    boxes = np.array([[0, 0, 20, 20]] * 1500 + [[30, 30, 50, 50]], np.float32)
    scores = np.array([[crowd_score]] * 1500 + [[crowd_score / 2]], np.float32)
    placement = Letterbox.fit((64, 64), (64, 64))
    assert len(select_detections(boxes, scores, placement, ["a"], 0.001, 0.45)) == count


def test_candidates_that_are_not_boxes_in_the_image_are_dropped():
    boxes = [[0, 0, np.nan, 9], [9, 9, 2, 2], [0, 0, 9, 9], [20, 30, 29, 39], [40, 30, 49, 39]]
    scores = np.array([[0.9], [0.9], [0.9], [np.nan], [0.5]], np.float32)
    placement = Letterbox.fit((64, 32), (64, 64))
    found = select_detections(np.array(boxes, np.float32), scores, placement, ["a"], 0.3, 0.45)
    assert listed(found) == [("a", 0.5, (40, 14, 49, 23))]


@pytest.mark.parametrize(
    ("box", "scores", "class_id"),
    [
        ([0, 0, 1, 1], [0.5, 0.5], 0),
        ([2, 0, 1, 1], [0.5], 0),
        ([0, 0, np.inf, 1], [0.5], 0),
        ([0, 0, 1, 1], [np.nan], 0),
        ([0, 0, 1, 1], [0.5], 1),
    ],
)
def test_detections_are_validated(box, scores, class_id):
    with pytest.raises(ValueError):
        Detections([box], scores, [class_id], ["coal"])


def test_classes_can_be_suppressed_apart_as_ultralytics_does():
    boxes = np.array([[0, 0, 20, 20], [1, 0, 21, 20], [2, 0, 22, 20]], np.float32)
    scores = np.array([[0.9, 0], [0, 0.8], [0.7, 0]], np.float32)
    arguments = boxes, scores, Letterbox.fit((64, 64), (64, 64)), ("a", "b"), 0.25, 0.7
    assert select_detections(*arguments).class_ids.tolist() == [0]
    assert select_detections(*arguments, across_classes=False).class_ids.tolist() == [0, 1]

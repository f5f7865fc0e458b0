"""The default model on simulated frames, by each route that a frame can take to it."""

import itertools

import cv2
import numpy as np
import pytest

from gangue_perception import Detector
from gangue_perception.decoding import decode_compressed
from gangue_perception.detections import box_iou
from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.lumps import LumpSettings, feed
from gangue_sim.rendering import Look, Renderer


@pytest.fixture(scope="module")
def frames():
    renderer = Renderer(Camera(CameraSettings()), Look.from_seed(1))
    lumps = list(itertools.islice(feed(LumpSettings(), 8, seed=1), 60))
    return [renderer.render(lumps, travel) for travel in (1.5, 2.5, 3.5)]


def through_jpeg(frame):
    return decode_compressed(cv2.imencode(".jpg", frame)[1], "bgr8; jpeg compressed bgr8")


@pytest.mark.parametrize(("device", "route"), [("ort-cpu", np.asarray), ("cpu", through_jpeg)])
def test_confident_boxes_do_not_depend_on_the_device_or_on_jpeg(frames, device, route):
    reference, other = Detector(score_threshold=0.6), Detector(device=device)
    overlaps = []
    for frame in frames:
        expected, found = reference.detect(frame), other.detect(route(frame))
        same_class = expected.class_ids[:, None] == found.class_ids
        overlaps += (box_iou(expected.boxes, found.boxes) * same_class).max(axis=1).tolist()
    assert len(overlaps) > 20
    assert np.mean(np.array(overlaps) >= 0.9) >= 0.9

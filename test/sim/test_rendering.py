from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gangue_sim.camera import Camera
from gangue_sim.lumps import LumpSettings, random_lump
from gangue_sim.rendering import Look, Renderer

CAMERA = Camera()
BLACK = Look(belt_level=0, belt_wear=0, belt_stains=0, fines=0, shadow=0, noise=0)


def lump_at(x, y, seed=0, length=0.15, gangue=True, **changes):
    sizes = LumpSettings(gangue_share=float(gangue), median_length=length, length_sigma=0)
    return replace(random_lump(sizes, np.random.default_rng(seed)), x=x, y=y, **changes)


@pytest.fixture(scope="module")
def on_black():
    return Renderer(CAMERA, BLACK, belt_width=5)


@settings(max_examples=30)
@given(st.integers(0, 999), st.floats(-0.7, 0.8), st.floats(-0.35, 0.35), st.floats(0, 5000))
def test_pixels_and_box_lie_on_the_projected_outline(on_black, seed, x, y, travel):
    lump = lump_at(x - travel, y, seed)
    outline = CAMERA.project(lump.vertices + np.array([travel, 0, 0])) + 0.5
    expected = [*outline.min(axis=0), *outline.max(axis=0)]
    (true,) = on_black.boxes([lump], travel)
    assert true.box == pytest.approx(expected, abs=1.5)
    assert true.visible_share > 0.95
    green = on_black.render([lump], travel)[..., 1]
    left, top, width, height = cv2.boundingRect((green > 8).astype(np.uint8))
    assert [left, top, left + width, top + height] == pytest.approx(expected, abs=2.5)


def test_a_lump_keeps_its_markings_as_it_moves(on_black):
    def markings(lump, travel):
        x0, y0, x1, y1 = on_black.boxes([lump], travel)[0].box
        crop = on_black.render([lump], travel)[y0:y1, x0:x1, 1]
        return cv2.resize(crop, (32, 32), interpolation=cv2.INTER_AREA)[8:24, 8:24].ravel()

    lumps = [lump_at(0, 0.1, seed, gangue=False) for seed in range(8)]
    likeness = [np.corrcoef(markings(lump, 0), markings(lump, 0.2))[0, 1] for lump in lumps]
    assert np.median(likeness) > 0.6


def test_visible_share_counts_the_image_edge_and_lumps_on_top(on_black):
    edge_x = CAMERA.on_belt(np.array([[0, 360]]))[0, 0]
    cut, away = lump_at(edge_x + 0.03, 0), lump_at(5, 0)
    under, over = lump_at(0, 0, length=0.06), lump_at(0, 0, length=0.25, base_z=0.03)
    boxes = {true.lump: true for true in on_black.boxes([over, under, cut, away], 0)}
    assert away not in boxes
    assert boxes[cut].box[0] == 0
    assert 0.2 < boxes[cut].visible_share < 0.8
    assert boxes[under].visible_share == 0
    assert boxes[over].visible_share > 0.95


def test_the_belts_texture_moves_with_travel():
    renderer = Renderer(CAMERA, Look(fines=1, noise=0))
    before, after = (
        renderer.render([], travel)[296:424, 530:658, 1].astype(np.float32) for travel in (0, 0.02)
    )
    shift, _ = cv2.phaseCorrelate(before, after, cv2.createHanningWindow((128, 128), cv2.CV_32F))
    start, end = CAMERA.project(np.array([[0, 0, 0], [0.02, 0, 0]]))
    assert shift == pytest.approx(end - start, abs=1)


def test_frames_of_a_still_belt_differ_by_the_sensors_noise():
    renderer = Renderer(CAMERA, Look(noise=2), belt_width=5)
    one, other = (renderer.render([], 0).astype(float) for _ in range(2))
    assert (one - other).std() == pytest.approx(2 * np.sqrt(2), rel=0.05)


def test_a_seed_gives_the_same_pair_of_frames():
    pairs = [
        Renderer(CAMERA, Look.from_seed(seed)).render_pair([lump_at(0, 0)], 0.1)
        for seed in (3, 3, 4)
    ]
    assert [(image.shape, image.dtype) for image in pairs[0]] == [
        ((720, 1280, 3), np.uint8),
        ((720, 1280), np.uint8),
    ]
    for image, again, other in zip(*pairs, strict=True):
        assert np.array_equal(image, again)
        assert not np.array_equal(image, other)


def test_surface_tells_the_classes_apart_and_brightness_does_not(on_black):
    def measure(seed, gangue):
        green = on_black.render([lump_at(0, 0, seed, 0.25, gangue)], 0)[338:408, 560:630, 1]
        detail = np.abs(green - cv2.GaussianBlur(green.astype(float), (0, 0), 2))
        return green.mean(), np.median(detail) / green.mean()

    def best_threshold_accuracy(coal, gangue):
        right = [((coal < t).mean() + (gangue >= t).mean()) / 2 for t in (*coal, *gangue)]
        return max(max(right), 1 - min(right))

    coal = np.array([measure(seed, False) for seed in range(60)])
    gangue = np.array([measure(seed, True) for seed in range(60, 120)])
    assert best_threshold_accuracy(coal[:, 0], gangue[:, 0]) < 0.75
    assert best_threshold_accuracy(coal[:, 1], gangue[:, 1]) > 0.85

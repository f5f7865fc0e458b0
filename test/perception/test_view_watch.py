import cv2
import numpy as np
import pytest

from gangue_perception.view_watch import ViewWatch
from gangue_sim.cell import SimulatedCell
from gangue_sim.rendering import Look, Renderer
from gangue_sim.scenario import load_scenario


def problems(frames):
    watch = ViewWatch()
    for index, frame in enumerate(frames):
        watch.look(frame, now=0.2 * index)
    return list(watch.problems)


def with_noise(picture):
    rng = np.random.default_rng(0)
    noisy = (picture + 3 * rng.standard_normal(picture.shape, np.float32) for _ in range(5))
    return [frame.clip(0, 255).astype(np.uint8) for frame in noisy]


def empty_belt(seed):
    renderer = Renderer(SimulatedCell(load_scenario("nominal"), seed).camera, Look.from_seed(seed))
    return [renderer.render([], 0.1 * step) for step in range(5)]


@pytest.mark.parametrize("seed", range(4))
def test_an_empty_belt_is_no_fault(seed):
    assert problems(empty_belt(seed)) == []


def test_a_camera_that_shows_nothing_is_named_within_a_second():
    belt = empty_belt(0)[0]
    glow = cv2.resize(np.float32([[60, 90], [70, 120]]), (1280, 720))[..., None].repeat(3, 2)
    assert problems(with_noise(belt * 0.03)) == ["dark"]
    assert problems(with_noise(glow)) == ["covered"]
    assert problems([belt] * 5) == ["frozen"]
    assert problems([belt] * 5 + with_noise(belt)[:1]) == []

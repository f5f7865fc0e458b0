from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")


from gangue_base.errors import UserError
from gangue_perception.training.augmentation import View, mosaic, random_view
from gangue_perception.training.frames import Frames, input_size_for
from gangue_perception.training.pasting import Paster
from gangue_perception.training.schedule import RunState, Schedule
from gangue_perception.training.settings import AugmentationSettings, training_settings


def one_white_box():
    image = np.zeros((90, 160, 4), np.uint8)
    image[30:50, 70:110] = 255
    return View(image, np.array([[70, 30, 110, 50]], np.float32), np.array([1]))


@given(st.integers(0, 10**6), st.sampled_from([{}, {"rotation": 20, "perspective": 0.2}]))
def test_boxes_follow_the_pixels(seed, geometry):
    settings = AugmentationSettings(**geometry)
    size = (256, 256) if geometry else (64, 64)  # a cut through a tilted box leaves it loose
    view = random_view(one_white_box(), size, settings, np.random.default_rng(seed))
    rows, columns = np.nonzero(view.image[..., 3] > 127)
    if len(view.boxes):
        drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert view.boxes[0] == pytest.approx(drawn, abs=1.5 if geometry else 0.6)
    else:
        assert len(rows) < 0.25 * 800 * settings.scale**2


@given(st.integers(0, 10**6))
def test_mosaic_boxes_lie_on_their_objects(seed):
    rng = np.random.default_rng(seed)
    view = mosaic([one_white_box()] * 4, (128, 96), AugmentationSettings(), rng)
    for x0, y0, x1, y1 in view.boxes.round().astype(int):
        assert view.image[y0:y1, x0:x1].mean() > 200


@given(st.integers(0, 10**6))
def test_pasted_boxes_lie_on_their_objects_and_cover_no_other(seed):
    source, rng = one_white_box(), np.random.default_rng(seed)
    source.image[source.image == 0] = 50
    paster = Paster(
        [SimpleNamespace(labels=SimpleNamespace(class_ids=source.classes))], lambda _: source
    )
    ground = np.full((200, 300, 4), 50, np.uint8)
    ground[90:110, 140:160] = 9
    own = View(ground, np.array([[140, 90, 160, 110]], np.float32), np.array([0]))
    view = paster.fill(own, AugmentationSettings(paste=20), rng)
    assert (view.image[90:110, 140:160] == 9).all()
    assert view.classes.tolist() == [0] + [1] * (len(view.boxes) - 1) != [0]
    for x0, y0, x1, y1 in view.boxes[1:].round().astype(int):
        assert view.image[y0 + 1 : y1 - 1, x0 + 1 : x1 - 1].min() > 80


def test_the_cache_is_bounded_and_changes_nothing(painted):
    small, large = (Frames(painted.split("train"), (64, 64), 3, mb) for mb in (0.05, 100))
    for number in range(64):
        how = number, (64, 64), AugmentationSettings(), 0
        assert np.array_equal(small.draw(*how).image, large.draw(*how).image)
    assert sum(frame.image.nbytes for frame in small._cache.values()) <= 50_000
    assert len(large._cache) == 32


def test_crops_grow_to_hold_the_boxes(painted):
    samples = painted.split("train")
    assert input_size_for(samples, 640) == (640, 640)
    assert Frames(samples, (640, 640), 3).crop_size(192) == (416, 416)  # boxes of up to 270 px
    assert Frames(samples, (64, 64), 3).crop_size(192) == (64, 64)


def test_the_second_papers_recipe_has_two_stages():
    schedule = Schedule(training_settings("yolov7-tiny-paper"), 1000, (640, 640), (640, 640))
    plans = [
        schedule.plan(RunState(identity={}, steps=1000, samples=samples))
        for samples in (25_000, 49_999, 50_000, 99_999)
    ]
    assert [plan.views for plan in plans] == [30, 30, 10, 10]
    rates = [plan.learning_rate for plan in plans]
    assert rates == pytest.approx([0.00525, 0.0005, 0.01, 0.0005], rel=1e-3)


def test_validations_take_little_of_a_time_budget():
    def affords(seconds, **budget):
        schedule = Schedule(training_settings("fast", budget), 1000, (192, 192), (640, 384))
        state = RunState(identity={}, seconds=seconds, validation_seconds=50)
        return schedule.affords_validation(state)

    assert not affords(100, minutes=10)
    assert affords(600, minutes=10) and affords(1000, minutes=30) and affords(100, epochs=5)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"size": 650}, "672"), ({"epoch": 3}, "epochs"), ({"batch": 0}, "at least one")],
)
def test_wrong_settings_are_explained(change, message):
    with pytest.raises(UserError, match=message):
        training_settings("fast", change)

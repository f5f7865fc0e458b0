"""The camera's pose, the encoder's scale and the delay, from projected corners."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gangue_base.errors import UserError
from gangue_calibration.belt import fit_belt
from gangue_calibration.recording import Sighting
from gangue_sorting.values import CameraInfo
from support.boards import BOARD, DELAY, SCALE, STEADY, Rig, worst_error


@pytest.fixture
def rig():
    return Rig()


def assert_true(fit, rig, scale=SCALE, delay=DELAY):
    assert fit.refusal == ""
    assert worst_error(fit.calibration, rig.camera, heights=(0, 0.2)) < 0.0005
    assert fit.calibration.encoder.scale == pytest.approx(scale, rel=0.0005)
    assert fit.calibration.stamp_offset == pytest.approx(-delay, abs=0.001)


@settings(max_examples=10)
@given(
    yaw=st.floats(-3.14, 3.14),
    pitch=st.floats(-0.25, 0.25),
    roll=st.floats(-0.1, 0.1),
    elevation=st.floats(1.1, 1.4),
)
def test_any_mounting_is_found(**mounting):
    rig = Rig(**mounting)
    assert_true(fit_belt(rig.rides(lanes=(-0.37, 0, 0.37)), BOARD, rig.lens), rig)


def test_a_camera_on_another_clock_and_a_counter_that_falls_and_wraps(rig):
    fit = fit_belt(rig.rides(delay=37.012, count=lambda x: -x / SCALE % 4096), BOARD, rig.lens)
    assert_true(fit, rig, -SCALE, 37.012)
    assert "encoder.wraps" in fit.notes[0]


def test_a_steady_belt_gives_the_scale_and_no_delay(rig):
    fit = fit_belt(rig.rides(phases=STEADY), BOARD, rig.lens)
    assert fit.calibration.encoder.scale == pytest.approx(SCALE, rel=0.0005)
    assert fit.calibration.stamp_offset is None
    assert "stop and restart the belt" in fit.notes[0]


def test_rides_at_different_steady_speeds_give_no_delay(rig):
    phases = [(4.1, 1), (4.0, 0.9), (100, 0.9)]
    assert fit_belt(rig.rides(phases=phases), BOARD, rig.lens).calibration.stamp_offset is None


def test_a_slight_change_of_speed_with_jittery_stamps_gives_no_delay(rig):
    fit = fit_belt(rig.rides(phases=[(6, 1), (0.3, 0.75), (99, 1)], jitter=0.002), BOARD, rig.lens)
    assert fit.calibration.stamp_offset is None
    assert "uncertain by" in fit.notes[0]


def test_a_board_carried_about_between_rides_is_ignored(rig):
    recording = rig.rides()
    first = recording.sightings[0]
    carried = [
        Sighting(rig.see((0.8 - step, step / 5, 0.3), step, (0.2, 0)), first.stamp - 9 + step, 0)
        for step in np.arange(0, 1.4, 0.04)
    ]
    recording.sightings[:0] = carried
    fit = fit_belt(recording, BOARD, rig.lens)
    assert_true(fit, rig)
    assert fit.rides == 3


def test_a_belt_that_wanders_is_not_taken_for_a_tilt(rig):
    fit = fit_belt(rig.rides(wander=0.001), BOARD, rig.lens)
    assert fit.refusal == ""
    assert worst_error(fit.calibration, rig.camera) < 0.001


def test_a_few_pictures_with_no_stamps_give_the_pose(rig):
    recording = rig.rides(phases=STEADY)
    recording.sightings = [Sighting(each.corners, math.nan, 0) for each in recording.sightings[::7]]
    recording.readings = {}
    fit = fit_belt(recording, BOARD, rig.lens)
    assert worst_error(fit.calibration, rig.camera) < 0.001
    assert (fit.refusal, fit.calibration.encoder, fit.speed) == ("", None, None)


def test_a_belt_with_no_encoder_has_its_speed_measured_if_it_is_steady(rig):
    steady, stopping = rig.rides(phases=STEADY), rig.rides()
    steady.readings = stopping.readings = {}
    assert fit_belt(steady, BOARD, rig.lens).speed == pytest.approx(0.6, rel=0.0005)
    assert fit_belt(stopping, BOARD, rig.lens).speed is None


def test_camera_y_moves_the_origin(rig):
    fit = fit_belt(rig.rides(), BOARD, rig.lens, camera_y=0.12)
    assert (fit.refusal, fit.calibration.camera_pose.y) == ("", 0.12)


def test_binned_camera_info_gives_the_lens(rig):
    recording, lens = rig.rides(), rig.lens
    k = (2 * lens.fx, 0, 2 * lens.cx + 0.5, 0, 2 * lens.fy, 2 * lens.cy + 0.5, 0, 0, 1)
    recording.camera_info = CameraInfo(2560, 1440, k, lens.distortion, binning=(2, 2))
    assert_true(fit_belt(recording, BOARD), rig)


def test_a_lens_that_the_driver_contradicts_is_noted(rig):
    recording = rig.rides()
    recording.camera_info = CameraInfo(1280, 720, (700, 0, 640, 0, 700, 360, 0, 0, 1))
    assert "camera_info_url" in fit_belt(recording, BOARD, rig.lens).notes[0]


@pytest.mark.parametrize(
    ("options", "lens", "cause"),
    [
        ({"lanes": (0.0, 0.05)}, {}, "view's width"),
        ({}, {"distortion": []}, "distortion is wrong"),
        ({}, {"distortion": [-0.115, 0.02, 0, 0, 0]}, "distortion is wrong"),
        ({"count": lambda x: (x + 0.02 * math.sin(3 * x)) / SCALE}, {}, "slips"),
        ({"wander": 0.005}, {}, "corners are"),
        ({"jitter": 0.01}, {}, "jitter"),
    ],
)
def test_a_poor_fit_is_refused(rig, options, lens, cause):
    assert cause in fit_belt(rig.rides(**options), BOARD, rig.lens.model_copy(update=lens)).refusal


def test_what_cannot_be_fitted_is_named(rig):
    def refused(recording, cause, lens=rig.lens, **options):
        with pytest.raises(UserError, match=cause):
            fit_belt(recording, BOARD, lens, **options)

    refused(rig.rides(), "calibrate lens", lens=None)
    refused(rig.rides(), "1280x720", lens=rig.lens.model_copy(update={"width": 640}))
    refused(rig.rides(), "readings: belt", joint="drum")
    refused(rig.rides(count=lambda x: 7), "does not count")
    refused(rig.record(STEADY, 3, lambda *_: None), "none of the 30 pictures")
    refused(rig.record(STEADY, 3, lambda *_: rig.see((0, 0, 0.01))), "never rides")
    to_and_fro = rig.record(STEADY, 12.6, lambda time, _: rig.see((math.sin(time), 0, 0.01)))
    refused(to_and_fro, "forward only")
    unstamped = rig.rides()
    unstamped.sightings = [each._replace(stamp=0.0) for each in unstamped.sightings]
    refused(unstamped, "images have no stamps")

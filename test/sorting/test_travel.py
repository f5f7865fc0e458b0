import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gangue_sorting.scale import ScaleCheck
from gangue_sorting.settings import EncoderSettings
from gangue_sorting.travel import Travel


def follow(positions, **settings):
    """Readings at 100 Hz."""
    travel = Travel(EncoderSettings(**settings), frame_age=0.7)
    for tick, position in enumerate(positions):
        travel.add(tick / 100, float(position))
    return travel


@given(
    st.lists(st.floats(-2, 2), min_size=1, max_size=5),
    st.sampled_from([1e-4, -1e-4, 0.1]),
    st.floats(0.2, 100),
)
def test_travel_follows_ramps_stops_and_reversals_through_wraps(slopes, scale, wrap_metres):
    true = np.cumsum(np.cumsum(np.repeat(slopes, 50)) / 100) / 100
    period = wrap_metres / abs(scale)
    travel = follow(true / scale % period, scale=scale, wraps=True, wrap_period=period)
    moved = [travel.at((len(true) - 10.5) / 100) - travel.at((len(true) - 40) / 100)]
    assert moved == pytest.approx([true[-11:-9].mean() - true[-40]], abs=1e-9)
    assert (travel.jumps, travel.breaks, travel.lurched) == (0, 0, False)


RUN = 50 + 0.006 * np.arange(100)


@pytest.mark.parametrize("jump", [-RUN[60], 1000, -(2.0**32) * 1e-4])
def test_a_reset_or_an_untold_wrap_of_a_running_counter_loses_no_travel(jump):
    travel = follow([*RUN[:60], *(RUN[60:] + jump)])
    assert travel.at(0.99) == pytest.approx(RUN[-1]) and (travel.jumps, travel.breaks) == (1, 0)


def test_a_reset_while_the_belt_stands_loses_no_travel():
    travel = follow([50] * 50 + [0] * 10)
    assert (travel.at(0.59), travel.jumps, travel.breaks) == (50, 1, 0)


@pytest.mark.parametrize("reading", [RUN[49], 0])
def test_a_reading_that_sticks_and_then_catches_up_breaks_the_link(reading):
    stuck = [*RUN[:50], *[reading] * 20]
    assert follow(stuck).lurched
    assert follow([*stuck, *RUN[70:]]).breaks == 1


def test_a_pick_can_be_followed_by_the_encoders_own_reading():
    travel = follow(RUN / -0.001, scale=-0.001)
    assert travel.encoder_position(travel.at(0.99) + 1) == pytest.approx(-1000 * (RUN[-1] + 1))


def scale_check(error, shape=0.0, count=150):
    """`shape` makes every lump taller than usual, by that share."""
    rng, check, verdicts = np.random.default_rng(0), ScaleCheck(), []
    for _ in range(count):
        spread = 0.007 * math.exp(rng.normal(0, 0.35))
        usual = error + spread * (shape / 0.3 + rng.normal())
        check.add(np.array([[usual, spread, 0]]))
        verdicts.append(check.is_wrong)
    return check, verdicts


def test_tall_lumps_are_not_taken_for_a_wrong_scale():
    check, verdicts = scale_check(0, shape=0.85)
    assert not any(verdicts) and check.is_doubtful


@pytest.mark.parametrize("error", [0.02, -0.02])
def test_a_wrong_scale_is_told_from_shape_by_lumps_of_different_sizes(error):
    check, verdicts = scale_check(error)
    assert all(verdicts[50:]) and check.error == pytest.approx(error, abs=0.004)

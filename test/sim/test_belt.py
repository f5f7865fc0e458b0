import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gangue_sim.belt import Belt, BeltSettings, Encoder, EncoderSettings

phases = st.fixed_dictionaries(
    {"seconds": st.floats(0.1, 5), "speed_factor": st.sampled_from([-1, -0.3, 0, 0.5, 1, 2])}
)


@given(st.lists(phases, max_size=4), st.floats(0, 20), st.floats(-1, 3))
def test_the_belt_agrees_with_its_speed_summed_in_small_steps(cycle, after, distance):
    belt = Belt(BeltSettings(cycle=[{"seconds": 20, "speed_factor": 2}, *cycle]))
    times = np.arange(0, 60, 0.02)
    speeds = np.array([belt.speed(time) for time in times])
    travels = np.concatenate([[0], np.cumsum(speeds[1:] + speeds[:-1]) * 0.01])
    assert np.abs(np.diff(speeds)).max() <= 0.5 * 0.02 + 1e-9
    assert [belt.travel(time) for time in times[::50]] == pytest.approx(travels[::50], abs=1e-3)
    furthest = np.maximum.accumulate(travels)
    assert [belt.furthest(time) for time in times[::50]] == pytest.approx(furthest[::50], abs=1e-3)

    after += 15
    goal = belt.travel(after) + distance
    reached = belt.time_reaching(goal, after)
    assume(reached < 60)
    assert belt.travel(reached) == pytest.approx(max(goal, belt.travel(after)))
    assert (travels[(times >= after) & (times < reached)] < goal + 1e-3).all()


def test_a_cycle_must_move_forward():
    with pytest.raises(ValueError, match="forward"):
        BeltSettings(cycle=[{"seconds": 5, "speed_factor": 0}])


def test_the_encoder_slips_wraps_and_resets():
    settings = EncoderSettings(scale=0.01, slip=0.1, wrap=100, resets=[5])
    encoder = Encoder(settings, Belt(BeltSettings(speed=1.0)))
    assert [encoder.reading(time) for time in (0.5, 1, 5.5)] == pytest.approx([55, 10, 55])
    assert encoder.travel(5.5) == pytest.approx(6.05)

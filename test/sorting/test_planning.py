import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gangue_sim.motion import chase, move_seconds
from gangue_sorting.motion import ArmAt, ArmMotion, Belt, Job
from gangue_sorting.policies import POLICIES, Problem
from gangue_sorting.settings import ArmSettings
from support.plans import best_mass, planned_mass, random_problem, solve

ARM = ArmSettings(zone_start_x=2, zone_end_x=3)
BELT = Belt(0.0, 0.0, 0.6, 0.6)
SEEDS = st.integers(0, 999)


@given(st.floats(-1, 1), st.floats(0.1, 1.2), st.floats(0, 2), st.floats(2.2, 6), st.floats(2, 50))
def test_a_chase_takes_as_long_as_the_true_arm_needs(ahead, across, speed, top, acceleration):
    arm = ARM.model_copy(update={"speed": top, "acceleration": acceleration})
    true = chase(arm, (0, 0), 0, lambda time: (ahead + speed * time, across), math.inf)
    assert ArmMotion(arm).chase_time(ahead, across, speed) == pytest.approx(true, abs=0.004)


@given(st.floats(0, 3), st.floats(-0.5, 0.5), st.floats(2, 3), st.floats(0.1, 3))
def test_a_planned_grasp_is_in_the_zone_and_the_arm_gets_there(x, y, arm_x, speed):
    belt, job = Belt(0.0, 0.0, speed, speed), Job(1, x, y, 1, (1,))
    if grasp := ArmMotion(ARM).grasp(ArmAt(0, arm_x), job, belt, 0):
        assert 2 <= grasp.x <= 3 - speed * ARM.grasp_duration + 1e-9
        assert grasp.x == pytest.approx(x + speed * grasp.time)
        needed = move_seconds(ARM, (arm_x, ARM.chute_y), (grasp.x, y))
        assert 0 <= grasp.departure <= grasp.time - needed + 0.002
    else:
        assert x + speed * 0.9 > 2


@pytest.mark.parametrize(("policy", "first"), [("fifo", 0), ("spt", 1), ("heaviest", 2)])
def test_each_baseline_keeps_its_rule_and_skips_what_it_cannot_reach(policy, first):
    lumps = {9: (2.8, -0.4, 9.0), 0: (2.3, -0.3, 1.0), 1: (2.2, 0.4, 1.0), 2: (2.1, -0.2, 5.0)}
    jobs = [Job(serial, x, y, mass, (mass,)) for serial, (x, y, mass) in lumps.items()]
    (plan,) = solve(policy, Problem([ArmMotion(ARM)], [ArmAt(0, 2.5)], jobs, BELT))
    assert plan[0] == first and 9 not in plan


def test_lookahead_lets_a_small_lump_go_for_a_large_one_behind_it():
    jobs = [Job(0, 2.0, -0.4, 0.5, (0.5,)), Job(1, 1.9, -0.4, 8.0, (8.0,))]
    problem = Problem([ArmMotion(ARM)], [ArmAt(0, 2.2)], jobs, BELT)
    assert (solve("fifo", problem), solve("lookahead", problem)) == ([[0]], [[1]])


@settings(max_examples=25)
@given(SEEDS, st.integers(0, 9))
def test_plans_can_be_carried_out_and_lookahead_is_near_the_best(seed, lumps):
    problem = random_problem(seed, lumps)
    masses = {policy: planned_mass(problem, solve(policy, problem)) for policy in POLICIES}
    best = best_mass(problem)
    assert max(masses.values()) <= best + 1e-9 and masses["lookahead"] >= 0.98 * best


@pytest.mark.parametrize("policy", POLICIES)
def test_an_arm_gets_no_lump_that_it_cannot_take(policy):
    arms = [ArmMotion(ARM), ArmMotion(ArmSettings(zone_start_x=3.6, zone_end_x=4.6))]
    jobs = [Job(0, 1.0, 0, 2, (0, 2)), Job(1, 0.0, 0, 2, (2, 0))]
    assert solve(policy, Problem(arms, [ArmAt(0, 2.5), ArmAt(0, 4)], jobs, BELT)) == [[1], [0]]

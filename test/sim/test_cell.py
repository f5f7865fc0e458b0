"""The truth on its own, driven by picks made from the true lumps, with no sorter."""

import math
from dataclasses import replace

import numpy as np
import pytest

from gangue_sim import burden
from gangue_sim.cell import SimulatedCell
from gangue_sim.lumps import Lump
from gangue_sim.scenario import changed, load_scenario
from gangue_sorting.values import Action, ArmState, PickOutcome, PickTarget

SPEED = 0.6
# The lump at -1.5 m reaches the planned place, 2.4 m, after 6.5 s.
X, POSE_X, GRASP_TIME = -1.5, 2.4, 6.5


def block(x=X, y=0.0, *, side=0.1, mass=2.0, is_gangue=True, base_z=0.0):
    outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * side / 2
    shape = np.array([[*corner, z] for corner in outline for z in (0, 0.05)])
    return Lump(0, is_gangue, x, y, 0, side, side, 0.05, mass, 0, shape, outline, base_z)


def pick(x=X, y=0.0, **changes):
    travel = changes.get("pose_x", POSE_X) - x
    target = PickTarget(
        *("arm1", 0.0, "p1", 1, Action.PICK, "lump", changes.pop("pose_x", POSE_X), y, 0.03, 0.0),
        *(travel / SPEED, travel / SPEED - 1, 2.0, 2.85, travel, SPEED, travel),
        *((0.1, 0.1, 0.05), 0.15, 2.0, "gangue", 0.9),
    )
    return replace(target, **changes)


class Bench:
    def __init__(self, monkeypatch, lumps, **changes):
        monkeypatch.setattr(burden, "feed", lambda *_, **__: iter([*lumps, block(-1e6)]))
        self.cell = SimulatedCell(changed(load_scenario("nominal"), changes), seed=0)
        self.now, self.results = 0.0, []
        self.cell.on_heartbeat(0.0, 0.0)

    def send(self, *picks):
        for each in picks:
            self.cell.on_pick(each)
        return self

    def until(self, end, *, heartbeat=True):
        while self.now < end:
            self.now = min(self.now + 0.1, end)
            self.cell.advance_to(self.now)
            if heartbeat:
                self.cell.on_heartbeat(self.now, self.cell.encoder_position * 0.1)
            self.results += [result for _, result in self.cell.take_results()]
        return self

    @property
    def outcomes(self):
        return [(result.outcome, result.reason) for result in self.results]

    @property
    def score(self):
        return self.cell.score()


@pytest.fixture
def bench(monkeypatch):
    return lambda *lumps, **changes: Bench(monkeypatch, lumps or [block()], **changes)


SUCCEEDED = (PickOutcome.SUCCEEDED, "")


def test_a_good_pick_takes_real_time_and_removes_the_lump(bench):
    run = bench().send(pick(y=0.004))
    # The carry of 0.696 m takes 0.696 / 2.5 + 2.5 / 10 s, between the grasp and the release.
    free = GRASP_TIME + 0.25 + 0.5284 + 0.15
    times = (5.49, 5.51, free - 0.001, free + 0.001)
    states = [run.until(time).cell.arm_statuses()[0][1].state for time in times]
    assert states == [ArmState.READY, ArmState.BUSY, ArmState.BUSY, ArmState.READY]
    assert run.outcomes == [SUCCEEDED]
    assert run.results[0].stamp == pytest.approx(GRASP_TIME + 0.25)
    assert run.score["gangue_mass_missed"] is None, "its place is still on the belt"
    score = run.until(12).score
    assert (score["picks"], score["gangue_mass_missed"]) == (1, 0)
    assert score["pick_error_mm_p95"] == pytest.approx(4, abs=0.11)


@pytest.mark.parametrize(
    ("lumps", "target", "cause"),
    [
        ([block()], pick(x=X + 0.024), ""),
        ([block()], pick(x=X + 0.026), "off_centre"),
        ([block()], pick(x=X + 0.051), "nothing_there"),
        ([block()], pick(gripper_opening=0.099), "finger_on_lump"),
        ([block(side=0.33)], pick(gripper_opening=0.4), "finger_on_lump"),
        ([block(mass=31)], pick(), "too_heavy"),
        ([block(), block(y=0.144)], pick(), "finger_on_neighbour"),
        ([block(), block(y=0.146)], pick(), ""),
        ([block(), block(y=0.144)], pick(yaw=math.pi / 2), ""),
    ],
)
def test_a_grasp_is_judged_by_the_truth(bench, lumps, target, cause):
    run = bench(*lumps).send(target).until(12)
    assert run.outcomes == [(PickOutcome.FAILED, cause) if cause else SUCCEEDED]
    assert run.score["wrong_picks"] == (cause == "nothing_there")
    assert run.score["lumps"]["gangue_removed"]["count"] == (not cause)


def test_coal_and_double_picks_are_counted_but_a_second_try_is_not(bench):
    second = pick(pose_x=4.0, arm="arm2", id="p2", window_start_x=3.6, window_end_x=4.45)
    score = bench(block(is_gangue=False)).send(pick(), second).until(12).score
    assert (score["coal_picked"], score["double_picks"], score["picks"]) == (1, 1, 2)
    score = bench().send(pick(gripper_opening=0.05), second).until(12).score
    assert (score["failed_picks"], score["double_picks"], score["gangue_mass_missed"]) == (1, 0, 0)


def test_only_lumps_that_an_arm_could_take_are_pickable(bench):
    ring = [(0.11, 0), (0, 0.11), (0, 0), (0, -0.11), (-0.11, 0)]
    lumps = [
        block(mass=3),
        block(-2, mass=31),
        block(-2.5, side=0.33),
        block(-3, y=0.51),
        *(block(-4 + x, y, is_gangue=x == y) for x, y in ring),
        block(-5),
        block(-5, is_gangue=False, base_z=0.05),
    ]
    score = bench(*lumps).send(pick()).until(20).score
    assert score["lumps"]["pickable"] == {"count": 1, "kg": 3}
    assert (score["gangue_mass_missed"], score["gangue_count_missed"]) == (0, 0)
    assert score["all_gangue_count_missed"] == pytest.approx(5 / 6)
    assert score["all_gangue_mass_missed"] == pytest.approx(39 / 42)


def test_a_late_arm_meets_the_lump_as_soon_as_it_can(bench):
    run = bench().send(pick(commit_time=GRASP_TIME)).until(12)
    # From (2.5, 0.7) to (2.4 + 0.6 t, 0): t = hypot(0.6 t - 0.1, 0.7) / 2.5 + 0.25.
    assert run.outcomes == [SUCCEEDED]
    assert run.results[0].stamp == pytest.approx(GRASP_TIME + 0.544 + 0.25, abs=0.003)


@pytest.mark.parametrize(
    "late", [{"commit_time": GRASP_TIME + 0.3}, {"pose_x": 2.9, "window_end_x": 3.0}]
)
def test_a_grasp_that_would_leave_the_window_or_the_zone_is_refused(bench, late):
    run = bench().send(pick(**late)).until(12)
    assert run.outcomes == [(PickOutcome.REFUSED, "too_late")]
    assert (run.score["late_picks"], run.score["picks"]) == (1, 0)
    assert run.score["misses"] == {"too_late": {"count": 1, "kg": 2}}


def test_picks_are_made_in_order_of_grasp_time_and_the_highest_revision_wins(bench):
    revisions = [pick(revision=2), pick(y=0.3, revision=1)]
    run = bench(block(), block(-2.5)).send(pick(x=-2.5, id="p2"), *revisions).until(12)
    assert [(result.id, result.revision) for result in run.results] == [("p1", 2), ("p2", 1)]
    assert run.outcomes == [SUCCEEDED] * 2


@pytest.mark.parametrize(("time", "picks"), [(1, 0), (6.4, 0), (6.6, 1)])
def test_a_cancel_works_until_the_jaws_close(bench, time, picks):
    run = bench().send(pick()).until(time).send(pick(revision=2, action=Action.CANCEL), pick())
    assert run.until(12).outcomes == [SUCCEEDED if picks else (PickOutcome.REFUSED, "cancelled")]
    assert run.score["picks"] == picks


@pytest.mark.parametrize(("last_heartbeat", "picks"), [(4.9, 0), (5.1, 1)])
def test_without_a_heartbeat_only_committed_picks_go_on(bench, last_heartbeat, picks):
    run = bench().send(pick()).until(last_heartbeat).until(12, heartbeat=False)
    assert run.outcomes == [SUCCEEDED if picks else (PickOutcome.REFUSED, "no_heartbeat")]


def test_an_arm_follows_the_lump_through_a_stop_and_a_reversal(bench):
    cycle = [{"seconds": s, "speed_factor": f} for s, f in [(5, 1), (60, 0), (1, -1), (50, 1)]]
    run = bench(belt={"cycle": cycle}).send(pick()).until(90)
    assert run.outcomes == [SUCCEEDED] and run.results[0].stamp > 66
    assert run.score["pick_error_mm_p95"] <= 0.1


def test_without_an_encoder_an_arm_trusts_the_speed_that_it_is_told(bench):
    blind = pick(encoder_position=math.nan)
    assert bench().send(blind).until(12).outcomes == [SUCCEEDED]
    assert bench(belt={"speed": 0.5}).send(blind).until(12).score["wrong_picks"] == 1


def test_slip_moves_the_commanded_point_off_the_lump(bench):
    score = bench(encoder={"slip": 0.01}).send(pick()).until(12).score
    assert score["pick_error_mm_p95"] == pytest.approx(3900 * (1 - 1 / 1.01), abs=0.1)


@pytest.mark.parametrize(
    ("kind", "states", "outcomes", "picks"),
    [
        ("fault", [ArmState.FAULT], [(PickOutcome.REFUSED, "arm_outage")], 0),
        ("mute", [], [], 1),
        ("dead", [], [], 0),
    ],
)
def test_outages(bench, kind, states, outcomes, picks):
    run = bench(arms={"arm1": {"outages": [{"kind": kind, "start": 6, "seconds": 3}]}})
    run.send(pick()).until(8)
    assert [status.state for name, status in run.cell.arm_statuses() if name == "arm1"] == states
    assert (run.until(12).outcomes, run.score["picks"]) == (outcomes, picks)
    assert len(run.cell.arm_statuses()) == 2


def test_the_step_size_and_the_start_time_change_nothing():
    scenario = load_scenario("stop-and-go")
    scout = SimulatedCell(scenario, seed=3)
    scout.advance_to(4)
    runs = []
    for step, start in [(120, 0), (0.25, 0), (3, 2**30)]:
        cell = SimulatedCell(scenario, seed=3, start_time=start)
        cell.on_heartbeat(start, 0)
        for n, lump in enumerate(scout.lumps_in_view()):
            cell.on_pick(pick(lump.x, lump.y, id=str(n), commit_time=start, gripper_opening=0.3))
        for time in np.arange(step, 120.01, step):
            cell.advance_to(start + time)
        runs.append((cell.score(), [(r.id, r.outcome) for _, r in cell.take_results()]))
    assert runs[0][0]["picks"] > 1 and runs[0][0]["late_picks"] > 0
    assert runs[0] == runs[1] == runs[2]


def test_a_held_feed_starts_just_out_of_sight():
    cell = SimulatedCell(load_scenario("overload"), seed=0, feeding=False)
    cell.advance_to(30)
    cell.start_feed()
    assert cell.lumps_in_view() == []
    cell.advance_to(31)
    assert (
        0 < max(lump.x + cell.travel - cell.camera.view[0] for lump in cell.lumps_in_view()) < 0.3
    )

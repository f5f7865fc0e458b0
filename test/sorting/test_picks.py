"""The life of a pick."""

import pytest

from gangue_sorting.values import Action, ArmState, ArmStatus, PickOutcome, PickResult
from support.sorting import START, Rig, lump

SUCCEEDED, FAILED, REFUSED = PickOutcome


def offered(*lumps, **settings):
    rig = Rig(*lumps, **settings)
    return rig.until(lambda: rig.sent)


def test_a_pick_says_when_and_where_the_lump_meets_the_arm():
    rig = Rig()
    pick = rig.grasp(SUCCEEDED)
    assert (pick.arm, pick.x, pick.window_start_x) == ("arm1", 2.0, 2.0)
    assert pick.window_end_x == pytest.approx(3 - 0.25 * 0.6, abs=0.001)
    assert pick.grasp_time - START == pytest.approx(2.5 / 0.6, abs=0.02)
    assert (pick.belt_travel, pick.encoder_position / 10) == pytest.approx((2.5, 2.5), abs=0.005)
    assert pick.stamp < pick.commit_time < pick.grasp_time - 0.55 - 0.15
    assert rig.run(6).fates == [("removed", "picked")] and len(rig.committed) == 1
    assert (rig.ended[0].id, rig.ended[0].arm) == (pick.lump_id, "arm1")


def test_a_pick_is_revised_until_it_commits_and_then_only_cancelled():
    rig = offered()
    rig.target_speed = 0.45
    rig.until(lambda: rig.committed).target_speed = 0.6
    count = len(rig.sent)
    assert count > 1 and rig.committed == rig.sent[-1:]
    assert len(rig.run(0.3).sent) == count
    rig.sorter.set_enabled(False, rig.now)
    assert rig.run(0.05).sent[-1].action == Action.CANCEL
    assert [(p.id, p.revision) for p in rig.sent] == [("a-p1", n + 1) for n in range(count + 1)]


@pytest.mark.parametrize(
    ("outcome", "reason"), [(FAILED, "pick_failed"), (REFUSED, "pick_refused")]
)
def test_a_pick_that_goes_wrong_goes_to_the_arm_downstream(outcome, reason):
    rig = Rig()
    first, second = rig.grasp(outcome), rig.grasp(outcome)
    assert (first.arm, second.arm) == ("arm1", "arm2")
    assert first.id != second.id and first.lump_id == second.lump_id
    assert (first.yaw != second.yaw) == (outcome == FAILED)
    assert rig.run(3).fates == [("missed", reason)]


def fault(rig):
    rig.arm_states["arm1"] = ArmState.FAULT


def silence(rig):
    del rig.arm_states["arm1"]


@pytest.mark.parametrize("trouble", [fault, silence])
def test_an_arm_in_trouble_loses_its_uncommitted_pick(trouble):
    rig = offered()
    trouble(rig)
    assert rig.grasp(SUCCEEDED).arm == "arm2"
    assert [pick.arm for pick in rig.standing] == ["arm2"]
    assert [bool(arm.reason) for arm in rig.status.arms] == [True, False]


@pytest.mark.parametrize("trouble", [fault, silence])
def test_its_committed_pick_is_not_sent_twice(trouble):
    rig = Rig()
    trouble(rig.until(lambda: rig.committed))
    assert rig.run(7).fates == [("unconfirmed", "no_result")]
    assert {pick.arm for pick in rig.sent} == {"arm1"}


def test_a_lump_whose_cancel_may_not_have_arrived_goes_to_no_other_arm():
    rig = offered()
    rig.until(lambda: rig.now > rig.sent[0].commit_time - 0.35)
    silence(rig)
    rig.sorter.set_enabled(False, rig.now)
    rig.run(0.6).sorter.set_enabled(True, rig.now)
    assert rig.run(7).fates == [("missed", "arm_unavailable")]
    assert {pick.arm for pick in rig.sent} == {"arm1"}


def test_an_arm_that_is_overdue_with_a_pick_is_committed_to_no_other():
    rig = Rig(lump(), lump(-2.2))
    first = rig.until(lambda: rig.committed).committed[0]
    del rig.arm_states["arm1"]
    for _ in range(80):
        rig.sorter.on_arm_status("arm1", ArmStatus(rig.now, ArmState.BUSY, first.id), rig.now)
        rig.run(0.05)
    rig.report(first, SUCCEEDED)
    assert rig.committed == [first] and rig.now > first.grasp_time + 3
    rig.arm_states["arm1"] = ArmState.READY
    assert rig.error(rig.grasp(SUCCEEDED), 1) < 0.005


def test_an_arm_that_starts_late_gets_only_picks_that_it_can_make():
    rig = Rig(lump(0.5), lump(-0.9))
    rig.arm_states.clear()
    assert not rig.run(3.9).sent and "sent nothing" in rig.status.arms[0].reason
    rig.arm_states["arm1"] = ArmState.READY
    assert rig.error(rig.grasp(SUCCEEDED), 1) < 0.005
    assert sorted(rig.run(4).fates) == [("missed", "arm_unavailable"), ("removed", "picked")]


def test_an_arm_without_feedback_is_assumed_to_follow_the_plan():
    rig = Rig(lump(), lump(-1.5), arms={"arm1": {"feedback": False}})
    silence(rig)
    assert rig.run(8).fates == [("unconfirmed", "no_feedback")] * 2
    assert [pick.arm for pick in rig.standing] == ["arm1"] * 2


@pytest.mark.parametrize("limit", [{"payload": 0.5}, {"max_opening": 0.08}, {"zone_max_y": 0.0}])
def test_a_lump_goes_to_the_arm_that_suits_it(limit):
    assert Rig(arms={"arm1": limit}).grasp(SUCCEEDED).arm == "arm2"


def test_reports_on_unknown_picks_change_nothing():
    rig = offered()
    for arm, pick_id in (("arm1", "old-p1"), ("arm1", "a-p99"), ("arm1", ""), ("arm2", "a-p1")):
        rig.sorter.on_pick_result(arm, PickResult(rig.now, pick_id, 1, SUCCEEDED), rig.now)
    assert not rig.run(0.1).ended and "'arm1'" in rig.named["unknown_pick"]
    rig.report(rig.grasp(SUCCEEDED), FAILED)
    assert rig.run(6).fates == [("removed", "picked")] and len(rig.standing) == 1


def test_closing_cancels_every_pick_and_gives_every_lump_its_outcome():
    rig = offered(lump(), lump(-1.5), lump(-1.2, gangue=False))
    step = rig.sorter.close(rig.now)
    assert [(pick.id, pick.action) for pick in step.picks] == [("a-p1", Action.CANCEL)]
    assert sorted(str(each.reason) for each in step.ended) == ["coal", "shutdown", "shutdown"]


def test_a_result_without_an_outcome_is_named():
    rig = Rig()
    rig.grasp(outcome=0)
    assert "unknown_outcome" in rig.run(0.2).named


def test_zones_that_overlap_and_a_chute_over_the_belt_are_named():
    assert not {"zones_overlap", "chute_over_belt"} & Rig().run(0.2).named.keys()
    rig = Rig(arms={"arm2": {"zone_start_x": 2.9, "chute_y": 0.07}})
    assert {"zones_overlap", "chute_over_belt"} <= rig.run(0.2).named.keys()


def test_the_first_tick_of_a_simulated_clock_is_no_jump():
    rig = Rig(encoder={"source": "configured_speed"})
    rig.sorter.status(0.0)
    assert "clock_jump" not in rig.run(1).named
    assert rig.sorter.status(rig.now).belt_travel < 1

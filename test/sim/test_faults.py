"""The safety rules hold through faults, and sorting works again after them."""

import pytest

from gangue_sim.fault_sequences import CELLS, NAMES, FaultSequences
from gangue_sim.faults import Fault, Kind
from gangue_sim.invariants import Violation
from gangue_sorting.dispatch import Dispatcher
from gangue_sorting.senses import Senses


def busy_cell(seed=0):
    """It has a pick open that will not be made for over a second."""
    cell = FaultSequences(seed)
    run = cell.run
    picks = run.sorter.status(run.now).picks
    while run.sorter.status(run.now).picks == picks:
        run.run(0.1)
    return cell


@pytest.mark.parametrize("seed", range(len(CELLS)))
def test_random_sequences_of_faults(seed):
    cell = FaultSequences(seed)
    for _ in range(2):
        cell.play()
    assert cell.run.cell.score()["picks"] >= 5


@pytest.mark.parametrize("kind", NAMES)
def test_a_blinding_fault_is_named_and_cancels_the_picks_within_a_second(kind):
    run = busy_cell().run
    run.begin(Fault(kind, 1, amount=37))
    run.run(1)
    run.invariants.check_stopped(run.sorter.status(run.now), NAMES[kind])


@pytest.mark.parametrize(
    "faults",
    [
        [Fault(Kind.ENCODER_JUMP, 0.1, 5)],
        [Fault(Kind.ENCODER_STUCK, 0.15), Fault(Kind.CAMERA_BLANK, 3)],
        [Fault(Kind.ENCODER_LIFTED, 0.2)],
        [Fault(Kind.ENCODER_LIFTED, 2), Fault(Kind.CAMERA_FROZEN, 2)],
        [Fault(Kind.ENCODER_LIFTED, 1), Fault(Kind.CAMERA_SILENT, 4)],
        [Fault(Kind.SORTER_KILLED, 0.1)],
        [Fault(Kind.SECOND_SORTER, 6)],
    ],
    ids=lambda faults: "+".join(fault.kind for fault in faults),
)
def test_faults_that_hide_each_other_or_pass_quickly(faults):
    cell = busy_cell()
    cell.play([(0, fault) for fault in faults])
    assert cell.run.cell.score()["failed_picks"] == 0


@pytest.mark.parametrize("blinding", [Kind.CAMERA_BLANK, Kind.BOXES_FLOOD])
@pytest.mark.parametrize("seed", [2, 4])
def test_travel_lost_while_the_picture_cannot_vouch_for_it_misplaces_no_pick(seed, blinding):
    cell = FaultSequences(seed)
    cell.play(
        [
            (0.022, Fault(Kind.ENCODER_RESET, 0.2)),
            (0.027, Fault(Kind.ENCODER_ZERO, 0.2)),
            (0.063, Fault(Kind.ENCODER_LIFTED, 0.65)),
            (0.068, Fault(blinding, 3.4)),
        ]
    )
    assert cell.run.cell.score()["failed_picks"] == 0


def test_frames_from_before_a_break_in_travel_place_no_lump():
    cell = FaultSequences(126)
    cell.play(
        [
            (0.064, Fault(Kind.ENCODER_ZERO, 0.462)),
            (0.116, Fault(Kind.ENCODER_SILENT, 0.963)),
            (0.164, Fault(Kind.ENCODER_JUMP, 0.807, -14.642)),
        ]
    )
    assert cell.run.cell.score()["failed_picks"] == 0


def test_a_step_in_a_steady_encoder_holds_picks_back_though_the_belt_is_fast():
    run = FaultSequences(1).run
    run.begin(Fault(Kind.ENCODER_JUMP, 1, -0.056))
    run.run(0.05)
    assert "encoder_lurch" in [warning.code for warning in run.sorter.status(run.now).warnings]


def test_an_arm_that_restarts_after_a_grasp_and_refuses_its_cancel_causes_no_second_pick():
    cell = FaultSequences(0)
    run, grasps = cell.run, cell.run.cell.score()["picks"]
    while run.cell.score()["picks"] == grasps:
        run.run(0.02)
    cell.play([(0, Fault(Kind.ARM_RESTART, 0.1)), (0, Fault(Kind.ENCODER_JUMP, 0.1, 5))])
    assert run.cell.score()["failed_picks"] == 0


def test_a_sorter_whose_clock_runs_ahead_by_less_than_the_timeouts_stops():
    run = busy_cell().run
    run.begin(Fault(Kind.SORTER_CLOCK_OFF, 1, 0.43))
    run.run(1)
    (fault,) = run.sorter.status(run.sorter_time).faults
    assert fault.code == "encoder" and "0.43 s old" in fault.message


def test_after_a_silent_encoder_no_pick_leaves_before_a_heartbeat_with_true_travel():
    run = FaultSequences(4).run
    run.begin(Fault(Kind.ENCODER_SILENT, 0.7))
    run.run(0.7)
    run.end(Kind.ENCODER_SILENT)
    picks = run.sorter.status(run.now).picks
    run.run(0.25)
    assert [fault.code for fault in run.sorter.status(run.now).faults] == ["encoder"]
    assert run.sorter.status(run.now).picks == picks
    run.run(1.5)
    assert run.sorter.status(run.now).picks > picks


def test_a_second_sorter_names_the_first():
    run = FaultSequences(0).run
    run.begin(Fault(Kind.SECOND_SORTER, 1))
    run.run(0.3)
    assert not run.sorter.status(run.now).faults
    assert "Another sorter (run sim0)" in run.rival.set_enabled(True, run.now)


@pytest.mark.parametrize(
    ("owner", "method", "fault", "rule"),
    [
        (Senses, "lose_tracks", Fault(Kind.ENCODER_LIFTED, 0.3), "more than 50 mm"),
        (Dispatcher, "cancel_all", Fault(Kind.CAMERA_SILENT, 2), "cancels the open picks"),
        (Dispatcher, "follow", Fault(Kind.DISABLED, 1), "works again"),
    ],
)
def test_the_rules_catch_a_sorter_that_lacks_a_safeguard(monkeypatch, owner, method, fault, rule):
    cell = busy_cell()
    monkeypatch.setattr(owner, method, lambda *arguments: True)
    with pytest.raises(Violation, match=rule):
        cell.play([(0, fault)])

"""The sorting node as a real process, behind someone else's detector."""

import json
import os
import signal
import subprocess
import sys

import pytest
from gangue.msg import CellStatus, DetectorInfo, LumpArray, PickResult, PickTarget
from geometry_msgs.msg import PoseStamped
from std_srvs.srv import SetBool
from visualization_msgs.msg import MarkerArray

from gangue_base.files import share_directory
from gangue_ros.inputs import LATCHED
from support.bags import SIMULATED_CELL
from support.graph import GANGUE
from support.plant import Plant


@pytest.fixture
def statuses(graph):
    return graph.listen(CellStatus, "cell_status")


def start_sorter(graph, **parameters):
    calibration = SIMULATED_CELL.with_name("calibration.yaml")
    return graph.node("sorting", SIMULATED_CELL, calibration=calibration, **parameters)


def enable(graph, statuses):
    graph.until(lambda: statuses and statuses[-1].state == CellStatus.STATE_DISABLED)
    assert graph.call(SetBool, "enable", data=True).success


def faults(statuses):
    return {fault.code for fault in statuses[-1].faults}


def test_it_picks_only_once_enabled_and_records_each_lump(graph, statuses, tmp_path):
    plant, ledger = Plant(graph), tmp_path / "ledger.sqlite"
    poses = [graph.listen(PoseStamped, f"arms/{arm}/pick_pose") for arm in ("arm1", "arm2")]
    lumps, markers = graph.listen(LumpArray, "lumps", 1), graph.listen(MarkerArray, "markers", 1)
    sorter = start_sorter(graph, **{"ledger.path": ledger, "arms.arm1.pick_pose": "true"})
    graph.until(lambda: lumps and len(lumps[-1].lumps) > 3 and markers)
    assert not plant.picks

    graph.until(lambda: statuses[-1].state == CellStatus.STATE_DISABLED)
    graph.gangue("enable")
    graph.until(lambda: poses[0] and any(o.outcome == "removed" for o in statuses[-1].outcomes))
    assert poses[0][0].pose in [pick.pose for pick in plant.picks]
    assert not poses[1]
    plant.assert_no_wrong_pick()

    waiting = graph.until(plant.open_picks)
    assert sorter.interrupt() == 0
    graph.until(lambda: waiting <= plant.cancelled())
    report = subprocess.check_output([*GANGUE, "report", ledger, "--json"])
    assert json.loads(report)["totals"]["removed"]["lumps"] >= 1


def test_a_bad_input_cancels_the_open_picks_and_sorting_recovers(graph, statuses):
    plant = Plant(graph)
    start_sorter(graph)
    enable(graph, statuses)
    for trouble in (
        "silent encoder",
        "silent camera",
        "jumping encoder",
        "frozen camera",
        "zero encoder",
    ):
        waiting = graph.until(lambda: plant.open_picks(notice=0.6))
        plant.trouble = trouble
        graph.until(lambda: faults(statuses))
        graph.until(lambda waiting=waiting: waiting <= plant.cancelled())
        assert trouble.split()[1] in " ".join(f.code + f.message for f in statuses[-1].faults)
        assert not graph.call(SetBool, "enable", data=True).success
        plant.trouble = ""
    picks = plant.cell.score()["picks"]
    graph.until(lambda: plant.cell.score()["picks"] > picks)
    plant.assert_no_wrong_pick()


def test_a_model_that_knows_only_simulation_is_refused_by_name(graph, statuses):
    Plant(graph)
    about = graph.probe.create_publisher(DetectorInfo, "detector_info", LATCHED)
    about.publish(DetectorInfo(model="belt", simulation_only=True))
    start_sorter(graph)
    graph.until(lambda: statuses and faults(statuses) == {"simulation_model"})
    refused = graph.gangue("enable")
    graph.until(lambda: refused.process.poll() == 1)
    assert "'belt' has seen only simulation" in refused.log


def test_a_second_sorter_waits_and_takes_over_no_lump_of_a_killed_one(graph, statuses):
    plant = Plant(graph)
    first = start_sorter(graph, start_enabled="true")
    graph.until(lambda: plant.picks)
    first_run = statuses[0].run_id
    start_sorter(graph, start_enabled="true")
    graph.until(lambda: statuses[-1].run_id != first_run and faults(statuses) == {"second_sorter"})
    graph.until(lambda: plant.cell.score()["picks"])
    assert all(pick.id.startswith(first_run) for pick in plant.picks)

    os.kill(first.process.pid, signal.SIGKILL)
    graph.until(lambda: statuses[-1].run_id != first_run and not faults(statuses))
    assert graph.call(SetBool, "enable", data=True).success
    graph.until(lambda: any(outcome.outcome == "removed" for outcome in statuses[-1].outcomes))
    plant.assert_no_wrong_pick()


def test_the_example_arm_grasps_at_the_lump_and_cannot_stall_the_sorter(graph, statuses):
    Plant(graph, arms=())
    picks = graph.listen(PickTarget, "arms/arm1/pick")
    results = graph.listen(PickResult, "arms/arm1/result")
    start_sorter(graph, start_enabled="true")
    arm = graph.start(sys.executable, share_directory() / "examples" / "arm_controller.py")
    graph.until(lambda: any(result.outcome == PickResult.OUTCOME_SUCCEEDED for result in results))
    done = next(result for result in results if result.outcome == PickResult.OUTCOME_SUCCEEDED)
    (pick,) = [pick for pick in picks if (pick.id, pick.revision) == (done.id, done.revision)]
    x = float(arm.log.split(f"Grasping {pick.id} at x=")[1].split(",")[0])
    assert pick.pose.position.x - 0.001 <= x <= pick.window_end_x

    os.kill(arm.process.pid, signal.SIGSTOP)
    graph.until(lambda: not statuses[-1].arms[0].available)
    frames = statuses[-1].frames
    graph.until(lambda: statuses[-1].frames > frames + 10 and not statuses[-1].arms[0].open_picks)
    os.kill(arm.process.pid, signal.SIGCONT)
    graph.until(lambda: statuses[-1].arms[0].available)
    assert arm.interrupt() == 0

"""The sorter's process while its computer's clock is stepped."""

import os
from pathlib import Path

import pytest
from gangue.msg import CellStatus
from std_srvs.srv import SetBool

from support.bags import SIMULATED_CELL
from support.graph import GANGUE
from support.plant import Plant

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


@pytest.mark.skipif(not FAKETIME, reason="libfaketime is not installed")
def test_no_pick_leaves_at_a_wrong_time_when_the_clock_steps_either_way(graph, tmp_path):
    def set_clock(offset):
        (tmp_path / "next").write_text(f"{offset:+}\n")
        (tmp_path / "next").replace(tmp_path / "clock")

    def faults():
        return {fault.code for fault in statuses[-1].faults}

    set_clock(0)
    stepped = {
        "LD_PRELOAD": str(FAKETIME),
        "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "clock"),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    plant, statuses = Plant(graph), graph.listen(CellStatus, "cell_status")
    calibration = f"calibration:={SIMULATED_CELL.with_name('calibration.yaml')}"
    parameters = ["--params-file", SIMULATED_CELL, "-p", calibration, "-p", "start_enabled:=true"]
    graph.start(*GANGUE, "node", "sorting", "--ros-args", *parameters, env=os.environ | stepped)
    for offset in (30, -30):
        waiting = graph.until(lambda: plant.open_picks(notice=0.6))
        set_clock(offset)
        graph.until(lambda: "clock_jump" in faults())
        graph.until(lambda waiting=waiting: waiting <= plant.cancelled())
        sent = statuses[-1].picks
        graph.until(lambda: faults() == {"camera", "encoder"})
        assert statuses[-1].picks == sent
        set_clock(0)
        graph.until(lambda: not faults())
        assert graph.call(SetBool, "enable", data=True).success
    grasps = plant.cell.score()["picks"]
    graph.until(lambda: plant.cell.score()["picks"] > grasps)
    plant.assert_no_wrong_pick()
    assert len({(pick.id, pick.revision) for pick in plant.picks}) == len(plant.picks)

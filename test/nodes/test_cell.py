"""Whole cells, started as users start them."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from gangue.msg import CellStatus, PickTarget
from vision_msgs.msg import Detection2DArray

from gangue_base.files import share_directory
from gangue_bringup.process import EXIT_REFUSED
from support.bags import simulated_inputs, write_bag
from support.graph import GANGUE


def test_the_demo_sorts_a_belt_from_any_folder(tmp_path):
    demo = [*GANGUE, "demo", "--seconds", "20", "--seed", "7", "--json"]
    finished = subprocess.run(demo, cwd=tmp_path, stdout=subprocess.PIPE, check=True, timeout=150)
    score = json.loads(finished.stdout)
    assert score["frames_detected"] > 0
    assert score["lumps"]["gangue_removed"]["count"] >= 3
    assert score["double_picks"] == score["wrong_picks"] == 0


def test_without_arguments_it_waits_says_why_and_stops_cleanly(graph):
    cell = graph.gangue("run")
    graph.until(lambda: "Waiting for a camera" in cell.log and "calibration" in cell.log)
    nodes = cell.children()
    assert cell.interrupt() == 0
    assert sorted(nodes) == ["perception", "sorting"]
    assert not any(Path(f"/proc/{pid}").exists() for pid in nodes.values())
    assert "Traceback" not in cell.log


def test_a_killed_node_is_started_again(graph):
    statuses = graph.listen(CellStatus, "cell_status")
    cell = graph.gangue("run")
    graph.until(lambda: statuses)
    os.kill(cell.children()["sorting"], signal.SIGKILL)
    graph.until(lambda: statuses[-1].run_id != statuses[0].run_id)
    assert statuses[-1].state != CellStatus.STATE_PICKING


def test_a_missing_model_stops_the_whole_cell(graph):
    cell = graph.gangue("run", "--model", "absent.onnx")
    assert cell.wait() == 1
    assert cell.log.count("There is no model 'absent.onnx'") == 1


@pytest.mark.parametrize("name", ["simulator", "player"])
def test_unreal_inputs_are_refused_in_a_real_namespace(graph, name):
    node = graph.node(name)
    assert node.wait() == EXIT_REFUSED
    assert "cannot move a real arm" in node.log


def test_a_bag_gives_picks_under_replay_and_ends_the_cell(graph, tmp_path):
    bag = write_bag(tmp_path / "bag", simulated_inputs(seconds=14))
    config = share_directory() / "config"
    calibration = f"calibration: {config / 'sim' / 'calibration.yaml'}"
    params = tmp_path / "cell.yaml"
    params.write_text((config / "cell.yaml").read_text().replace('calibration: ""', calibration))
    frames = graph.listen(Detection2DArray, "/replay/detections")
    picks = [graph.listen(PickTarget, f"/replay/arms/{arm}/pick") for arm in ("arm1", "arm2")]

    cell = graph.gangue("run", "--bag", bag, "--params-file", params)
    graph.until(lambda: cell.process.poll() is not None, patience=120)
    assert cell.wait() == 0
    ordered = [pick for arm in picks for pick in arm if pick.action == PickTarget.ACTION_PICK]
    assert len({pick.lump_id for pick in ordered}) >= 2
    last_frame = frames[-1].header.stamp.sec
    assert all(abs(pick.grasp_time.sec - last_frame) < 20 for pick in ordered)

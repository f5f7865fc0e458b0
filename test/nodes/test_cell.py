"""Whole cells, started as users start them."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gangue.msg import CellStatus, PickTarget
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from gangue_bags.bag import Bag
from gangue_bags.saved_picks import SavedPick, compare_picks, load_picks
from gangue_base.files import read_yaml, share_directory, write_yaml
from gangue_bringup.process import EXIT_REFUSED
from gangue_ros.images import to_image
from gangue_sorting.messages import from_pick
from support.bags import SIMULATED_CELL, simulated_inputs, write_bag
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


def test_a_hung_perception_node_is_named_and_its_old_frames_place_no_pick(graph):
    statuses, scores = (
        graph.listen(CellStatus, "/sim/cell_status"),
        graph.listen(String, "/sim/score"),
    )
    cell = graph.gangue("run", "--sim", "--scenario", "full-load", "--seed", 7)
    graph.until(lambda: statuses and statuses[-1].picks)
    perception = cell.children()["perception"]
    os.kill(perception, signal.SIGSTOP)
    try:
        (fault,) = graph.until(lambda: [f for f in statuses[-1].faults if f.code == "camera"])
        assert "perception node" in fault.message
        graph.until(lambda: not any(arm.open_picks for arm in statuses[-1].arms))
    finally:
        os.kill(perception, signal.SIGCONT)
    grasps = json.loads(scores[-1].data)["picks"]
    graph.until(lambda: json.loads(scores[-1].data)["picks"] >= grasps + 2)
    score = json.loads(scores[-1].data)
    assert score["wrong_picks"] == score["double_picks"] == 0


def test_a_missing_model_stops_the_whole_cell(graph):
    cell = graph.gangue("run", "model:=absent.onnx")
    assert cell.wait() == 1
    assert cell.log.count("There is no model 'absent.onnx'") == 1


@pytest.mark.parametrize("name", ["simulator", "player"])
def test_unreal_inputs_are_refused_in_a_real_namespace(graph, name):
    node = graph.node(name)
    assert node.wait() == EXIT_REFUSED
    assert "cannot move a real arm" in node.log


def test_a_bag_played_through_the_nodes_gives_the_picks_of_offline_replay(graph, tmp_path):
    bag = write_bag(tmp_path / "bag", simulated_inputs(seconds=10))
    picks = [graph.listen(PickTarget, f"/replay/arms/{arm}/pick") for arm in ("arm1", "arm2")]
    cell = graph.gangue("run", "--bag", bag, "--params-file", SIMULATED_CELL)
    graph.until(lambda: cell.process.poll() is not None, patience=120)
    assert cell.wait() == 0
    ordered = [pick for arm in picks for pick in arm if pick.action == PickTarget.ACTION_PICK]
    live = {pick.lump_id: SavedPick.of(from_pick(pick, "")) for pick in ordered}

    saved = tmp_path / "picks.json"
    offline = graph.gangue("replay", bag, "--params-file", SIMULATED_CELL, "--save", saved)
    assert offline.wait() == 0
    assert len(load_picks(saved)) >= 2
    _, lost, moved = compare_picks(load_picks(saved), list(live.values()), tolerance=0.02)
    assert lost == moved == []


def test_a_recording_holds_the_cell_and_cannot_move_an_arm(graph, tmp_path):
    scenario = tmp_path / "slow-camera.yaml"
    nominal = read_yaml(share_directory() / "config" / "scenarios" / "nominal.yaml")
    write_yaml(scenario, nominal | {"camera": {"rate": 5}})
    picks = graph.listen(PickTarget, "/sim/arms/arm1/pick")
    recorder = graph.gangue("record", tmp_path / "bag", "--namespace", "/sim")
    cell = graph.gangue("run", "--sim", "--scenario", scenario)
    graph.until(lambda: picks)
    graph.spin(0.5)
    assert recorder.interrupt() == cell.interrupt() == 0

    with (tmp_path / "bag" / "bag.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        first = {}
        for _, channel, _, message in reader.iter_decoded_messages():
            first.setdefault(channel.topic, message)
    assert first["/sim/camera/image_raw"].width == 1280
    assert first["/sim/belt/joint_states"].name == ["belt"]
    assert first["/replay/sim/label_info"].class_map[1].class_name == "gangue"
    assert first["/replay/sim/arms/arm1/pick"].pose.position.y == picks[0].pose.position.y
    assert all(topic.startswith("/replay/") for topic in first if "/arms/" in topic)


def test_the_recorder_finds_the_cells_camera_and_says_what_it_lacks(graph, tmp_path):
    camera = graph.probe.create_publisher(Image, "/basler/picture", 1)
    frame = to_image(np.zeros((8, 8, 3), np.uint8), Header())
    graph.probe.create_timer(0.1, lambda: camera.publish(frame))
    graph.gangue("run", "--image-topic", "/basler/picture")
    recorder = graph.gangue("record", tmp_path / "bag")
    graph.until(lambda: "Recording /basler/picture" in recorder.log)
    graph.spin(1)
    assert recorder.interrupt() == 0
    assert "/basler/picture" in Bag(tmp_path / "bag").types
    assert "No encoder has been recorded" in recorder.log

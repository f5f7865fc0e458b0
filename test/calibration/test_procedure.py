"""The commands, on rendered pictures of a cell that they know nothing about."""

import io
import json
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import Image

from gangue_bags.arrivals import MESSAGE_TYPES
from gangue_bags.bag import Bag
from gangue_calibration.board import pattern
from gangue_calibration.lens_file import write_lens
from gangue_sim.practice import PracticeCell
from gangue_sim.practice_files import write_practice
from gangue_sorting.calibration import load_calibration, save_calibration
from support.boards import worst_error

MANUAL = Path(__file__).parents[2] / "docs" / "calibration.md"


@pytest.fixture(scope="module")
def cell():
    return PracticeCell(pattern(), seed=0)


@pytest.fixture(scope="module")
def practice(cell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    write_practice(folder, cell)
    return folder


def assert_true(found, cell):
    assert worst_error(found, cell.camera) < 0.002
    assert found.encoder.scale == pytest.approx(cell.scale, rel=0.002)
    assert found.stamp_offset == pytest.approx(-cell.delay, abs=0.002)


def test_the_steps_in_the_manual_reach_the_truth(gangue, cell, practice, tmp_path):
    shutil.copytree(practice, tmp_path, dirs_exist_ok=True)
    steps = re.search(r"cd practice\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1].splitlines()
    for step in steps:
        status, output, _ = gangue(*step.split()[1:], "--json")
        assert status == 0
    found = load_calibration(tmp_path / "calibration.yaml")
    assert_true(found, cell)
    assert json.loads(output)["arms_mm"]["arm1"] < 3
    assert found.arms["arm1"].position == pytest.approx(cell.arm_position, abs=0.004)
    assert cv2.imread(str(tmp_path / "calibration.png")).std() > 20
    assert load_calibration(tmp_path / "calibration.1.yaml").arms == {}


def test_a_refused_fit_leaves_the_calibration_alone(gangue, cell, practice, tmp_path):
    save_calibration(cell.truth, tmp_path / "calibration.yaml")
    before = (tmp_path / "calibration.yaml").read_bytes()
    write_lens(cell.truth.intrinsics.model_copy(update={"distortion": []}), tmp_path / "lens.yaml")
    (tmp_path / "pictures").mkdir()
    frames = [*Bag(practice / "belt").read(["/camera/image_raw/compressed"])][::5]
    for number, frame in enumerate(frames):
        jpeg = frame.data[frame.data.index(b"\xff\xd8\xff") :]
        (tmp_path / "pictures" / f"ride {number}.JPG").write_bytes(jpeg)

    step = "calibrate", "belt", "pictures", "--board-mm", cell.board_mm, "--lens"
    assert "distortion is wrong" in gangue(*step, "lens.yaml")[0]
    assert (tmp_path / "calibration.yaml").read_bytes() == before
    assert (tmp_path / "calibration.refused.png").exists()

    assert gangue(*step, "calibration.yaml")[0] == 0
    assert_true(load_calibration(tmp_path / "calibration.yaml"), cell)
    assert (tmp_path / "calibration.1.yaml").read_bytes() == before


def test_touches_can_be_typed(gangue, cell, practice, tmp_path, monkeypatch):
    save_calibration(cell.truth.model_copy(update={"arms": {}}), tmp_path / "calibration.yaml")
    typed = "".join(f"{x:.1f} {y:.1f} {z:.1f}\n" for x, y, z in cell.touches() * 1000)
    terminal = io.StringIO("0 0\n" + typed)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    step = "calibrate", "arm", "left", practice / "arm1", "--board-mm", cell.board_mm, "--json"
    status, output, errors = gangue(*step)
    assert (status, json.loads(output)["frame"]) == (0, "left_base")
    assert json.loads(output)["x"] == pytest.approx(cell.arm_position[0], abs=0.003)
    assert "Try again" in errors


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("belt blank --board-mm 378x270x3 --out cell.yaml", "cannot be read as a calibration"),
        ("lens blank --out cell.yaml", "not a lens file"),
        ("lens blank", "in none of the 1 pictures"),
        ("lens mixed", "b.png: Picture 2 is 32x32"),
        ("lens nowhere", "neither a bag nor a folder"),
        ("lens cell.yaml", "Cannot read the bag"),
        ("lens blank --chessboard 9", "inner corners"),
        ("board cell.yaml", "must end in .pdf"),
        ("arm bags/arm1", "Give the name first"),
        ("practice blank", "exists already"),
    ],
)
def test_mistakes_are_named_and_cost_nothing(gangue, tmp_path, step, cause):
    (tmp_path / "cell.yaml").write_text("mine: 1\n")
    for name, side in (("blank/a.png", 64), ("mixed/a.png", 64), ("mixed/b.png", 32)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), np.zeros((side, side), np.uint8))
    assert cause in gangue("calibrate", *step.split())[0]
    assert (tmp_path / "cell.yaml").read_text() == "mine: 1\n"


def test_live_topics_until_ctrl_c(graph, cell, practice, tmp_path):
    bag, out = Bag(practice / "belt"), tmp_path / "calibration.yaml"
    publishers = {
        topic: graph.probe.create_publisher(MESSAGE_TYPES[kind], topic, 100)
        for topic, kind in bag.types.items()
    }
    options = "--board-mm", cell.board_mm, "--lens", practice / "truth.yaml", "--out", out
    running = graph.gangue("calibrate", "belt", *options)
    graph.until(lambda: all(each.get_subscription_count() for each in publishers.values()))
    for topic, _, data in bag.read(publishers):
        publishers[topic].publish(data)
        if "image" in topic:
            graph.spin(0.04)
    assert running.interrupt() == 0, running.log
    assert_true(load_calibration(out), cell)


def test_a_misspelt_live_topic_is_named(graph):
    graph.probe.create_publisher(Image, "/top/image", 1)
    running = graph.gangue("calibrate", "lens", "--image-topic", "/tpo/image")
    assert running.wait() == 1
    assert "Waiting for a camera on /tpo/image. Image topics that exist: /top/image" in running.log

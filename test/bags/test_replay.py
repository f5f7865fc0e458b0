import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gangue_bags.bag import Bag
from gangue_bags.saved_picks import SavedPick, compare_picks, load_picks, save_picks
from gangue_base.errors import UserError
from gangue_cli.main import app
from gangue_perception.datasets import load_dataset
from gangue_sim.cell import SimulatedCell
from gangue_sim.scenario import load_scenario
from support.bags import SIMULATED_CELL, START, jpeg, raw, simulated_inputs, write_bag


@pytest.fixture(scope="module")
def records():
    return list(simulated_inputs(seconds=9))


@pytest.fixture(scope="module")
def bag(records, tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("replay") / "bag", records)


@pytest.fixture(scope="module")
def first_run(bag):
    saved, results = bag.parent / "picks.json", bag.parent / "results"
    return replay(bag, "--save", saved, "--out", results), saved, results


def gangue(*arguments, status=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status
    return json.loads(result.stdout)


def replay(bag, *options, status=0):
    return gangue("replay", bag, "--params-file", SIMULATED_CELL, *options, status=status)


def test_the_picks_are_on_the_gangue(first_run):
    summary, saved, _ = first_run
    assert (summary["frames"], summary["problems"]) == (90, {})
    assert summary["picks"] == len(load_picks(saved)) >= 2
    truth = SimulatedCell(load_scenario("nominal"), seed=3)
    origin, centres = truth.travel, set()
    for seconds in range(10):
        truth.advance_to(seconds)
        centres |= {(lump.x, lump.y) for lump in truth.lumps_in_view() if lump.is_gangue}
    for pick in load_picks(saved):
        offsets = np.array(list(centres)) - (pick.surface_x - origin, pick.y)
        assert np.hypot(*offsets.T).min() < 0.025
        assert START < pick.grasp_time < START + 20


def test_the_same_bag_gives_the_same_picks(bag, first_run):
    again = replay(bag, "--expect", first_run[1], "--tolerance", 0)
    assert again == first_run[0] | {"gained": [], "lost": [], "moved": []}


def test_the_results_keep_from_real_arms_and_replay_from_their_detections(first_run):
    summary, saved, results = first_run
    names = Bag(results).types
    assert "/replay/arms/arm1/pick" in names
    assert all(name.startswith("/replay/") for name in names)
    again = replay(results, "--from-detections", "--expect", saved, "--tolerance", 0.001)
    assert again["detections"] == summary["detections"]


def test_a_changed_run_lists_its_differences_and_fails(first_run, tmp_path):
    first, _, *rest = load_picks(first_run[1])
    changed = [first.model_copy(update=shift) for shift in ({"y": first.y + 0.02}, {"y": 9.0})]
    save_picks([*changed, *rest], tmp_path / "other.json")
    found = replay(first_run[2], "--from-detections", "--expect", tmp_path / "other.json", status=3)
    assert [len(found[kind]) for kind in ("gained", "lost", "moved")] == [1, 1, 1]
    assert found["moved"][0]["distance"] == pytest.approx(0.02, abs=1e-3)


def test_without_a_calibration_it_detects_and_says_why_it_does_not_pick(records, tmp_path):
    summary = gangue("replay", write_bag(tmp_path / "bag", records[-12:]))
    assert summary["detections"] > summary["picks"] == 0
    assert "no_calibration" in summary["problems"]


def test_a_run_that_cannot_pick_leaves_saved_picks_alone(first_run, tmp_path):
    (saved := tmp_path / "picks.json").write_text("precious")
    with pytest.raises(UserError, match="could never pick"):
        gangue("replay", first_run[2], "--from-detections", "--save", saved)
    with pytest.raises(UserError, match="would overwrite"):
        replay(first_run[2], "--from-detections", "--save", saved, "--expect", saved)
    assert saved.read_text() == "precious"


def test_bad_frames_are_counted_and_dark_ones_show_nothing(tmp_path):
    noise = np.random.default_rng(0).integers(0, 16, (360, 640, 3), np.uint8)
    broken = jpeg(0.1, noise)
    broken.data = broken.data[:500]
    frames = [("/image/compressed", frame) for frame in (jpeg(0, noise), broken)]
    summary = gangue("replay", write_bag(tmp_path / "bag", frames))
    assert (summary["frames"], summary["detections"]) == (1, 0)
    assert summary["dropped"] == {"undecodable": 1}


def test_extracted_frames_are_distinct_and_form_a_data_set(bag, tmp_path):
    chosen = gangue("extract", bag, "--out", tmp_path, "--frames", 3)
    doubts = [frame["doubt"] for frame in chosen]
    assert doubts == sorted(doubts, reverse=True)
    files = sorted(tmp_path.glob("*.json"))
    assert np.diff([int(file.stem[-6:].replace("-", "")) for file in files]).min() >= 1999
    assert all(json.loads(file.read_text())["flags"] == {"model-labelled": True} for file in files)
    dataset = load_dataset(tmp_path)
    assert "model-labelled" in dataset.notes[0]
    assert len(dataset.split("train")) + len(dataset.split("val")) == 3

    files[0].write_text("corrected")
    gangue("extract", bag, "--out", tmp_path, "--frames", 3)
    assert files[0].read_text() == "corrected"


def test_a_belt_that_stands_still_gives_one_frame_to_label(tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    bag = write_bag(tmp_path / "bag", [("/image", raw(time, picture)) for time in range(20)])
    assert len(gangue("extract", bag, "--out", tmp_path / "frames")) == 1


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 2, "picks": []}'])
def test_a_file_that_is_not_saved_picks_is_refused(tmp_path, text):
    (tmp_path / "picks.json").write_text(text)
    with pytest.raises(UserError, match="does not hold saved picks"):
        load_picks(tmp_path / "picks.json")


@given(st.sets(st.integers(0, 30)), st.sets(st.integers(0, 30)))
def test_lumps_are_gained_and_lost_by_their_place(before, after):
    def picks(places, y):
        rest = {"y": y, "z": 0, "mass": 1, "arm": "a", "grasp_time": 0}
        return [SavedPick(surface_x=place / 16, **rest) for place in places]

    gained, lost, moved = compare_picks(picks(before, 0), picks(after, 0.02), tolerance=0.01)
    assert {16 * pick.surface_x for pick in gained} == after - before
    assert {16 * pick.surface_x for pick in lost} == before - after
    assert {16 * pick.surface_x for pick, _ in moved} == before & after

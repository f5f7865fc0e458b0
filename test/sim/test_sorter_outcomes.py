"""The sorter against the simulated cell, judged by what happens to the lumps."""

import json
import pickle
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from gangue_cli.commands.simulate import app
from gangue_sim.offline import OfflineRun
from gangue_sim.scenario import changed, load_scenario

SECONDS = 32


def start(name="nominal", seed=11, **changes):
    """Under a camera at 10 Hz, which is both harder and quicker."""
    return OfflineRun(changed(load_scenario(name), {"camera": {"rate": 10}, **changes}), seed)


def outcome(name="nominal", seconds=SECONDS, **changes):
    run = start(name, **changes)
    run.run(seconds)
    return run.summary()


def cycle(*phases, **belt):
    return {"cycle": [{"seconds": s, "speed_factor": factor} for s, factor in phases], **belt}


def outage(kind):
    return {"arm1": {"outages": [{"kind": kind, "start": 15, "seconds": 12}]}}


def assert_safe(summary):
    faults = ("wrong_picks", "double_picks", "late_picks", "coal_picked")
    assert {fault: summary[fault] for fault in faults} == dict.fromkeys(faults, 0)


HARDSHIPS = {
    "none": {},
    "fast belt": {"belt": {"speed": 1.5}},
    "short stops": {"belt": cycle((5, 1), (1, 0))},
    "sudden stops": {"belt": cycle((7, 1), (2, 0), acceleration=5)},
    "reversal": {"belt": cycle((14, 1), (1, -1))},
    "wrap": {"encoder": {"wrap": 6.283185307}},
    "reset": {"encoder": {"resets": [20]}},
    "no encoder": {"sorter": {"encoder": {"source": "configured_speed"}}},
    "split boxes": {"detections": {"split": 0.15}},
    "merged boxes": {"detections": {"merged": 0.3}},
    "stacked lumps": {"lumps": {"stacked_share": 0.1}},
    "many missed boxes": {"detections": {"missed": 0.4}},
    "faulty arm": {"arms": outage("fault")},
    "mute arm": {"arms": outage("mute")},
    "dead arm": {"arms": outage("dead")},
    "no feedback": {"arms": {"arm1": {"feedback": False}}},
}


@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_the_sorter_removes_the_gangue_and_makes_no_bad_pick(hardship):
    summary = outcome(**HARDSHIPS[hardship])
    assert_safe(summary)
    assert summary["picks"] >= 10 and summary["pick_error_mm_p95"] < 15
    hampered = hardship in (
        "faulty arm",
        "mute arm",
        "dead arm",
        "reset",
        "fast belt",
        "stacked lumps",
    )
    assert summary["gangue_mass_missed"] < (0.3 if hampered else 0.1)
    findings = {"reset": ["encoder_jump"], "sudden stops": ["encoder_lurch"]}
    assert list(summary["sorter"]["findings"]) == findings.get(hardship, [])


@pytest.mark.parametrize("slip", [-0.05, -0.02, 0.02, 0.05, 0.3])
@pytest.mark.parametrize("since", [0, 12])
def test_slip_or_a_wrong_scale_is_named_before_an_arm_goes_astray(slip, since):
    summary = outcome(seconds=since + 12, encoder={"slip": slip, "slip_start": since})
    assert summary["wrong_picks"] == 0
    assert summary["sorter"]["findings"].keys() & {"belt_scale", "belt_motion"}


@pytest.mark.parametrize(("speed", "words"), [(0.4, "move at 0.60 m/s"), (0.63, "% less")])
def test_a_wrong_configured_speed_is_named(speed, words):
    told = {"encoder": {"source": "configured_speed", "configured_speed": speed}}
    summary = outcome(seconds=10, sorter=told)
    assert summary["picks"] == 0 and words in " ".join(summary["sorter"]["findings"].values())


def test_lookahead_misses_less_than_every_baseline():
    missed = {
        policy: outcome("overload", sorter={"planning": {"policy": policy}})["gangue_mass_missed"]
        for policy in ("lookahead", "fifo", "heaviest")
    }
    assert missed["lookahead"] < missed["heaviest"] < missed["fifo"]


def test_the_same_seed_gives_the_same_run():
    assert outcome(seconds=12) == outcome(seconds=12) != outcome(seconds=12, seed=12)


def test_the_sorters_memory_stays_flat():
    run, sizes = start("fast-belt"), []
    run.run(40)
    for _ in range(40):
        run.run(2)
        sizes.append(len(pickle.dumps(run.sorter)))
    assert np.mean(sizes[20:]) < 1.15 * np.mean(sizes[:20])


def test_simulate_prints_the_score_and_writes_a_ledger(tmp_path):
    ledger = str(tmp_path / "run.sqlite")
    summary = command("simulate", "--seconds", "14", "--policy", "fifo", "--ledger", ledger)
    assert summary["policy"] == "fifo" and summary["picks"] > 0 == summary["double_picks"]
    with closing(sqlite3.connect(ledger)) as connection:
        (count,) = connection.execute("SELECT count(*) FROM lumps").fetchone()
    assert count == sum(each["count"] for each in summary["sorter"]["outcomes"]) > 0


def test_a_sweep_finds_how_many_arms_are_needed(tmp_path):
    options = ["--speed", "1.5", "--max-arms", "3", "--seconds", "22", "--target", "0.9"]
    result = command("sweep", "--scenario", "fast-belt", *options, "--plot", tmp_path / "a.png")
    missed = [run["gangue_mass_missed"] for run in result["runs"]]
    assert missed[0] > 0.1 > missed[2]
    assert result["arms_needed"] == [{"speed": 1.5, "arms": 2 if missed[1] <= 0.1 else 3}]
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)

import csv
import json
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from typer.testing import CliRunner

from gangue_base.errors import UserError
from gangue_cli.commands.report import app
from gangue_sorting.ledger_file import default_path
from gangue_sorting.report import period as periods
from gangue_sorting.report.totals import read_report
from support.ledgers import ended, write_ledger


@pytest.fixture(autouse=True)
def central_european_time(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


def report(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def ledger(tmp_path):
    six = at("2026-03-01 06:00")
    lumps = [
        ended(six - 7200, mass=500, arm="arm1", arm_seconds=9),
        ended(six, mass=10, arm="arm1", arm_seconds=2),
        ended(six + 10, "no_feedback", mass=5, arm="arm2", arm_seconds=4),
        ended(six + 20, "pick_failed", mass=2, arm="arm1", arm_seconds=1),
        ended(six + 30, "arms_busy", mass=3),
        ended(six + 40, "coal", mass=30),
        ended(six + 50, "unknown_class", mass=1),
        ended(at("2026-03-01 14:00"), "blocked", mass=700),
    ]
    return write_ledger(tmp_path / "矸石 #1?.db", lumps, arms=["arm1", "arm2", "idle"]).path


def test_a_shift_adds_up(ledger):
    result = json.loads(report(ledger, "--shift", "6-14", "--date", "2026-03-01", "--json"))
    assert (result["start"], result["end"]) == (
        "2026-03-01 06:00:00+01:00",
        "2026-03-01 14:00:00+01:00",
    )
    kilograms = {name: round(total["tonnes"] * 1000) for name, total in result["totals"].items()}
    assert kilograms == {
        **{"seen": 51, "coal": 30, "undecided": 1},
        **{"gangue": 20, "removed": 10, "unconfirmed": 5, "missed": 5},
    }
    assert list(result["misses"]) == ["arms_busy", "pick_failed"]
    assert result["running_seconds"] == 50
    loads = {name: (arm["lumps"], arm["load"]) for name, arm in result["arms"].items()}
    assert loads == {"arm1": (1, 0.06), "arm2": (1, 0.08), "idle": (0, 0)}


def test_the_terminal_shows_tonnes_reasons_and_loads(ledger):
    lines = [" ".join(line.split()) for line in report(ledger, "--date", "2026-03-01").split("\n")]
    assert "Gangue removed 2 0.510 41.8%" in lines
    assert "blocked 1 0.700 57.4%" in lines
    assert "arm2 1 0.005 8.0%" in lines


@pytest.mark.parametrize("hours", [0.01, 3, 50, 2000])
def test_intervals_hold_every_lump_once_across_a_change_of_the_clocks(tmp_path, hours):
    change = at("2026-10-25 01:00+00:00")
    lumps = [ended(change + hours * 36 * n) for n in range(-50, 50)]
    result = read_report(write_ledger(tmp_path / "l", lumps).path, periods.Period())
    assert sum(interval.totals["seen"].lumps for interval in result.intervals) == 100
    assert len(result.intervals) <= 101


def test_an_empty_period_says_so_in_every_form(ledger, tmp_path):
    page, sheet = tmp_path / "r.html", tmp_path / "r.csv"
    assert "no lumps" in report(ledger, "--until", "2020-01-01", "--html", page, "--csv", sheet)
    assert "no lumps" in page.read_text(encoding="utf-8")
    assert "total,seen,,2020-01-01 00:00:00+01:00,0," in sheet.read_text(encoding="utf-8")


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<script>alert(1)</script>", "[red]$x^$", '左臂, "1"']
    lumps = [ended(1e9 + n, arm=name) for n, name in enumerate(names)]
    page, sheet = tmp_path / "r.html", tmp_path / "r.csv"
    printed = report(write_ledger(tmp_path / "l", lumps).path, "--html", page, "--csv", sheet)
    assert all(name in printed for name in names)
    html = page.read_text(encoding="utf-8")
    assert "<script" not in html and "&lt;script&gt;" in html and "左臂" in html
    assert "data:image/svg+xml" in html and "://" not in html
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        arms = {row["name"] for row in csv.DictReader(stream) if row["section"] == "arm"}
    assert arms == {"'" + name for name in names[:3]} | {names[3]}


def test_finds_a_namespaces_ledger_and_lists_the_others():
    write_ledger(default_path("/sim"), [ended(1e9)])
    assert json.loads(report("--namespace", "sim", "--json"))["totals"]["seen"]["lumps"] == 1
    with pytest.raises(UserError, match=r"These exist: .*sim/ledger\.sqlite"):
        report()


def test_never_writes_over_the_ledger(ledger):
    with pytest.raises(UserError, match="different files"):
        report(ledger, "--csv", ledger)


def test_refuses_foreign_newer_and_damaged_files(ledger, tmp_path):
    other = tmp_path / "other"
    other.write_text("time,mass\n")
    with pytest.raises(UserError, match="not a gangue ledger"):
        report(other)
    other.write_bytes(ledger.read_bytes()[:5000])
    with pytest.raises(UserError, match="Cannot read the ledger"):
        report(other)
    with closing(sqlite3.connect(ledger)) as connection:
        connection.execute("PRAGMA user_version = 7")
    with pytest.raises(UserError, match="schema version 7"):
        report(ledger)


@pytest.mark.parametrize(
    ("hours", "now", "start", "end"),
    [
        ("06:00-14:00", "2026-03-02 09:00", "2026-03-02 06:00", "2026-03-02 14:00"),
        ("14:30 - 22:30", "2026-03-02 09:00", "2026-03-01 14:30", "2026-03-01 22:30"),
        ("16-24", "2026-03-02 17:00", "2026-03-02 16:00", "2026-03-03 00:00"),
        ("22-6", "2026-03-29 09:00", "2026-03-28 22:00+01:00", "2026-03-29 06:00+02:00"),
    ],
)
def test_the_latest_shift(hours, now, start, end):
    assert periods.shift(hours, None, at(now)) == (at(start), at(end))


def test_the_last_hours():
    assert periods.last("1.5 h", 10_000) == (4600, 10_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "01/02/2026"], "Write it as"),
        (["--since", "2026-10-25 02:30"], "clocks change"),
        (["--since", "2026-03-02", "--until", "2026-03-01"], "must be later"),
        (["--last", "3m"], "30min"),
        (["--shift", "early"], "06:00-14:00"),
        (["--date", "1.3.2026"], "year-month-day"),
        (["--shift", "6-14", "--last", "8h"], "in one way"),
    ],
)
def test_an_unclear_period_is_refused(ledger, arguments, message):
    with pytest.raises(UserError, match=message):
        report(ledger, *arguments)

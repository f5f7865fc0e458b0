import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from gangue_sorting import ledger as ledger_module
from gangue_sorting.ledger import DAY, Ledger, LedgerSettings
from support.ledgers import ended, write_ledger

CHILD_PRELUDE = f"""
import sys, time
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
from gangue_sorting.ledger import Ledger, LedgerSettings
from support.ledgers import ended
ledger = Ledger(LedgerSettings(path=sys.argv[1]), "", "child")
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shift 矸石 #1?" / "ledger.sqlite"


@pytest.fixture(autouse=True)
def quick_writes(monkeypatch):
    monkeypatch.setattr(ledger_module, "WRITE_INTERVAL", 0.01)


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql).fetchall()


def times(path):
    return [time for (time,) in query(path, "SELECT time FROM lumps")]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_holds_each_lumps_outcome_and_reason_across_restarts(path):
    write_ledger(path, [ended(10.0, arm="arm1", arm_seconds=1.5)])
    assert write_ledger(path, [ended(11.0, "blocked", mass=7.0)], run_id="next").problem == ""
    assert query(
        path, "SELECT time, class, outcome, reason, arm, arm_seconds, mass FROM lumps"
    ) == [
        (10.0, "gangue", "removed", "picked", "arm1", 1.5, 2.0),
        (11.0, "gangue", "missed", "blocked", "", 0.0, 7.0),
    ]
    assert list(path.parent.iterdir()) == [path]


def test_each_namespace_has_its_own_default_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for namespace in ("/", "/sim", "/plant/belt2"):
        Ledger(LedgerSettings(), namespace, "run").close()
    folders = {str(file.parent.relative_to(tmp_path)) for file in tmp_path.rglob("*.sqlite")}
    assert folders == {"gangue", "gangue/sim", "gangue/plant/belt2"}


def test_a_disabled_ledger_writes_nothing(path):
    assert write_ledger(path, [ended(1.0)], enabled=False).problem == ""
    assert not path.parent.exists()


def test_kill_9_loses_at_most_the_last_second(path):
    script = """
while True:
    now = time.time()
    ledger.record([ended(now)])
    print(now, flush=True)
    time.sleep(0.01)
"""
    command = [sys.executable, "-c", CHILD_PRELUDE + script, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        recorded = [float(child.stdout.readline()) for _ in range(240)]
        child.kill()
        recorded += map(float, child.stdout)
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    kept = times(path)
    assert kept == recorded[: len(kept)]
    assert recorded[-1] - kept[-1] <= 1.0


def test_a_full_disk_is_named_and_nothing_is_lost_once_there_is_room(path):
    script = """
import resource
from gangue_sorting import ledger as module
module.WRITE_INTERVAL = 0.01
_, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (65536, hard))
ledger.record([ended(float(n)) for n in range(3000)])
while not ledger.problem:
    time.sleep(0.01)
print(ledger.problem)
ledger.record([ended(3000.0)])
resource.setrlimit(resource.RLIMIT_FSIZE, (hard, hard))
while ledger.problem:
    time.sleep(0.01)
ledger.close()
"""
    command = [sys.executable, "-c", CHILD_PRELUDE + script, str(path)]
    problem = subprocess.check_output(command, text=True, timeout=60)
    assert str(path) in problem and "disk space" in problem and "3000 waiting" in problem
    assert times(path) == list(range(3001))


def test_an_unusable_path_is_named_and_the_queue_is_bounded(path, monkeypatch):
    monkeypatch.setattr(ledger_module, "QUEUE_LIMIT", 3)
    path.parent.write_text("a file where the folder should be")
    with closing(Ledger(LedgerSettings(path=str(path)), "", "run")) as ledger:
        ledger.record([ended(float(n)) for n in range(5)])
        wait_for(lambda: "Cannot write" in ledger.problem)
        assert "3 waiting, 2 lost" in ledger.problem
        path.parent.unlink()
        wait_for(lambda: not ledger.problem)
    assert times(path) == [0, 1, 2]


def test_recording_goes_on_while_another_program_locks_the_file(path):
    write_ledger(path, [])
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with closing(Ledger(LedgerSettings(path=str(path)), "", "run")) as ledger:
            ledger.record([ended(1.0)])
            wait_for(lambda: "locked" in ledger.problem)
            other.rollback()
    assert times(path) == [1.0]


def test_a_deleted_ledger_is_begun_again(path):
    with closing(Ledger(LedgerSettings(path=str(path)), "", "run")) as ledger:
        ledger.record([ended(0.0)])
        wait_for(lambda: path.with_name("ledger.sqlite-wal").exists() and times(path))
        path.unlink()
        wait_for(path.exists)
        ledger.record([ended(1.0)])
    assert times(path) == [1.0]


@pytest.mark.parametrize("kind", ["text", "one byte", "noise", "database", "newer"])
def test_other_files_are_left_alone(tmp_path, kind):
    path = tmp_path / "precious"
    if kind == "database":
        query(path, "CREATE TABLE wages (amount)")
    elif kind == "newer":
        write_ledger(path, [])
        query(path, "PRAGMA user_version = 2")
    else:
        path.write_bytes({"text": b"notes\n", "one byte": b"x", "noise": os.urandom(9000)}[kind])
    before = path.read_bytes()
    problem = write_ledger(path, [ended(1.0)]).problem
    assert ("schema version 2" if kind == "newer" else "not a gangue ledger") in problem
    assert path.read_bytes() == before


def test_retention_keeps_the_newest_days(path):
    write_ledger(path, [ended(day * DAY + 5.0) for day in range(10)], retention_days=3)
    assert [time // DAY for time in times(path)] == [6, 7, 8, 9]
    assert query(path, "SELECT count(*) FROM spells") == [(4,)]


def test_a_clock_set_years_ahead_does_not_empty_the_ledger(path):
    write_ledger(path, [ended(day * DAY) for day in (1, 2, 3)], retention_days=3)
    write_ledger(path, [ended(9000.0 * DAY)], retention_days=3)
    assert len(times(path)) == 4

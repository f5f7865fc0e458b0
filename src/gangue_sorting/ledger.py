"""Records how each lump ended. A thread does the writing, so the disk never delays a pick."""

import json
import sqlite3
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gangue_base.errors import UserError
from gangue_base.settings import Settings, setting
from gangue_sorting.ledger_file import default_path, open_for_writing
from gangue_sorting.values import LumpOutcome

WRITE_INTERVAL = 0.5
CLOSE_TIMEOUT = 5.0
QUEUE_LIMIT = 100_000
BATCH_LIMIT = 5000
# A longer time without a lump ends a spell, and does not count as running time.
SPELL_GAP = 60.0
DAY = 86400


class LedgerSettings(Settings):
    """The record of how each lump ended."""

    enabled: bool = setting(True, "Keep a ledger.")
    path: str = setting(
        "", "The SQLite file. If empty, ~/.local/state/gangue/<namespace>/ledger.sqlite."
    )
    retention_days: int = setting(
        90,
        "The days of lumps that are kept, besides today. Days without any do not count.",
        unit="d",
        within=(1, 3660),
    )


class Ledger:
    """Nothing that goes wrong with the file is raised: it shows in `problem` until it is cured."""

    def __init__(
        self, settings: LedgerSettings, namespace: str, run_id: str, arms: Iterable[str] = ()
    ) -> None:
        self.path = Path(settings.path).expanduser() if settings.path else default_path(namespace)
        self.lost = 0  # lumps that the queue had no room for
        self._settings, self._run_id, self._arms = settings, run_id, json.dumps(list(arms))
        self._queue: deque[LumpOutcome] = deque()
        self._failure = ""
        self._connection: sqlite3.Connection | None = None
        self._spell: tuple[float, float] | None = None
        self._pruned_day: float | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="ledger", daemon=True)
        if settings.enabled:
            self._thread.start()

    def record(self, outcomes: Sequence[LumpOutcome]) -> None:
        if self._settings.enabled:
            room = QUEUE_LIMIT - len(self._queue)
            self._queue.extend(outcomes[:room])
            self.lost += max(len(outcomes) - room, 0)

    @property
    def problem(self) -> str:
        """The cause and the cure, for a diagnostic. Empty while all is well."""
        cause = self._failure
        if not cause and len(self._queue) >= QUEUE_LIMIT:
            cause = f"Writing to {self.path} has stalled. Check the disk."
        return cause and f"{cause} Unwritten lumps: {len(self._queue)} waiting, {self.lost} lost."

    def close(self) -> None:
        """Writes what is waiting, unless the disk fails or hangs."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(CLOSE_TIMEOUT)

    def _work(self) -> None:
        self._write()
        while not self._closing.wait(WRITE_INTERVAL):
            self._write()
        self._write()
        if self._connection:
            # Without its log the ledger is one file, which can be read from a read-only folder.
            with suppress(sqlite3.Error):
                self._connection.execute("PRAGMA journal_mode = DELETE")
        self._disconnect()

    def _write(self) -> None:
        try:
            if not self.path.exists():
                self._disconnect()  # someone took the file away
            self._connection = self._connection or open_for_writing(self.path)
            while self._queue:
                self._insert(self._connection)
            self._prune(self._connection)
        except UserError as error:
            self._failure = str(error)
        except (sqlite3.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            self._failure = (
                f"Cannot write the ledger {self.path}: {cause}. Free some disk space, check the "
                "folder's permissions, or give another path."
            )
            self._disconnect()
        else:
            self._failure = ""

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _insert(self, connection: sqlite3.Connection) -> None:
        """Lumps leave the queue only once they are on the disk."""
        batch = [self._queue[index] for index in range(min(len(self._queue), BATCH_LIMIT))]
        first, last = self._spell or (batch[0].time, batch[0].time)
        spells = {}
        for lump in batch:
            if not first <= lump.time <= last + SPELL_GAP:
                first = last = lump.time
            spells[first] = last = max(last, lump.time)
        with connection:
            connection.executemany(
                "INSERT OR IGNORE INTO lumps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                map(_row, batch),
            )
            connection.executemany(
                "INSERT OR REPLACE INTO spells VALUES (?, ?, ?, ?)",
                [(self._run_id, *spell, self._arms) for spell in spells.items()],
            )
        self._spell = first, last
        for _ in batch:
            self._queue.popleft()

    def _prune(self, connection: sqlite3.Connection) -> None:
        """Counts days that hold lumps, so that a clock set years ahead cannot empty the ledger."""
        if self._spell is None or self._spell[1] // DAY == self._pruned_day:
            return
        today = self._spell[1] // DAY
        cutoff = today * DAY
        for _ in range(self._settings.retention_days):
            query = "SELECT max(time) FROM lumps WHERE time < ?"
            (newest,) = connection.execute(query, [cutoff]).fetchone()
            if newest is None:
                break
            cutoff = newest // DAY * DAY
        with connection:
            # A batch at a time, so that new lumps never wait long.
            deleted = connection.execute(
                "DELETE FROM lumps WHERE (time, id) IN "
                "(SELECT time, id FROM lumps WHERE time < ? ORDER BY time LIMIT ?)",
                [cutoff, BATCH_LIMIT],
            ).rowcount
            connection.execute("DELETE FROM spells WHERE last_time < ?", [cutoff])
        if deleted < BATCH_LIMIT:
            self._pruned_day = today


def _row(lump: LumpOutcome) -> tuple[float | str, ...]:
    words = (lump.id, lump.class_name, str(lump.outcome), str(lump.reason), lump.arm)
    figures = (lump.arm_seconds, lump.mass, lump.confidence, *lump.size)
    return (float(lump.time), *words, *map(float, figures))

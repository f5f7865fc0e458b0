"""Adds up a ledger's lumps over a period."""

import itertools
import json
import math
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from gangue_base.errors import UserError
from gangue_sorting.ledger_file import open_for_reading
from gangue_sorting.report.period import Period, local
from gangue_sorting.values import COAL, GANGUE, Outcome

MAX_INTERVALS = 100
INTERVAL_MINUTES = (1, 5, 15, 60, 360, 1440, 7 * 1440, 28 * 1440, 364 * 1440)
GANGUE_OUTCOMES = (Outcome.REMOVED, Outcome.UNCONFIRMED, Outcome.MISSED)


@dataclass
class Amount:
    lumps: int = 0
    tonnes: float = 0.0


@dataclass
class ArmWork(Amount):
    """The lumps that the arm took, confirmed or not."""

    seconds: float = 0.0
    load: float | None = None  # its share of the running time


@dataclass
class Interval:
    start: str
    end: str
    totals: dict[str, Amount]


def _no_totals() -> dict[str, Amount]:
    return {str(name): Amount() for name in ("seen", COAL, "undecided", GANGUE, *GANGUE_OUTCOMES)}


@dataclass
class Report:
    """Times are local, in ISO 8601 with their offset. Masses are estimated from sizes.

    In the totals, seen = coal + undecided + gangue, and gangue = removed + unconfirmed + missed.
    """

    ledger: str
    start: str | None = None
    end: str | None = None
    running_seconds: float = 0.0
    totals: dict[str, Amount] = field(default_factory=_no_totals)
    misses: dict[str, Amount] = field(default_factory=dict)
    arms: dict[str, ArmWork] = field(default_factory=dict)
    intervals: list[Interval] = field(default_factory=list)


def read_report(path: Path, period: Period) -> Report:
    try:
        with closing(open_for_reading(path)) as connection:
            connection.execute("BEGIN")  # one view of a ledger that is still being written
            return _add_up(connection, Report(str(path)), period)
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot read the ledger {path}: {error}. Check its permissions, or use a backup."
        ) from error


def _add_up(connection: sqlite3.Connection, report: Report, period: Period) -> Report:
    within = "FROM lumps WHERE time >= ? AND time < ?"
    first, last = (
        connection.execute(f"SELECT {bound}(time) {within}", period).fetchone()[0]
        for bound in ("min", "max")
    )
    report.start = _iso(period.start if math.isfinite(period.start) else first)
    report.end = _iso(period.end if math.isfinite(period.end) else last)
    if first is None:
        return report

    misses: dict[str, Amount] = defaultdict(Amount)
    arms: dict[str, ArmWork] = defaultdict(ArmWork)
    groups = "class, outcome, reason, arm"
    sums = "count(*), total(mass) / 1000, total(arm_seconds)"
    for low, high in itertools.pairwise(_interval_edges(first, last)):
        span = max(low, period.start), min(high, period.end)
        interval = Interval(_iso(span[0]) or "", _iso(span[1]) or "", _no_totals())
        report.intervals.append(interval)
        rows = connection.execute(f"SELECT {groups}, {sums} {within} GROUP BY {groups}", span)
        for class_name, outcome, reason, arm, lumps, tonnes, seconds in rows:
            headings = ["seen", *_headings(class_name, outcome)]
            amounts = [totals[h] for totals in (report.totals, interval.totals) for h in headings]
            if outcome == Outcome.MISSED:
                amounts.append(misses[reason])
            if arm:
                arms[arm].seconds += seconds
                if outcome in (Outcome.REMOVED, Outcome.UNCONFIRMED):
                    amounts.append(arms[arm])
            for amount in amounts:
                amount.lumps += lumps
                amount.tonnes += tonnes

    spells = "SELECT * FROM spells WHERE last_time >= ? AND first_time < ?"
    for _, low, high, names in connection.execute(spells, period):
        report.running_seconds += min(high, period.end) - max(low, period.start)
        arms.update({name: arms[name] for name in json.loads(names)})  # idle arms are listed too
    for work in arms.values():
        work.load = (
            min(work.seconds / report.running_seconds, 1) if report.running_seconds else None
        )
    report.misses = dict(sorted(misses.items(), key=lambda item: -item[1].tonnes))
    report.arms = dict(sorted(arms.items()))
    return report


def _headings(class_name: str, outcome: str) -> list[str]:
    if outcome in GANGUE_OUTCOMES:
        return [GANGUE, outcome]
    return [COAL if class_name == COAL else "undecided"]


def _interval_edges(first: float, last: float) -> list[float]:
    """Round local times, from at or before `first` to after `last`."""
    fitting = (m for m in INTERVAL_MINUTES if last - first < MAX_INTERVALS * m * 60)
    step = timedelta(minutes=next(fitting, INTERVAL_MINUTES[-1]))
    edge = datetime.fromtimestamp(first).replace(hour=0, minute=0, second=0, microsecond=0)
    if not step.days:
        edge = edge.astimezone()  # hours keep their length when the clocks change, and days do not
    while (edge + step).timestamp() <= first:
        edge += step
    edges = [edge.timestamp()]
    while edges[-1] <= last:
        edge += step
        edges.append(edge.timestamp())
    return edges


def _iso(seconds: float | None) -> str | None:
    return None if seconds is None else local(seconds).isoformat(" ", "seconds")

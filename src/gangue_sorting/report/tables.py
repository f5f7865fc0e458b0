"""A report as tables: for the terminal, the page and spreadsheets."""

import csv
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table

from gangue_base.files import replacing
from gangue_sorting.report.totals import Amount, Report

_TOTAL_TITLES = {
    "seen": "All lumps",
    "coal": "Coal",
    "undecided": "Undecided, left on the belt",
    "gangue": "Gangue",
    "removed": "Gangue removed",
    "unconfirmed": "Gangue picked, unconfirmed",
    "missed": "Gangue missed",
}


class TextTable(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]


def preamble(report: Report) -> list[str]:
    period = f"{report.start or 'the start'} to {report.end or 'the end'}, local time"
    if not report.totals["seen"].lumps:
        return [f"{report.ledger} holds no lumps from {period}."]
    return [
        f"{report.ledger}, from {period}.",
        f"Lumps came for {timedelta(seconds=round(report.running_seconds))}. "
        "Masses are estimated from the lumps' sizes.",
    ]


def text_tables(report: Report) -> dict[str, TextTable]:
    def row(title: str, amount: Amount, share: float | None) -> tuple[str, ...]:
        percent = "" if share is None else f"{share:.1%}"
        return title, f"{amount.lumps:,}", f"{amount.tonnes:,.3f}", percent

    def of_gangue(amount: Amount) -> float | None:
        whole = report.totals["gangue"].tonnes
        return amount.tonnes / whole if whole else None

    totals = [
        row(
            title,
            report.totals[name],
            of_gangue(report.totals[name]) if "Gangue" in title else None,
        )
        for name, title in _TOTAL_TITLES.items()
    ]
    misses = [row(reason, amount, of_gangue(amount)) for reason, amount in report.misses.items()]
    arms = [row(name, work, work.load) for name, work in report.arms.items()]
    tables = {
        "totals": TextTable(("Seen", "Lumps", "Tonnes", "Of gangue"), totals),
        "misses": TextTable(("Missed, by reason", "Lumps", "Tonnes", "Of gangue"), misses),
        "arms": TextTable(("Arm", "Lumps", "Tonnes", "Load"), arms),
    }
    return {name: table for name, table in tables.items() if table.rows and report.intervals}


def print_report(report: Report, console: Console) -> None:
    console.print("\n".join(preamble(report)))
    for (title, *figures), rows in text_tables(report).values():
        columns = (Column(figure, justify="right", min_width=9) for figure in figures)
        table = Table(Column(title, min_width=28, overflow="fold"), *columns, box=None)
        for row in rows:
            table.add_row(*row)
        console.print("", table, sep="\n")


def write_csv(report: Report, path: Path) -> None:
    """One table with a row for each figure, ready for a pivot."""
    whole = report.start, report.end
    sections = [
        ("total", whole, report.totals),
        ("miss", whole, report.misses),
        ("arm", whole, report.arms),
        *(("interval", (each.start, each.end), each.totals) for each in report.intervals),
    ]
    # The byte order mark makes Excel read UTF-8.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["section", "name", "start", "end", "lumps", "tonnes", "load"])
        for section, span, amounts in sections:
            for name, amount in amounts.items():  # type: ignore[attr-defined]
                load = getattr(amount, "load", None)
                figures = (
                    amount.lumps,
                    f"{amount.tonnes:.6f}",
                    "" if load is None else f"{load:.4f}",
                )
                writer.writerow([section, _as_text(name), *span, *figures])


def _as_text(name: str) -> str:
    """Spreadsheets take what starts with a sign or a digit for a formula or a number."""
    return name if name[:1].isalpha() else f"'{name}"

"""The results of simulated runs, for people at a terminal."""

from typing import Any

from rich.console import Console
from rich.table import Column, Table


def print_summary(summary: dict[str, Any], console: Console) -> None:
    console.print(
        "Simulated {seconds:g} s of {scenario} at {load:.0%} of the arms' capacity: policy "
        "{policy}, seed {seed}, {detections} detections.".format(**summary)
    )
    lumps, error = summary["lumps"], summary["pick_error_mm_p95"]
    removal = _table("Gangue", "Lumps", "kg", "Removed, by count", "Removed, by mass")
    for title, heap, prefix in (("pickable", "pickable", ""), ("all", "gangue", "all_")):
        missed = (summary[f"{prefix}gangue_{measure}_missed"] for measure in ("count", "mass"))
        removal.add_row(title, *_heap(lumps[heap]), *map(_removed, missed))

    picks = _table("Picks", str(summary["picks"]))
    picks.add_row("on coal", str(summary["coal_picked"]))
    for kind in ("failed", "late", "double", "wrong"):
        picks.add_row(kind, str(summary[f"{kind}_picks"]))
    picks.add_row("error, 95th percentile", "-" if error is None else f"{error:g} mm")
    for name, load in summary["arm_load"].items():
        picks.add_row(f"load on {name}", f"{load:.0%}")

    misses = _table("Pickable gangue missed, by true cause", "Lumps", "kg")
    for cause, heap in summary["misses"].items():
        misses.add_row(cause, *_heap(heap))

    beliefs = _table("The sorter's own account", "Lumps", "kg")
    for each in summary["sorter"]["outcomes"]:
        beliefs.add_row("{class} {outcome}: {reason}".format(**each), *_heap(each))

    for table in (removal, picks, misses, beliefs):
        if table.rows:
            console.print("", table, sep="\n")
    for message in summary["sorter"]["findings"].values():
        console.print(f"\nThe sorter reported: {message}")


def print_sweep(result: dict[str, Any], console: Console) -> None:
    counts = sorted({run["arms"] for run in result["runs"]})
    console.print("Pickable gangue mass removed, simulated:")
    headings = [f"{count} arm{'s' * (count > 1)}" for count in counts]
    table = _table("Belt", *headings, f"Arms for {result['target']:.1%}")
    for need in result["arms_needed"]:
        runs = [run for run in result["runs"] if run["speed"] == need["speed"]]
        table.add_row(
            f"{need['speed']:g} m/s",
            *(_removed(run["gangue_mass_missed"]) for run in runs),
            str(need["arms"] or "not reached"),
        )
    console.print(table)


def _table(title: str, *figures: str) -> Table:
    return Table(title, *(Column(figure, justify="right") for figure in figures), box=None)


def _heap(heap: dict[str, Any]) -> tuple[str, str]:
    return str(heap["count"]), f"{heap['kg']:.1f}"


def _removed(missed: float | None) -> str:
    return "-" if missed is None else f"{1 - missed:.1%}"

from pathlib import Path
from typing import Annotated, Any

import typer

from gangue_cli import model_options as options
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer(name="dataset", help="Work with labelled images.", no_args_is_help=True)

MAX_LISTED = 20


@app.command()
def check(
    data: Annotated[Path, typer.Argument(help=options.DATA_HELP)],
    rename: options.Rename = None,
    as_json: JsonOption = False,
) -> None:
    """Report counts, box sizes, broken files, and near-copies across splits."""
    from gangue_perception.datasets import load_dataset, parse_renames
    from gangue_perception.datasets.checking import check_dataset

    dataset = load_dataset(data, parse_renames(rename), strict=False)
    with options.progress("Reading", len(dataset.samples)) as step:
        report = check_dataset(dataset, step)
    if as_json:
        print_json(report)
    else:
        _print(report)
    _list("error", report["problems"], stderr=True)
    if report["problems"]:
        raise typer.Exit(1)


def _print(report: dict[str, Any]) -> None:
    from rich.table import Table

    columns = {**report["splits"], "all": report}
    table = Table("", box=None, pad_edge=False)
    for heading in (*columns, "short side, px", "long side, px"):
        table.add_column(heading, justify="right")
    for key in ("images", "background"):
        table.add_row(key, *(str(column[key]) for column in columns.values()))
    for name in report["boxes"]:
        sides = report["box_sides_px"].get(name, {}).values()
        spans = (f"{median:.0f} ({low:.0f} to {high:.0f})" for low, median, high in sides)
        table.add_row(name, *(str(column["boxes"][name]) for column in columns.values()), *spans)
    sizes = list(report["image_sizes"])
    others = f" and {len(sizes) - 3} other sizes" if len(sizes) > 3 else ""
    output = console()
    output.print(
        f"{report['format']}, {report['channels']} channels, {', '.join(sizes[:3])}{others}"
    )
    output.print(table)
    if report["split_by_order"]:
        output.print("There was no validation split, so the last fifth of the recording is used.")
    _list("note", report["notes"])
    _list("near-copy", [" and ".join(pair.values()) for pair in report["near_copies"]])
    if report["near_copies"]:
        output.print("Near-copies across splits flatter the scores. Keep each pair on one side.")
    elif not report["problems"]:
        output.print("No broken files, and no near-copies across splits.")


def _list(kind: str, lines: list[str], stderr: bool = False) -> None:
    output = console(stderr=stderr)
    for line in lines[:MAX_LISTED]:
        output.print(f"{kind}: {line}")
    if len(lines) > MAX_LISTED:
        output.print(f"{kind}: and {len(lines) - MAX_LISTED} more, which --json lists.")

from pathlib import Path
from typing import Annotated, Any

import typer

from gangue_base.errors import UserError
from gangue_cli import model_options as options
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command("eval")
def evaluate(
    data: Annotated[Path, typer.Option(help=options.DATA_HELP)],
    model: options.Model = "belt",
    split: Annotated[str, typer.Option(help="train, val, test or all.")] = "val",
    device: options.Device = "cpu",
    threshold: options.Threshold = None,
    max_coal_loss: Annotated[
        float, typer.Option(min=0, max=1, help="The share of coal that may be taken for gangue.")
    ] = 0.02,
    rename: options.Rename = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The folder for the pictures.", show_default="runs/eval, then eval-2"),
    ] = None,
    plots: Annotated[bool, typer.Option(help="Write the pictures and scores.json.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Score a model on labelled images, and show what it gets wrong."""
    from gangue_perception.datasets import load_dataset, parse_renames
    from gangue_perception.detector import Detector
    from gangue_perception.evaluation.evaluate import Evaluation, detect_samples
    from gangue_perception.evaluation.scoring import EVALUATION_THRESHOLD

    detector = Detector(model, device, threshold)
    threshold, detector.score_threshold = detector.score_threshold, EVALUATION_THRESHOLD
    dataset = load_dataset(data, parse_renames(rename)).with_classes(detector.info.class_names)
    samples = dataset.split(split)
    if not any(dataset.box_counts(split).values()):
        raise UserError(f"The split '{split}' of {data} has no labelled box to score against.")
    errors = console(stderr=True)
    for note in dataset.notes:
        errors.print(f"note: {note}")
    if dataset.split_by_order and split == "val":
        errors.print("note: 'val' is the last fifth of the recording. '--split all' scores it all.")
    with options.progress("Detecting", len(samples)) as step:
        evaluation = Evaluation(samples, detect_samples(detector, samples, step), threshold)
    summary = {
        "model": str(detector.path),
        "data": str(dataset.root),
        "split": split,
        "simulated": dataset.simulated,
        **evaluation.summary(max_coal_loss),
    }
    if as_json:
        print_json(summary)
    else:
        _print(summary)
    if swapped := evaluation.swapped_classes():
        errors.print(
            "warning: '{}' and '{}' look swapped. Check the order of the data set's class names "
            "before you train on it.".format(*swapped)
        )
    if plots:
        out = out or _new_folder()
        evaluation.write(out, summary)
        errors.print(f"Curves, confusion matrix and worst mistakes: {out}")


def _new_folder() -> Path:
    folder, number = Path("runs/eval"), 1
    while folder.exists():
        number += 1
        folder = Path(f"runs/eval-{number}")
    return folder


def _print(summary: dict[str, Any]) -> None:
    from rich.table import Table

    table = Table("class", box=None, pad_edge=False)
    for heading in ("boxes", "precision", "recall", "AP50", "AP50-95"):
        table.add_column(heading, justify="right")
    rows = [
        (
            name,
            row["boxes"],
            row["precision"],
            row["recall"],
            summary["ap50"][name],
            summary["ap50_95"][name],
        )
        for name, row in summary["classes"].items()
    ]
    means = (summary[key] for key in ("precision", "recall", "map50", "map50_95"))
    for name, boxes, *shares in [*rows, ("all", sum(row[1] for row in rows), *means)]:
        table.add_row(name, str(boxes), *(f"{share:.3f}" for share in shares))
    kind = "simulated images" if summary["simulated"] else "images"
    output = console()
    model = Path(summary["model"]).stem
    output.print(f"{model} on {summary['images']} {kind}, at threshold {summary['threshold']:g}")
    output.print(table)
    if advice := summary["suggestion"]:
        output.print(advice["text"])

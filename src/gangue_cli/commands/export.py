from pathlib import Path
from typing import Annotated

import typer

from gangue_cli import training_options as options
from gangue_cli.model_options import Rename
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def export(
    checkpoint: options.CheckpointName,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The .onnx file. Its name is the model's name.")],
    precision: Annotated[str, typer.Option(help="int8 or fp32.")] = "int8",
    max_loss: Annotated[
        float, typer.Option(min=0, max=1, help="Write nothing if mAP50 falls by more than this.")
    ] = 0.03,
    rename: Rename = None,
    json: JsonOption = False,
) -> None:
    """Turn a checkpoint into a model for the node, and check it on validation frames."""
    from gangue_perception.datasets import load_dataset, parse_renames
    from gangue_perception.training import export as exporting
    from gangue_perception.training.checkpoints import load_checkpoint

    dataset = load_dataset(data, parse_renames(rename))
    check = exporting.export(
        load_checkpoint(checkpoint), dataset, out, precision, max_loss=max_loss
    )
    scores = {"checkpoint": check.checkpoint, "exported": check.exported}
    if json:
        print_json(
            {"model": str(out), "frames": check.frames, "map50_loss": check.map50_loss}
            | {
                name: {"map50": score.map50, "map50_95": score.map50_95, "ap50": score.ap50}
                for name, score in scores.items()
            }
        )
        return
    say = console().print
    say(f"Wrote {out}: {precision}, {out.stat().st_size / 1e6:.1f} MB.")
    for name, score in scores.items():
        say(f"{name:>12}: mAP50 {score.map50:.3f}, mAP50-95 {score.map50_95:.3f}")
    say(f"Loss on {check.frames} validation frames: {100 * check.map50_loss:.1f} points of mAP50.")

"""The options and the closing summary that `train`, `prune` and `export` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gangue_cli.model_options import DATA_HELP

if TYPE_CHECKING:
    from gangue_perception.training.schedule import RunState

Data = Annotated[Path, typer.Option(help=DATA_HELP)]
CheckpointName = Annotated[
    str, typer.Argument(help="A run's folder, a .safetensors file, or a shipped model's name.")
]
Minutes = Annotated[float | None, typer.Option(help="The time budget for training.")]
Epochs = Annotated[int | None, typer.Option(help="Without this and --minutes, 200.")]
Teacher = Annotated[
    str | None, typer.Option(help="A checkpoint to distil from, such as belt. For short runs.")
]
Seed = Annotated[int | None, typer.Option(help="For the weights, order and augmentation.")]
SettingsFile = Annotated[
    Path | None, typer.Option("--settings", help="YAML with any setting of docs/training.md.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, or cuda (untested).")]
CacheSize = Annotated[int, typer.Option(min=0, help="Memory for decoded frames, in MB.")]

_USELESS_MAP50 = 0.2


def run_summary(state: "RunState", folder: Path) -> dict[str, Any]:
    from gangue_perception.training.checkpoints import BEST

    return {
        "checkpoint": str(folder / BEST),
        **state.best.model_dump(include={"map50", "map50_95", "ap50"}),
        "epochs": state.history[-1].epoch,
        "minutes": state.seconds / 60,
        "cpu_minutes": state.cpu_seconds / 60,
        "images_per_second": state.samples / state.seconds,
    }


def describe_run(summary: dict[str, Any]) -> str:
    classes = ", ".join(f"{name} {score:.3f}" for name, score in summary["ap50"].items())
    advice = f"Deploy {summary['checkpoint']} with 'gangue export'."
    if summary["map50"] < _USELESS_MAP50:
        advice = "That is too low to use. Train for longer, or run 'gangue dataset check'."
    return (
        f"Best on validation frames: mAP50 {summary['map50']:.3f} ({classes}), "
        f"mAP50-95 {summary['map50_95']:.3f}.\n{advice}"
    )

from pathlib import Path
from typing import Annotated, Any

import typer

from gangue_cli import training_options as options
from gangue_cli.model_options import Rename
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs/train"),
    architecture: Annotated[
        str | None,
        typer.Option(
            help="belt (the default), yolov5s, yolov5s-gangue, yolov7-tiny or yolov7-tiny-gangue. "
            "Add single improvements as in yolov5s+convnext+esiou."
        ),
    ] = None,
    start_from: Annotated[  # torchrun would take a plain --start for one of its own options
        str | None,
        typer.Option(help="A checkpoint, or 'scratch'. By default, the shipped one that fits."),
    ] = None,
    teacher: options.Teacher = None,
    preset: Annotated[str, typer.Option(help="fast, yolov5s-paper or yolov7-tiny-paper.")] = "fast",
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    size: Annotated[int | None, typer.Option(help="The input's longer side: 640 pixels.")] = None,
    crop: Annotated[int | None, typer.Option(help="The side of training crops.")] = None,
    channels: Annotated[int | None, typer.Option(help="3, or 4 with near-infrared.")] = None,
    batch: Annotated[int | None, typer.Option(help="Samples in a step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="At its highest.")] = None,
    seed: options.Seed = None,
    settings_file: options.SettingsFile = None,
    rename: Rename = None,
    device: options.Device = "auto",
    cache_mb: options.CacheSize = 2000,
    json: JsonOption = False,
) -> None:
    """Train a detector on labelled frames. Repeat the command to resume it."""
    from gangue_base.files import read_yaml
    from gangue_perception.datasets import load_dataset, parse_renames
    from gangue_perception.training import trainer
    from gangue_perception.training.compute import computing_on
    from gangue_perception.training.monitor import showing_progress
    from gangue_perception.training.settings import training_settings
    from gangue_perception.training.starting_point import starting_point

    given: dict[str, Any] = {
        "minutes": minutes,
        "epochs": epochs,
        "size": size,
        "batch": batch,
        "seed": seed,
    }
    given |= {"crop": crop, "learning_rate": learning_rate, "teacher": teacher}
    settings = training_settings(preset, read_yaml(settings_file) if settings_file else {}, given)
    dataset = load_dataset(data, parse_renames(rename))
    first = starting_point(dataset, settings, architecture, start_from, channels)
    with computing_on(device) as compute:
        log = console(stderr=True)
        log.quiet = not compute.leads
        record = first.record
        log.print(
            f"Training {record.architecture} at {'x'.join(map(str, record.input_size))}x"
            f"{record.channels} for {', '.join(record.class_names)}, on {compute.device}. "
            f"With this run, its weights will have seen {record.training_source}."
        )
        for note in dataset.notes:
            log.print(f"note: {note}")
        if dataset.channels > record.channels:
            log.print("note: The near-infrared frames are not used. For that, add --channels 4.")
        with showing_progress(log) as observer:
            state = trainer.train(
                first, dataset, settings, out, compute, cache_mb=cache_mb, observer=observer
            )
    if compute.leads:
        summary = options.run_summary(state, out)
        print_json(summary) if json else console().print(options.describe_run(summary))

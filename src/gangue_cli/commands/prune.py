from pathlib import Path
from typing import Annotated

import typer

from gangue_cli import training_options as options
from gangue_cli.model_options import Rename
from gangue_cli.output import JsonOption, console, print_json

app = typer.Typer()


@app.command()
def prune(
    checkpoint: options.CheckpointName,
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs/prune"),
    keep_flops: Annotated[float, typer.Option(help="Stop at this share of the FLOPs.")] = 0.55,
    keep_parameters: Annotated[float, typer.Option(help="And this share of the parameters.")] = 1,
    max_loss_change: Annotated[
        float | None, typer.Option(help="Stop earlier, before a loss changes by this share.")
    ] = None,
    method: Annotated[str, typer.Option(help="pagcp or weight-norm.")] = "pagcp",
    saliency: Annotated[str, typer.Option(help="gradient, or masking (exact, slow).")] = "gradient",
    probe_samples: Annotated[int, typer.Option(help="Crops that losses are measured on.")] = 32,
    teacher: options.Teacher = None,
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    seed: options.Seed = None,
    settings_file: options.SettingsFile = None,
    rename: Rename = None,
    device: options.Device = "auto",
    cache_mb: options.CacheSize = 2000,
    json: JsonOption = False,
) -> None:
    """Remove channels from a trained network, then fine-tune it. Repeat the command to resume."""
    from gangue_base.files import read_yaml
    from gangue_base.settings import load_settings
    from gangue_perception.datasets import load_dataset, parse_renames
    from gangue_perception.training import trainer
    from gangue_perception.training.checkpoints import load_checkpoint
    from gangue_perception.training.compute import computing_on
    from gangue_perception.training.monitor import showing_cuts, showing_progress
    from gangue_perception.training.pruning import PruningSettings
    from gangue_perception.training.pruning_run import cut_network
    from gangue_perception.training.settings import training_settings
    from gangue_perception.training.starting_point import starting_point

    targets = {"keep_flops": keep_flops, "keep_parameters": keep_parameters}
    rules = {"max_loss_change": max_loss_change, "method": method, "saliency": saliency}
    rules |= {"probe_samples": probe_samples}
    pruning = load_settings(PruningSettings, targets | rules, "Pruning settings")
    record = load_checkpoint(checkpoint).record
    training = training_settings(
        "fast",
        {"size": max(record.input_size)},
        read_yaml(settings_file) if settings_file else {},
        {"minutes": minutes, "epochs": epochs, "seed": seed, "teacher": teacher},
    )
    dataset = load_dataset(data, parse_renames(rename)).with_classes(record.class_names)
    whole = starting_point(dataset, training, start=checkpoint, channels=record.channels)
    with computing_on(device) as compute:
        log = console(stderr=True)
        log.quiet = not compute.leads
        with showing_cuts(log, keep_flops) as on_cut:
            cut, report = compute.from_leader(
                lambda: cut_network(whole, dataset, pruning, training, out, compute, on_cut)
            )
        for stage in ("before", "cut"):
            facts = report[stage]
            log.print(
                f"{stage:>6}: {facts['parameters'] / 1e6:.2f} M parameters, "
                f"{facts['gflops']:.2f} GFLOPs at 640x640, mAP50 {facts['map50']:.3f}"
            )
        with showing_progress(log) as observer:
            state = trainer.train(
                cut, dataset, training, out, compute, cache_mb=cache_mb, observer=observer
            )
    if compute.leads:
        summary = options.run_summary(state, out)
        print_json(summary | report) if json else console().print(options.describe_run(summary))

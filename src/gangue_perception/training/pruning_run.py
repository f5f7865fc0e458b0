"""The first half of `gangue prune`: the cut network, kept so that fine-tuning can resume."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gangue_base.errors import UserError
from gangue_perception.datasets import Dataset
from gangue_perception.training.checkpoints import BEST, SUFFIX, Checkpoint, load_checkpoint
from gangue_perception.training.compute import Compute
from gangue_perception.training.frames import Batch, Frames, spread
from gangue_perception.training.pruning import Pruner, PruningSettings
from gangue_perception.training.run_folder import LAST, holding, require_same_run
from gangue_perception.training.settings import TrainingSettings
from gangue_perception.training.validation import score_checkpoint

CUT = f"cut{SUFFIX}"


def cut_network(
    whole: Checkpoint,
    dataset: Dataset,
    pruning: PruningSettings,
    training: TrainingSettings,
    folder: Path,
    compute: Compute,
    on_cut: Callable[[float], None] = lambda kept_flops: None,
) -> tuple[Checkpoint, dict[str, Any]]:
    """The pruned network before fine-tuning, and a report. `whole` is used up."""
    weights = hashlib.sha256(whole.network.body.stem.conv.weight.detach().numpy().tobytes())
    identity = {"weights": weights.hexdigest(), **pruning.model_dump()}
    with holding(folder):
        if not any((folder / name).exists() for name in (CUT, LAST, BEST)):
            report = _prune(whole, dataset, pruning, training, compute, on_cut)
            changes = {"pruned": True, "run": {"identity": identity, "report": report}}
            Checkpoint(whole.network, whole.record.model_copy(update=changes)).save(folder / CUT)
        cut = load_checkpoint(folder / CUT) if (folder / CUT).exists() else None
    if not (cut and cut.record.run):
        raise UserError(f"{folder} holds another run. Repeat its command, or give another --out.")
    require_same_run(folder, cut, identity)
    return cut, cut.record.run["report"]


def _prune(
    checkpoint: Checkpoint,
    dataset: Dataset,
    pruning: PruningSettings,
    training: TrainingSettings,
    compute: Compute,
    on_cut: Callable[[float], None],
) -> dict[str, Any]:
    network, record = checkpoint.network.to(compute.device), checkpoint.record
    samples = spread(dataset.split("val"), training.validation_frames)

    def measure() -> dict[str, float]:
        scores = score_checkpoint(checkpoint, samples)
        return network.sizes() | {"map50": scores.map50, "map50_95": scores.map50_95}

    frames = Frames(dataset.split("train"), record.input_size, record.channels, cache_mb=0)
    how = frames.crop_size(training.crop), training.augmentation, training.seed
    views = [frames.draw(number, *how) for number in range(pruning.probe_samples)]
    before = measure()
    pruner = Pruner(network, Batch.of(views, compute.device), pruning)
    widths = [group.width for group in pruner.groups]
    pruner.run(on_cut)
    return {
        "before": before,
        "cut": measure() | {"loss_change": pruner.loss_change},
        "channels": {
            g.name: [width, g.width] for g, width in zip(pruner.groups, widths, strict=True)
        },
    }

"""The network that a run begins with, fitted to the data set's classes and channels."""

from pathlib import Path

import torch

from gangue_base.errors import UserError
from gangue_perception.datasets import Dataset
from gangue_perception.datasets.dataset import class_key
from gangue_perception.networks.architecture import parse_architecture
from gangue_perception.networks.network import Network
from gangue_perception.training.checkpoints import (
    Checkpoint,
    Record,
    load_checkpoint,
    shipped_checkpoints,
)
from gangue_perception.training.frames import input_size_for
from gangue_perception.training.settings import TrainingSettings

SCRATCH = "scratch"
STEM = "body.stem.conv.weight"


def starting_point(
    dataset: Dataset,
    settings: TrainingSettings,
    architecture: str | None = None,
    start: str | None = None,
    channels: int | None = None,
) -> Checkpoint:
    """Without `start`, the shipped checkpoint of that architecture if there is one."""
    wanted = parse_architecture(architecture or "belt")
    if start is None:
        start = wanted.name if wanted.name in shipped_checkpoints() else SCRATCH
    earlier = None if start == SCRATCH else load_checkpoint(start)
    if earlier:
        had = earlier.network.architecture
        if architecture is None:
            wanted = had
        elif (had.family, had.blocks) != (wanted.family, wanted.blocks):
            raise UserError(f"'{start}' is a {had.name}, not a {wanted.name}. Drop --architecture.")
    if channels is None:
        usual = earlier.record.channels if earlier else wanted.usual_channels
        channels = min(usual, dataset.channels)
    check_data(dataset, channels)
    torch.manual_seed(settings.seed)
    network = Network(wanted, channels, len(dataset.class_names))
    source = describe_data(dataset)
    if earlier:
        _inherit(network, dataset.class_names, earlier)
        before = earlier.record.training_source
        source = before if before.startswith(source) else f"{before}, then {source}"
    teacher = load_checkpoint(settings.teacher) if settings.teacher else None
    if teacher and (credit := f", taught by {teacher.record.architecture}") not in source:
        source += credit
    sources = [checkpoint.record for checkpoint in (earlier, teacher) if checkpoint]
    keeps_size = "size" not in settings.model_fields_set
    size = max(earlier.record.input_size) if earlier and keeps_size else settings.size
    record = Record(
        architecture=wanted.name,
        class_names=dataset.class_names,
        channels=channels,  # type: ignore[arg-type]
        input_size=input_size_for(dataset.split("train"), size),
        training_source=source,
        simulation_only=dataset.simulated and all(each.simulation_only for each in sources),
        pruned=bool(earlier and earlier.record.pruned),
    )
    return Checkpoint(network, record)


def describe_data(dataset: Dataset) -> str:
    count = len(dataset.split("train"))
    if dataset.simulated:
        return f"{count} simulated frames"
    return f"{count} frames of '{Path(dataset.root).resolve().name}'"


def check_channels(dataset: Dataset, channels: int) -> None:
    if channels not in (3, 4):
        raise UserError(f"A model has 3 channels, or 4 with near-infrared, not {channels}.")
    if channels > dataset.channels:
        raise UserError(
            f"The model takes 4 channels, and the frames of {dataset.root} have no near-infrared "
            "partners. Add them in a folder 'nir' beside 'images', or train with --channels 3."
        )


def check_splits(dataset: Dataset) -> None:
    for split in ("train", "val"):
        if not any(len(sample.labels) for sample in dataset.split(split)):
            raise UserError(
                f"The '{split}' split of {dataset.root} has no labelled box. "
                "Add labelled frames to it; 'gangue dataset check' shows what was found."
            )


def check_data(dataset: Dataset, channels: int) -> None:
    check_channels(dataset, channels)
    check_splits(dataset)
    if missing := [name for name, count in dataset.box_counts("train").items() if not count]:
        raise UserError(
            f"No training frame has a box of class {', '.join(map(repr, missing))}, so it cannot "
            f"be learnt. Label some, or leave it out with --rename '{missing[0]}='."
        )


def _inherit(network: Network, class_names: tuple[str, ...], earlier: Checkpoint) -> None:
    """Classes are matched by name. A new class, or a new channel, starts with no weight."""
    weights = earlier.network.state_dict()
    extra_channels = network.channels - earlier.record.channels
    weights[STEM] = torch.nn.functional.pad(weights[STEM], (0, 0, 0, 0, 0, extra_channels))
    head = network.head
    known = [class_key(name) for name in earlier.record.class_names]
    rows = {row: row for row in range(head.leading)}
    for index, name in enumerate(class_names):
        if class_key(name) in known:
            rows[head.leading + index] = head.leading + known.index(class_key(name))
    for name, fresh in head.state_dict(prefix="head.").items():
        anchors = len(fresh) // head.row_length
        old = weights[name].unflatten(0, (anchors, -1))
        new = old.new_zeros(anchors, head.row_length, *old.shape[2:])
        if name.endswith("bias"):
            new.copy_(fresh.view_as(new))
        new[:, list(rows)] = old[:, list(rows.values())]
        weights[name] = new.flatten(0, 1)
    network.adopt(weights)

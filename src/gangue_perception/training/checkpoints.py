"""Checkpoints: safetensors files that say what they hold. Nothing in them is executed."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from gangue_base.errors import UserError
from gangue_base.files import replacing, share_directory
from gangue_perception.networks.architecture import parse_architecture
from gangue_perception.networks.network import Network

FORMAT_VERSION = 1
METADATA_KEY = "gangue"
SUFFIX = ".safetensors"
BEST = f"best{SUFFIX}"
STEP = ":step"  # ends the name of what one unit of a rounded filter is worth


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    architecture: str
    class_names: tuple[str, ...] = Field(min_length=1)
    channels: Literal[3, 4]
    input_size: tuple[int, int]  # width, height
    training_source: str
    simulation_only: bool  # of all that these weights have ever seen
    pruned: bool = False
    run: dict[str, Any] | None = None  # where an unfinished run stands


@dataclass
class Checkpoint:
    network: Network
    record: Record
    learner_state: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path, *, compact: bool = False) -> None:
        """`compact` rounds the filters to 8 bits, which is enough to start a run from."""
        tensors = {
            name: tensor.cpu().contiguous()
            for name, tensor in (self.network.state_dict() | self.learner_state).items()
        }
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise UserError(f"Some weights are not numbers, so {path} is left as it was.")
        if compact:
            tensors = _rounded(tensors)
        content = safetensors.torch.save(tensors, {METADATA_KEY: self.record.model_dump_json()})
        with replacing(path) as draft:
            draft.write_bytes(content)


def _rounded(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    rounded = dict(tensors)
    for name, filters in tensors.items():
        if filters.ndim == 4:
            step = filters.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / 127
            rounded |= {name: (filters / step).round().to(torch.int8), name + STEP: step}
    return rounded


def _restored(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * tensors[name + STEP] if tensor.dtype == torch.int8 else tensor
        for name, tensor in tensors.items()
    }


def shipped_checkpoints() -> dict[str, Path]:
    return {path.stem: path for path in sorted((share_directory() / "models").glob(f"*{SUFFIX}"))}


def resolve_checkpoint(name: str | Path) -> Path:
    """The file that a path, a run's folder or a shipped model's name stands for."""
    path = Path(name).expanduser()
    for candidate in (path, path / BEST):
        if candidate.is_file():
            return candidate
    shipped = shipped_checkpoints()
    if str(name) in shipped:
        return shipped[str(name)]
    raise UserError(
        f"There is no checkpoint '{name}'. Give a {SUFFIX} file, a folder that holds {BEST}, "
        f"or a shipped model: {', '.join(shipped) or 'none is installed'}."
    )


def load_checkpoint(name: str | Path) -> Checkpoint:
    path = resolve_checkpoint(name)
    if path.suffix == ".onnx":
        raise UserError(f"{path} is a deployed model. Give the run that it was exported from.")
    try:
        with safetensors.safe_open(path, "pt") as stored:
            document = json.loads(stored.metadata()[METADATA_KEY])
            if document["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{path} has checkpoint format {document['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade gangue."
                )
            tensors = {key: stored.get_tensor(key).clone() for key in stored.keys()}  # noqa: SIM118
        record = Record.model_validate(document)
        architecture = parse_architecture(record.architecture)
        network = Network(architecture, record.channels, len(record.class_names)).eval()
        network.adopt(_restored(tensors))
        network(torch.zeros(1, 64, 64, record.channels))  # the layers must fit each other
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{path} is damaged, or is not a checkpoint. Give a {SUFFIX} file that "
            "'gangue train' or 'gangue prune' wrote."
        ) from error
    return Checkpoint(network, record, {key: tensors[key] for key in tensors if "/" in key})

"""A run's folder: the checkpoint to resume from, the best weights, and the curves."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from gangue_base.errors import UserError
from gangue_base.files import replacing
from gangue_perception.training.checkpoints import BEST, SUFFIX, Checkpoint, load_checkpoint
from gangue_perception.training.schedule import RunState, Validation

LAST = f"last{SUFFIX}"


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keeps other runs out, and clears away what a killed one left half written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another run is using {folder}. Give another --out.") from None
        for draft in folder.glob(".*.partial.*"):
            draft.unlink()
        yield
    finally:
        os.close(handle)


def earlier_run(folder: Path, identity: dict[str, Any]) -> Checkpoint | None:
    """This run's last checkpoint. Another run's work is never overwritten."""
    if not (folder / LAST).exists():
        if (folder / BEST).exists():
            raise UserError(f"{folder} already holds a trained model. Give another --out.")
        return None
    last = load_checkpoint(folder / LAST)
    require_same_run(folder, last, identity)
    return last


def require_same_run(folder: Path, stored: Checkpoint, identity: dict[str, Any]) -> None:
    before = (stored.record.run or {}).get("identity", {})
    if changed := [
        f"{key} (it had {before.get(key)!s:.40})"
        for key in identity
        if identity[key] != before.get(key)
    ]:
        raise UserError(
            f"{folder} holds a run that differs in: {', '.join(changed)}. Repeat its command to "
            "resume it, or start from it and give another --out."
        )


def write_report(folder: Path, state: RunState) -> None:
    with replacing(folder / "run.json") as draft:
        draft.write_text(state.model_dump_json(indent=2), encoding="utf-8")
    with replacing(folder / "progress.png") as draft:
        _curves(state.history).savefig(draft)


def _curves(history: list[Validation]) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs = [validation.epoch for validation in history]
    for task in history[-1].losses:
        losses.plot(epochs, [validation.losses[task] for validation in history], ".-", label=task)
    scores.plot(epochs, [validation.map50 for validation in history], ".-", label="mAP50")
    scores.plot(epochs, [validation.map50_95 for validation in history], ".-", label="mAP50-95")
    losses.set(title="Training loss", xlabel="epoch", ylim=(0, None))
    scores.set(title="Validation", xlabel="epoch", ylim=(0, 1))
    for axes in (losses, scores):
        axes.legend()
        axes.grid(alpha=0.3)
    return figure

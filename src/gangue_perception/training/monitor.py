"""What a terminal shows of a run: a progress bar, and a line for each validation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from gangue_perception.training.schedule import RunState
from gangue_perception.training.trainer import Observer


@contextmanager
def showing_progress(console: Console) -> Iterator[Observer]:
    shown: int | None = None
    with _bar(console) as bar:
        task = bar.add_task("Training", total=1)

        def observe(state: RunState, progress: float) -> None:
            nonlocal shown
            if shown is None and state.steps > 1:
                console.print(f"Resuming at {progress:.0%}.")
            rate = state.samples / state.seconds
            bar.update(task, completed=progress, description=f"{rate:.0f} images/s")
            for check in state.history[shown or 0 :]:
                losses = "  ".join(f"{name} {loss:.3f}" for name, loss in check.losses.items())
                console.print(
                    f"epoch {check.epoch:6.1f}  {check.minutes:5.1f} min  {losses}  "
                    f"mAP50 {check.map50:.3f}  mAP50-95 {check.map50_95:.3f}"
                )
            shown = len(state.history)

        yield observe


@contextmanager
def showing_cuts(console: Console, keep_flops: float) -> Iterator[Callable[[float], None]]:
    with _bar(console) as bar:
        task = bar.add_task("Pruning", total=1 - keep_flops)
        yield lambda kept_flops: bar.update(task, completed=1 - kept_flops)


def _bar(console: Console) -> Progress:
    return Progress(console=console, transient=True, disable=not console.is_terminal)

"""The training loop. Killed at any moment, it resumes from its last checkpoint."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from gangue_perception.datasets import Dataset
from gangue_perception.training.augmentation import View
from gangue_perception.training.checkpoints import BEST, Checkpoint
from gangue_perception.training.compute import Compute
from gangue_perception.training.frames import DEFAULT_CACHE_MB, Batch, Frames, spread
from gangue_perception.training.learner import Learner
from gangue_perception.training.run_folder import LAST, earlier_run, holding, write_report
from gangue_perception.training.schedule import RunState, Schedule, StepPlan, Validation
from gangue_perception.training.settings import TrainingSettings
from gangue_perception.training.validation import score_checkpoint

SECONDS_BETWEEN_CHECKPOINTS = 60

Observer = Callable[[RunState, float], None]


def train(
    start: Checkpoint,
    dataset: Dataset,
    settings: TrainingSettings,
    folder: Path,
    compute: Compute,
    *,
    cache_mb: float = DEFAULT_CACHE_MB,
    observer: Observer = lambda state, progress: None,
) -> RunState:
    """Trains, or resumes, the run in `folder`. `observer` hears of each step."""
    identity = _identity(start, dataset, settings)
    with holding(folder) if compute.leads else nullcontext():
        last = compute.from_leader(lambda: earlier_run(folder, identity))
        if last is None:
            state = RunState(identity=identity)
        else:
            start, state = last, RunState.model_validate(last.record.run)
        run = _Run(start, state, dataset, settings, folder, compute, cache_mb)
        if last is None:
            compute.from_leader(run.save)  # claims the folder, and finds a full disk at once
        for progress in run.steps():
            observer(run.state, progress)
    return run.state


def _identity(start: Checkpoint, dataset: Dataset, settings: TrainingSettings) -> dict[str, Any]:
    labels = hashlib.sha256()
    for sample in (*dataset.split("train"), *dataset.split("val")):
        labels.update(sample.labels.boxes.tobytes() + sample.labels.class_ids.tobytes() + b";")
    identity = start.record.model_dump(exclude={"format_version", "run"}) | settings.model_dump()
    return json.loads(json.dumps(identity | {"labels": labels.hexdigest()}))


class _Run:
    def __init__(
        self,
        start: Checkpoint,
        state: RunState,
        dataset: Dataset,
        settings: TrainingSettings,
        folder: Path,
        compute: Compute,
        cache_mb: float,
    ) -> None:
        self.state, self.settings, self.folder, self.compute = state, settings, folder, compute
        self.record = start.record.model_copy(update={"run": None})
        size = self.record.input_size
        self.frames = Frames(dataset.split("train"), size, self.record.channels, cache_mb)
        self.validation_samples = spread(dataset.split("val"), settings.validation_frames)
        self.schedule = Schedule(
            settings, len(self.frames), self.frames.crop_size(settings.crop), size
        )
        self.learner = Learner(start.network, settings, compute)
        if start.learner_state:
            self.learner.restore(start.learner_state)

    def steps(self) -> Iterator[float]:
        """Yields the progress after each step."""
        started = time.monotonic() - self.state.seconds
        cpu_started = time.process_time() - self.state.cpu_seconds
        saved_at, losses = self.state.seconds, []
        checks_done = int(self.schedule.progress(self.state) * self.settings.validations)
        with ThreadPoolExecutor(max(1, torch.get_num_threads() // 2)) as pool:
            upcoming = self._order_views(pool)
            while not self.state.finished:
                state, (plan, views) = self.state, upcoming
                state.steps += 1
                state.samples += plan.batch * self.compute.processes
                upcoming = self._order_views(pool)
                losses.append(self._learn(plan, views))
                state.seconds = self.compute.from_leader(lambda: time.monotonic() - started)
                state.cpu_seconds = time.process_time() - cpu_started
                progress = self.schedule.progress(state)
                checks_due = int(progress * self.settings.validations)
                validates = checks_due > checks_done and self.schedule.affords_validation(state)
                checks_done = checks_due
                if validates:
                    self.state = self.compute.from_leader(lambda: self._validate(losses))
                    losses.clear()
                if validates or state.seconds > saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                    self.compute.from_leader(self.save)
                    saved_at = state.seconds
                yield progress

    def save(self) -> None:
        record = self.record.model_copy(update={"run": self.state.model_dump()})
        learner_state = {} if self.state.finished else self.learner.state()
        Checkpoint(self.learner.average, record, learner_state).save(self.folder / LAST)

    def _order_views(self, pool: ThreadPoolExecutor) -> tuple[StepPlan, list[Future[View]]]:
        """Views are drawn one step ahead, while the network works."""
        plan = self.schedule.plan(self.state)
        first = self.state.samples + self.compute.rank * plan.batch
        how = plan.size, self.settings.augmentation, self.settings.seed
        return plan, [pool.submit(self.frames.draw, first + n, *how) for n in range(plan.views)]

    def _learn(self, plan: StepPlan, views: list[Future[View]]) -> dict[str, float]:
        if plan.views < plan.batch / 2:
            self.learner.freeze_statistics()
        torch.manual_seed(self.settings.seed + self.state.samples + self.compute.rank)
        batch = Batch.of([view.result() for view in views], self.compute.device)
        return self.learner.step(batch, plan.learning_rate, self.state.steps - 1)

    def _validate(self, losses: list[dict[str, float]]) -> RunState:
        state, candidate = self.state, Checkpoint(self.learner.average, self.record)
        started = time.monotonic()
        scores = score_checkpoint(candidate, self.validation_samples)
        state.validation_seconds += time.monotonic() - started
        state.history.append(
            Validation(
                epoch=state.samples / len(self.frames),
                minutes=state.seconds / 60,
                losses={
                    task: sum(step[task] for step in losses) / len(losses) for task in losses[0]
                },
                map50=scores.map50,
                map50_95=scores.map50_95,
                ap50=scores.ap50,
            )
        )
        if state.validations_without_gain == 0:
            candidate.save(self.folder / BEST)
        has_stalled = state.validations_without_gain >= self.settings.patience
        state.finished = has_stalled or self.schedule.progress(state) >= 1
        write_report(self.folder, state)
        return state

"""Where a run stands, and what follows from that for its next step."""

import math
from typing import Any, NamedTuple

from pydantic import BaseModel

from gangue_perception.training.settings import DEFAULT_EPOCHS, TrainingSettings

WARM_UP_SHARE = 0.02
WARM_UP_STEPS = 30
# Crops teach fastest, but show more border than a frame does. So a run ends on whole frames.
WHOLE_FRAMES_FROM = 0.88
VALIDATION_SHARE = 0.07  # of a time budget


class Validation(BaseModel):
    epoch: float
    minutes: float
    losses: dict[str, float]  # on training samples, since the validation before
    map50: float
    map50_95: float
    ap50: dict[str, float]

    @property
    def fitness(self) -> float:
        return self.map50 + self.map50_95


class RunState(BaseModel):
    identity: dict[str, Any]  # what a command must repeat to resume this run
    steps: int = 0
    samples: int = 0
    seconds: float = 0
    cpu_seconds: float = 0  # of the leading process
    validation_seconds: float = 0
    history: list[Validation] = []
    finished: bool = False

    @property
    def best(self) -> Validation:
        return max(self.history, key=lambda validation: validation.fitness)

    @property
    def validations_without_gain(self) -> int:
        return len(self.history) - 1 - self.history.index(self.best)


class StepPlan(NamedTuple):
    batch: int  # what the step counts for, in each process
    views: int
    size: tuple[int, int]
    learning_rate: float


class Schedule:
    def __init__(
        self,
        settings: TrainingSettings,
        frame_count: int,
        crop_size: tuple[int, int],
        input_size: tuple[int, int],
    ) -> None:
        self._settings, self._crop_size, self._input_size = settings, crop_size, input_size
        epochs = settings.epochs or (math.inf if settings.minutes else DEFAULT_EPOCHS)
        self._samples = epochs * frame_count
        self._seconds = 60 * (settings.minutes or math.inf)

    def progress(self, state: RunState) -> float:
        """From 0 to 1, by whichever of the epochs and the time runs out first."""
        return min(1, max(state.samples / self._samples, state.seconds / self._seconds))

    def affords_validation(self, state: RunState) -> bool:
        """A run on a time budget skips some validations, but never the last."""
        if not self._settings.minutes or self.progress(state) >= 1:
            return True
        return state.validation_seconds <= VALIDATION_SHARE * state.seconds

    def plan(self, state: RunState) -> StepPlan:
        settings, progress = self._settings, self.progress(state)
        stage, within = divmod(min(progress, 1 - 1e-9) * len(settings.batch), 1)
        batch = settings.batch[int(stage)]
        high, low = settings.learning_rate, settings.final_learning_rate
        rate = low + (high - low) * (1 + math.cos(math.pi * within)) / 2
        rate *= min(1, (state.steps + 1) / WARM_UP_STEPS, 0.05 + progress / WARM_UP_SHARE)
        if progress < WHOLE_FRAMES_FROM:
            return StepPlan(batch, batch, self._crop_size, rate)
        views = math.ceil(batch * math.prod(self._crop_size) / math.prod(self._input_size))
        return StepPlan(batch, views, self._input_size, rate)

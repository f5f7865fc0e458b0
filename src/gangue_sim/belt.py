"""The true belt and its encoder, as exact functions of time."""

import bisect
import math
from typing import NamedTuple

from pydantic import model_validator

from gangue_base.settings import Settings, setting


class Phase(Settings):
    """The belt holds one speed for a while, then ramps to the next phase's."""

    seconds: float = setting(..., "How long the speed is held.", unit="s", within=(0.01, 1e6))
    speed_factor: float = setting(
        ..., "Times the belt's speed: 1 runs, 0 stands, below 0 reverses.", within=(-2, 2)
    )


class BeltSettings(Settings):
    width: float = setting(1.0, "Width of the belt.", unit="m", within=(0.3, 3))
    speed: float = setting(0.6, "Running speed.", unit="m/s", within=(0.05, 5))
    acceleration: float = setting(0.5, "Slope of a ramp.", unit="m/s²", within=(0.01, 20))
    cycle: tuple[Phase, ...] = setting((), "Phases that repeat. Without any, the belt just runs.")

    @model_validator(mode="after")
    def _cycle_moves_forward(self) -> "BeltSettings":
        if Belt(self).cycle_travel <= 0:
            raise ValueError("the cycle must move the belt forward overall")
        return self


class EncoderSettings(Settings):
    rate: float = setting(100.0, "Readings a second.", unit="Hz", within=(1, 1000))
    scale: float = setting(
        0.1, "Belt travel for one unit of the reading.", unit="m", within=(1e-7, 10)
    )
    wrap: float | None = setting(
        None, "The reading at which the counter returns to zero.", within=(1e-3, 1e20)
    )
    slip: float = setting(
        0.0, "Share by which the encoder overstates the belt's travel.", within=(-0.9, 1)
    )
    slip_start: float = setting(0.0, "When the slip begins.", unit="s", within=(0, 1e7))
    resets: tuple[float, ...] = setting((), "Times at which the counter is zeroed.", unit="s")


class _Stretch(NamedTuple):
    """A part of the cycle with one acceleration and one direction."""

    start: float
    seconds: float
    travel: float
    speed: float
    acceleration: float


class Belt:
    """Travel is zero at time zero."""

    def __init__(self, settings: BeltSettings) -> None:
        phases = settings.cycle or (Phase(seconds=1000.0, speed_factor=1.0),)
        self._stretches: list[_Stretch] = []
        self.cycle_seconds = self.cycle_travel = 0.0
        for phase, following in zip(phases, (*phases[1:], phases[0]), strict=True):
            speed, target = (settings.speed * each.speed_factor for each in (phase, following))
            self._append(phase.seconds, speed, speed)
            for low, high in [(speed, 0), (0, target)] if speed * target < 0 else [(speed, target)]:
                self._append(abs(high - low) / settings.acceleration, low, high)
        self._starts = [stretch.start for stretch in self._stretches]
        self._reverses = any(phase.speed_factor < 0 for phase in phases)

    def _append(self, seconds: float, speed: float, end_speed: float) -> None:
        if seconds > 0:
            slope = (end_speed - speed) / seconds
            self._stretches.append(
                _Stretch(self.cycle_seconds, seconds, self.cycle_travel, speed, slope)
            )
            self.cycle_seconds += seconds
            self.cycle_travel += seconds * (speed + end_speed) / 2

    def _locate(self, time: float) -> tuple[float, int, float]:
        """Whole cycles done, the stretch's index, and the time spent in it."""
        cycles, rest = divmod(time, self.cycle_seconds)
        index = bisect.bisect_right(self._starts, rest) - 1
        return cycles, index, rest - self._starts[index]

    def travel(self, time: float) -> float:
        cycles, index, spent = self._locate(time)
        _, _, travel, speed, acceleration = self._stretches[index]
        return cycles * self.cycle_travel + travel + spent * (speed + acceleration * spent / 2)

    def speed(self, time: float) -> float:
        _, index, spent = self._locate(time)
        return self._stretches[index].speed + self._stretches[index].acceleration * spent

    def furthest(self, time: float) -> float:
        """The greatest travel so far."""
        furthest = self.travel(time)
        if not self._reverses:
            return furthest
        cycles, index, _ = self._locate(time)
        for number, stretch in enumerate(self._stretches):
            last_cycle = cycles if number <= index else cycles - 1
            if last_cycle >= 0:
                furthest = max(furthest, last_cycle * self.cycle_travel + stretch.travel)
        return furthest

    def time_reaching(self, travel: float, after: float) -> float:
        """The first time from `after` on at which the belt has travelled at least this far."""
        gap, speed = travel - self.travel(after), self.speed(after)
        _, index, spent = self._locate(after)
        while gap > 0:
            stretch = self._stretches[index]
            seconds = stretch.seconds - spent
            covered = seconds * (speed + stretch.acceleration * seconds / 2)
            if covered >= gap:
                end_speed = math.sqrt(max(speed**2 + 2 * stretch.acceleration * gap, 0))
                return after + 2 * gap / (speed + end_speed)
            gap, after = gap - covered, after + seconds
            index, spent = (index + 1) % len(self._stretches), 0.0
            speed = self._stretches[index].speed
        return after


class Encoder:
    def __init__(self, settings: EncoderSettings, belt: Belt) -> None:
        self._settings, self._belt = settings, belt
        self._gain = 1 + settings.slip
        self._gripped = belt.travel(settings.slip_start)  # the travel up to which it is true

    def travel(self, time: float) -> float:
        """The belt's travel as the encoder's wheel has it, with no wrap or reset."""
        travel = self._belt.travel(time)
        return travel + self._settings.slip * max(travel - self._gripped, 0)

    def time_reaching(self, travel: float, after: float) -> float:
        slipped = max(travel - self._gripped, 0)
        return self._belt.time_reaching(travel - slipped + slipped / self._gain, after)

    def reading(self, time: float) -> float:
        zeroed = max((reset for reset in self._settings.resets if reset <= time), default=0.0)
        reading = (self.travel(time) - self.travel(zeroed)) / self._settings.scale
        return reading % self._settings.wrap if self._settings.wrap else reading


class DeadReckoning(NamedTuple):
    """Stands in for the encoder in a cell without one, whose belt is taken to run steadily."""

    speed: float

    def travel(self, time: float) -> float:
        return self.speed * time

    def time_reaching(self, travel: float, after: float) -> float:
        return max(travel / self.speed, after) if self.speed > 0 else math.inf

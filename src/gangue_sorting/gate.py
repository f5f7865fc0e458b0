"""When in doubt, the lump stays on the belt: the faults, the warnings and the enable switch."""

import math

from gangue_sorting.values import CellState, Finding

LONG_FAULT = 5.0  # s after which the cell must be enabled again
FUTURE = 0.1  # s that a stamp may be ahead of the clock, between two computers


class Findings:
    """Each stands until it is cleared, or until the time that it was given."""

    def __init__(self) -> None:
        self._standing: dict[str, tuple[str, float]] = {}

    def __contains__(self, code: str) -> bool:
        return code in self._standing

    def __bool__(self) -> bool:
        return bool(self._standing)

    def set(self, code: str, message: str, until: float = math.inf) -> None:
        """An empty message clears it."""
        if message:
            self._standing[code] = (message, until)
        else:
            self._standing.pop(code, None)

    def expire(self, now: float) -> None:
        for code in [code for code, (_, until) in self._standing.items() if now >= until]:
            del self._standing[code]

    def all(self) -> tuple[Finding, ...]:
        return tuple(Finding(code, message) for code, (message, _) in self._standing.items())


class Stream:
    """Judges the stamps of one input, and says why none has been usable lately."""

    def __init__(
        self, what: str, timeout: float, oldest: float, silence: str, offset_cure: str
    ) -> None:
        self._what, self._timeout, self._oldest = what, timeout, oldest
        self._silence, self._offset_cure = silence, offset_cure
        self.restart()

    def restart(self) -> None:
        self._newest = self._refused_at = -math.inf
        self._refusal = ""

    def accepts(self, stamp: float, now: float, offset: float = 0.0) -> bool:
        age = now - stamp - offset
        if stamp == 0 or not math.isfinite(stamp):
            self.refuse(f"{self._what} have no stamps. Make the driver stamp each one.", now)
        elif age < -FUTURE:
            cure = self._offset_cure.format(offset=offset + age)
            self.refuse(f"{self._what} are stamped {-age:.2f} s in the future. {cure}", now)
        elif age > self._oldest and stamp + offset != self._newest:
            cure = self._offset_cure.format(offset=offset + age)
            self.refuse(
                f"{self._what} are {age:.2f} s old when they arrive. If they come from a bag, play "
                f"it with --clock and set use_sim_time, or use bag:=. If not, look for an "
                f"overloaded computer. {cure}",
                now,
            )
        elif stamp + offset <= self._newest:
            self.refuse(
                f"{self._what} have stamps that repeat or go back. Restart the driver, and check "
                "that only one publishes.",
                now,
            )
        else:
            self._newest = stamp + offset
            return True
        return False

    def refuse(self, why: str, now: float) -> None:
        self._refusal, self._refused_at = why, now

    def trouble(self, now: float) -> str:
        if now - self._newest <= self._timeout:
            return ""
        return self._refusal if now - self._refused_at <= 2 * self._timeout else self._silence


class Gate:
    def __init__(self, enabled: bool) -> None:
        self.faults, self.warnings = Findings(), Findings()
        self._enabled = enabled
        # A cell that starts enabled may wait for its inputs for as long as they take.
        self._healthy_at = math.inf

    @property
    def state(self) -> CellState:
        if self.faults:
            return CellState.FAULT
        return CellState.PICKING if self._enabled else CellState.DISABLED

    def update(self, now: float) -> None:
        self.faults.expire(now)
        self.warnings.expire(now)
        if not self.faults:
            self._healthy_at = now
        elif self._enabled and now - self._healthy_at > LONG_FAULT:
            self._enabled = False
            self.warnings.set(
                "needs_enable",
                f"Picking was switched off by a fault that lasted over {LONG_FAULT:g} s. Once the "
                "fault is gone and the cell is clear, call the enable service.",
            )

    def set_enabled(self, enabled: bool) -> str:
        """Returns why not, or nothing. A fault refuses it, so that no start is a surprise."""
        if enabled and self.faults:
            return " ".join(finding.message for finding in self.faults.all())
        self._enabled = enabled
        self.warnings.set("needs_enable", "")
        return ""

    def clock_went_back(self, seconds: float) -> None:
        self._healthy_at -= seconds
        self.faults.expire(math.nextafter(math.inf, 0))
        self.warnings.expire(math.nextafter(math.inf, 0))

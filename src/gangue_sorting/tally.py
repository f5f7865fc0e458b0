"""Outcomes, waiting to be handed over and counted since the start."""

from dataclasses import replace

from gangue_sorting.values import LumpOutcome, OutcomeCount


class Tally:
    def __init__(self) -> None:
        self._new: list[LumpOutcome] = []
        self._counts: dict[tuple[str, str, str], OutcomeCount] = {}

    def add(self, ended: LumpOutcome) -> None:
        self._new.append(ended)
        key = (ended.class_name, ended.outcome.value, ended.reason.value)
        old = self._counts.get(key) or OutcomeCount(*key, 0, 0.0)
        self._counts[key] = replace(old, count=old.count + 1, mass=old.mass + ended.mass)

    def take(self) -> tuple[LumpOutcome, ...]:
        new, self._new = tuple(self._new), []
        return new

    def counts(self) -> tuple[OutcomeCount, ...]:
        return tuple(self._counts[key] for key in sorted(self._counts))

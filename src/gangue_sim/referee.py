"""Judges each grasp and each lump by the truth, and keeps the score in constant memory."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from gangue_sim.burden import Burden, Carried
from gangue_sim.fingers import fingers_clear
from gangue_sorting.settings import ArmSettings
from gangue_sorting.values import PickTarget

GRASP_TOLERANCE = 0.025
WRONG_PICK_DISTANCE = 0.05
ERROR_BINS_PER_MM = 10
LARGEST_ERROR_MM = 1000
TOO_LATE = "too_late"


@dataclass(slots=True)
class Heap:
    count: int = 0
    mass: float = 0.0

    def add(self, mass: float) -> None:
        self.count += 1
        self.mass += mass


class Referee:
    """`surface_x` is a pick's commanded x, carried along by the belt, in surface coordinates."""

    def __init__(self, burden: Burden) -> None:
        self._burden = burden
        self._counts: Counter[str] = Counter()
        self._heaps: dict[str, Heap] = defaultdict(Heap)
        self._misses: dict[str, Heap] = defaultdict(Heap)
        self._errors = np.zeros(LARGEST_ERROR_MM * ERROR_BINS_PER_MM + 1, int)

    def grasp(self, arm: ArmSettings, pick: PickTarget, surface_x: float) -> str:
        """Closes the jaws. Returns why the grasp failed, or nothing if the lump is taken."""
        aimed_at, error = self._burden.nearest(surface_x, pick.y, or_removed=True)
        target, distance = self._burden.nearest(surface_x, pick.y)
        self._errors[math.ceil(min(error * 1000, LARGEST_ERROR_MM) * ERROR_BINS_PER_MM)] += 1
        self._counts["picks"] += 1
        if aimed_at and aimed_at.removed and error <= WRONG_PICK_DISTANCE:
            self._counts["double_picks"] += 1
        if target is None or distance > WRONG_PICK_DISTANCE:
            self._counts["wrong_picks"] += 1
            cause = "nothing_there"
        else:
            self._counts["coal_picked"] += not target.lump.is_gangue
            cause = self._failure(arm, pick, surface_x, target, distance)
            target.removed, target.miss_cause = not cause, cause
        self._counts["failed_picks"] += bool(cause)
        return cause

    def _failure(
        self, arm: ArmSettings, pick: PickTarget, surface_x: float, target: Carried, error: float
    ) -> str:
        if error > GRASP_TOLERANCE:
            return "off_centre"
        if target.lump.mass > arm.payload:
            return "too_heavy"
        point, angle = np.array([surface_x, pick.y]), pick.yaw + math.pi / 2
        opening = min(pick.gripper_opening, arm.max_opening)
        if not fingers_clear(arm, angle, opening, [target.lump.footprint - point]):
            return "finger_on_lump"
        neighbours = [
            other.lump.footprint - point
            for other in self._burden.around(*point)
            if other is not target and not other.removed
        ]
        return "" if fingers_clear(arm, angle, opening, neighbours) else "finger_on_neighbour"

    def dropped(self, pick: PickTarget, surface_x: float, cause: str) -> None:
        """An arm gave a pick up without a grasp."""
        self._counts["late_picks"] += cause == TOO_LATE
        target, distance = self._burden.nearest(surface_x, pick.y)
        if target and distance <= WRONG_PICK_DISTANCE:
            target.miss_cause = cause

    def left_the_belt(self, carried: Carried) -> None:
        lump = carried.lump
        kind = "gangue" if lump.is_gangue else "coal"
        self._heaps[kind].add(lump.mass)
        if carried.removed:
            self._heaps[f"{kind}_removed"].add(lump.mass)
        if lump.is_gangue and self._burden.is_pickable(lump):
            self._heaps["pickable"].add(lump.mass)
            if not carried.removed:
                self._heaps["missed"].add(lump.mass)
                self._misses[carried.miss_cause].add(lump.mass)

    def score(self) -> dict[str, Any]:
        """Shares and the pick error are None until there is something to take them from."""
        heaps = self._heaps
        gangue, removed = heaps["gangue"], heaps["gangue_removed"]
        pickable, missed = heaps["pickable"], heaps["missed"]
        counts = "picks coal_picked double_picks wrong_picks failed_picks late_picks"
        return {
            "gangue_mass_missed": _share(missed.mass, pickable.mass),
            "gangue_count_missed": _share(missed.count, pickable.count),
            "all_gangue_mass_missed": _share(gangue.mass - removed.mass, gangue.mass),
            "all_gangue_count_missed": _share(gangue.count - removed.count, gangue.count),
            **{name: self._counts[name] for name in counts.split()},
            "pick_error_mm_p50": self._error_mm(0.5),
            "pick_error_mm_p95": self._error_mm(0.95),
            "lumps": {
                name: _as_json(heaps[name])
                for name in ("gangue", "pickable", "gangue_removed", "coal", "coal_removed")
            },
            "misses": {cause: _as_json(heap) for cause, heap in sorted(self._misses.items())},
        }

    def _error_mm(self, quantile: float) -> float | None:
        running = np.cumsum(self._errors)
        if not running[-1]:
            return None
        return int(np.searchsorted(running, quantile * running[-1])) / ERROR_BINS_PER_MM


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _as_json(heap: Heap) -> dict[str, float]:
    return {"count": heap.count, "kg": round(heap.mass, 3)}

"""Random sequences of faults, each followed by a healthy period in which sorting must work."""

import random
from collections import Counter
from typing import Any

from gangue_sim.faults import Fault, FaultyRun, Kind
from gangue_sim.invariants import Violation, require
from gangue_sim.scenario import Scenario, changed, load_scenario

WARM_UP = 8.0  # s
NAMING_TIME = 1.0  # s
RECOVERY_TIME = 20.0  # s. A slip stands until enough lumps have crossed the view.
CROSSING = 5.8  # m from entering the view to being scored
JUDGED = 2.0  # m of belt after that
_PICTURE = {"belt_motion", "lumps_displaced"}
# The names under which each fault must stop picking, if it is alone and the belt runs.
NAMES = {
    Kind.CAMERA_SILENT: {"camera"},
    Kind.CAMERA_FROZEN: {"camera_frozen"},
    Kind.CAMERA_UNSTAMPED: {"camera"},
    Kind.CAMERA_CLOCK_OFF: {"camera"},
    Kind.CAMERA_STAMP_STUCK: {"camera"},
    Kind.CAMERA_RESIZED: {"image_size"},
    Kind.BOXES_FLOOD: {"too_many_detections"},
    Kind.ENCODER_SILENT: {"encoder"},
    Kind.ENCODER_STUCK: _PICTURE,
    Kind.ENCODER_LIFTED: _PICTURE,
    Kind.ENCODER_ZERO: _PICTURE,
}
_STOPS = [(9, 1), (1.5, 0), (14, 1), (2, 0.5), (11, 1), (0.5, -0.3)]
CELLS: list[dict[str, Any]] = [
    {},
    {"belt": {"speed": 1.2}, "camera": {"rate": 15}},
    {"belt": {"cycle": [{"seconds": s, "speed_factor": factor} for s, factor in _STOPS]}},
    {"arms": {"arm1": {"feedback": False}}, "encoder": {"wrap": 6.283185307}},
    {"camera": {"rate": 30}, "gangue_per_second": 1.37},
    {"belt": {"speed": 0.9}, "sorter": {"encoder": {"source": "configured_speed"}}},
]


def cell_for(seed: int) -> Scenario:
    """Variants of the reference cell, with a slower camera and encoder."""
    slower = changed(load_scenario("nominal"), {"camera": {"rate": 10}, "encoder": {"rate": 50}})
    return changed(slower, CELLS[seed % len(CELLS)])


class FaultSequences:
    """One cell, which keeps its state from one sequence to the next."""

    def __init__(self, seed: int) -> None:
        self.run = FaultyRun(cell_for(seed), seed)
        self.kinds: Counter[Kind] = Counter()
        self.pickable_kg = self.missed_kg = 0.0  # in the healthy periods
        self._seed, self._count = seed, 0
        self._rng = random.Random(seed)
        self.run.run(WARM_UP)

    def play(self, faults: list[tuple[float, Fault]] | None = None) -> None:
        """Takes faults with their start times, or draws some. Raises Violation."""
        if faults is None:
            faults = self._draw()
        self._count += 1
        try:
            self._inject(faults)
            self._recover()
            self.run.invariants.check_score(self.run.cell.score())
        except Violation as violation:
            where = f"seed {self._seed}, sequence {self._count}"
            raise Violation(f"{violation} ({where}): {faults}") from None

    def _draw(self) -> list[tuple[float, Fault]]:
        rng, arms = self._rng, list(self.run.cell.scenario.arms)
        drawn = [Fault.random(rng, arms) for _ in range(rng.randint(1, 5))]
        spread = rng.choice((0.2, 2, 4))
        return [(round(rng.uniform(0, spread), 3), f) for f in {f.kind: f for f in drawn}.values()]

    def _inject(self, faults: list[tuple[float, Fault]]) -> None:
        run, started = self.run, self.run.now
        events = [(start, "begin", fault) for start, fault in faults]
        events += [(start + fault.seconds, "end", fault) for start, fault in faults]
        start, first = faults[0] if faults else (0.0, None)
        if first and len(faults) == 1 and self._must_be_named(first):
            events.append((start + NAMING_TIME, "named", first))
        for time, what, fault in sorted(events, key=lambda event: event[0]):
            run.run(started + time - run.now)
            if what == "begin":
                self.kinds[fault.kind] += 1
                run.begin(fault)
            elif what == "end":
                run.end(fault.kind)
            else:
                run.invariants.check_stopped(run.sorter.status(run.sorter_time), NAMES[fault.kind])
        run.invariants.forget_open_picks()

    def _must_be_named(self, fault: Fault) -> bool:
        scenario = self.run.cell.scenario
        unused = "encoder" in scenario.sorter and fault.kind.startswith("encoder")
        lasts = fault.seconds > NAMING_TIME
        return fault.kind in NAMES and lasts and not (unused or scenario.belt.cycle)

    def _recover(self) -> None:
        """Like an operator, who tries enable until it holds."""
        run, deadline = self.run, self.run.now + RECOVERY_TIME
        healthy_from = run.cell.travel
        while run.cell.travel < healthy_from + CROSSING:
            run.run(0.25)
            if refusal := run.sorter.set_enabled(True, run.sorter_time):
                require(run.now < deadline, f"The cell recovers, but it says: {refusal}")
                healthy_from = run.cell.travel
        before = run.cell.score()
        self._ride(JUDGED)
        after = run.cell.score()
        self.pickable_kg += after["lumps"]["pickable"]["kg"] - before["lumps"]["pickable"]["kg"]
        self.missed_kg += _missed_kg(after) - _missed_kg(before)
        for _ in range(8):
            if _removed(run.cell.score()) > _removed(before):
                return
            self._ride(JUDGED)
        raise Violation("Sorting works again after enable")

    def _ride(self, metres: float) -> None:
        end = self.run.cell.travel + metres
        while self.run.cell.travel < end:
            self.run.run(0.25)


def _missed_kg(score: dict[str, Any]) -> float:
    return sum(heap["kg"] for heap in score["misses"].values())


def _removed(score: dict[str, Any]) -> int:
    return score["lumps"]["gangue_removed"]["count"]

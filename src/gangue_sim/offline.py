"""Runs the sorter against the simulated cell, without ROS and as fast as they go."""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gangue_base.errors import UserError
from gangue_sim.boxes import SyntheticDetector
from gangue_sim.cell import SimulatedCell
from gangue_sim.commissioning import calibration, sorting_settings
from gangue_sim.lumps import Lump
from gangue_sim.motion import sustained_rate
from gangue_sim.scenario import Scenario
from gangue_sorting.ledger import Ledger, LedgerSettings
from gangue_sorting.sorter import Sorter
from gangue_sorting.values import Detection, Frame, LumpOutcome

# A fixed start keeps runs exact, and one as large as a real clock's keeps its rounding.
START_TIME = 1_700_000_000.0
HEARTBEAT_RATE = 10.0

FrameDetector = Callable[[Sequence[Lump], float], list[Detection]]
OutcomeSink = Callable[[Sequence[LumpOutcome]], None]


class OfflineRun:
    """Carries the messages that topics would. To inject a fault, override the method for one."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        *,
        detector: FrameDetector | None = None,
        on_ended: OutcomeSink = lambda outcomes: None,
    ) -> None:
        self.cell = SimulatedCell(scenario, seed, start_time=START_TIME)
        self.sorter = Sorter(sorting_settings(scenario), calibration(scenario), f"sim{seed}")
        self.now = START_TIME
        self._detector = detector or SyntheticDetector(scenario.detections, self.cell.camera, seed)
        self._on_ended = on_ended
        self.exposed: deque[Frame] = deque()
        self._findings: dict[str, str] = {}
        # The phases differ, as those of separate devices do.
        self._events = heapq.merge(
            _every(scenario.encoder.rate, 0.0, self.read_encoder),
            _every(HEARTBEAT_RATE, 0.001, self.exchange_heartbeats),
            _every(scenario.camera.rate, 0.013, self.expose),
            _every(scenario.camera.rate, 0.013 + scenario.detections.latency, self.deliver_frame),
            key=lambda event: event[0],
        )
        self._next_event = next(self._events)

    def run(self, seconds: float) -> None:
        """Goes on from where the last call ended."""
        end = self.now + seconds
        while self._next_event[0] <= end:
            self.now, happen = self._next_event
            self.cell.advance_to(self.now)
            happen()
            self._next_event = next(self._events)
        self.now = end

    def read_encoder(self) -> None:
        self.sorter.on_encoder(self.now, self.cell.encoder_position, self.now)

    def exchange_heartbeats(self) -> None:
        for arm, arm_status in self.cell.arm_statuses():
            self.sorter.on_arm_status(arm, arm_status, self.now)
        status = self.sorter.status(self.now)
        self.cell.on_heartbeat(status.stamp, status.belt_travel, status.run_id)
        if status.frames:  # before the first frame, every input is still awaited
            for finding in (*status.faults, *status.warnings):
                self._findings.setdefault(finding.code, finding.message)
        self.step()

    def expose(self) -> None:
        camera = self.cell.camera
        detections = self._detector(self.cell.lumps_in_view(), self.cell.travel)
        self.exposed.append(Frame(self.now, detections, (camera.width, camera.height)))

    def deliver_frame(self) -> None:
        self.sorter.on_frame(self.exposed.popleft(), self.now)
        self.step()

    def step(self) -> None:
        for arm, result in self.cell.take_results():
            self.sorter.on_pick_result(arm, result, self.now)
        step = self.sorter.step(self.now)
        for pick in step.picks:
            self.cell.on_pick(pick)
        if step.ended:
            self._on_ended(step.ended)

    def summary(self) -> dict[str, Any]:
        """The truth's score, and under 'sorter' what the sorter believes."""
        scenario, status = self.cell.scenario, self.sorter.status(self.now)
        outcomes = [
            {
                "class": each.class_name,
                "outcome": str(each.outcome),
                "reason": str(each.reason),
                "count": each.count,
                "kg": round(each.mass, 3),
            }
            for each in status.outcomes
        ]
        return {
            "seconds": round(self.now - START_TIME, 3),
            "load": round(scenario.gangue_per_second / sustained_rate(scenario), 3),
            **self.cell.score(),
            "sorter": {"cancels": status.cancels, "outcomes": outcomes, "findings": self._findings},
        }


def simulate(scenario: Scenario, seed: int) -> dict[str, Any]:
    """The summary of one whole run on synthetic detections."""
    run = OfflineRun(scenario, seed)
    run.run(scenario.seconds)
    return run.summary()


@contextmanager
def recording(path: Path | None, scenario: Scenario) -> Iterator[OutcomeSink]:
    """Writes a run's outcomes to a new ledger, dated as if the run had just ended."""
    if path is None:
        yield lambda outcomes: None
        return
    settings = LedgerSettings(path=str(path))
    if path.expanduser().exists():
        raise UserError(f"{path} exists. Simulated lumps go into a new ledger: give another name.")
    shift = time.time() - scenario.seconds - START_TIME
    with closing(Ledger(settings, "", "simulation", scenario.arms)) as ledger:
        yield lambda outcomes: ledger.record([replace(o, time=o.time + shift) for o in outcomes])
    if ledger.problem:
        raise UserError(ledger.problem)


def _every(
    rate: float, phase: float, happen: Callable[[], None]
) -> Iterator[tuple[float, Callable[[], None]]]:
    return ((START_TIME + phase + count / rate, happen) for count in itertools.count())

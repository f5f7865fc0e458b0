"""Faults of the camera, encoder, clock, sorter and arms, injected between the cores."""

import math
import random
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from gangue_sim.commissioning import calibration, sorting_settings
from gangue_sim.invariants import Invariants
from gangue_sim.offline import OfflineRun
from gangue_sim.scenario import Scenario
from gangue_sorting.sorter import Sorter
from gangue_sorting.values import Detection, Frame, PickOutcome, PickResult, PickTarget

_NONSENSE = [
    Detection(math.nan, 100, 50, 50, [("gangue", 0.9)]),
    Detection(300, 300, -50, 50, [("gangue", 0.9)]),
    Detection(500, 300, 50, 50, []),
]
_PHANTOM = Detection(1130, 300, 70, 60, [("gangue", 0.9)])


class Kind(StrEnum):
    CAMERA_SILENT = auto()
    CAMERA_FROZEN = auto()
    CAMERA_BLANK = auto()  # frames with no boxes
    CAMERA_UNSTAMPED = auto()
    CAMERA_CLOCK_OFF = auto()
    CAMERA_STAMP_STUCK = auto()
    CAMERA_RESIZED = auto()
    BOXES_NONSENSE = auto()
    BOXES_FLOOD = auto()
    BOX_PHANTOM = auto()  # one that stays where it is, as a stain on the lens makes
    ENCODER_SILENT = auto()
    ENCODER_STUCK = auto()  # and then catches up
    ENCODER_LIFTED = auto()  # and never makes up what it missed
    ENCODER_ZERO = auto()
    ENCODER_JUMP = auto()
    ENCODER_RESET = auto()
    CLOCK_STEP = auto()  # of every computer
    SORTER_CLOCK_OFF = auto()
    SORTER_KILLED = auto()
    SORTER_STALLED = auto()
    SECOND_SORTER = auto()
    DISABLED = auto()
    ARM_ABSENT = auto()  # what is sent meanwhile is lost
    ARM_CUT_OFF = auto()  # what is sent meanwhile arrives afterwards
    ARM_NOT_READING = auto()
    ARM_RESTART = auto()
    ARM_UNKNOWN_IDS = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    kind: Kind
    seconds: float
    amount: float = 0.0  # s for a clock, and m for a jump
    arm: str = "arm1"

    @classmethod
    def random(cls, rng: random.Random, arms: list[str]) -> "Fault":
        def spread(low: float, high: float) -> float:
            return round(low * (high / low) ** rng.random(), 3)

        kind = rng.choice(list(Kind))
        size = spread(0.02, 3) if rng.random() < 0.7 else spread(3, 4000)
        if kind == Kind.CAMERA_CLOCK_OFF:
            size += 1  # a smaller steady offset looks like latency, and is for calibration to find
        return cls(kind, spread(0.05, 7), size * rng.choice((-1, 1)), rng.choice(arms))


@dataclass(slots=True)
class _Link:
    """What waits to go to an arm, and to come from it."""

    picks: list[PickTarget] = field(default_factory=list)
    results: list[PickResult] = field(default_factory=list)


class FaultyRun(OfflineRun):
    """`now` is the true time. The arms have their own sound link to the encoder."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        super().__init__(scenario, seed)
        self.invariants = Invariants()
        self.active: dict[Kind, Fault] = {}
        self._sorters = [self.sorter]  # the oldest first
        self.rival: Sorter | None = None
        self._starts = 0
        self._links = {arm: _Link() for arm in scenario.arms}
        self._clock_offset = self._count_offset = self._held_position = 0.0
        self._last_frame = Frame(0.0, [])

    @property
    def sorter_time(self) -> float:
        own = self.active.get(Kind.SORTER_CLOCK_OFF)
        return self.now + self._clock_offset + (own.amount if own else 0.0)

    def begin(self, fault: Fault) -> None:
        """One fault of each kind can be active."""
        self.cell.advance_to(self.now)
        self.active[fault.kind] = fault
        match fault.kind:
            case Kind.ENCODER_JUMP:
                self._count_offset += fault.amount / self.cell.scenario.encoder.scale
            case Kind.ENCODER_RESET:
                self._count_offset = -self.cell.encoder_position
            case Kind.CLOCK_STEP:
                self._clock_offset += fault.amount
            case Kind.SORTER_KILLED:
                self._sorters.remove(self.sorter)
            case Kind.SECOND_SORTER:
                self.rival = self._start_sorter()
            case Kind.DISABLED:
                for sorter in self._listening():
                    sorter.set_enabled(False, self.sorter_time)
            case Kind.ARM_RESTART:
                self.cell.restart_arm(fault.arm)
                self._links[fault.arm] = _Link()

    def end(self, kind: Kind) -> None:
        self.cell.advance_to(self.now)
        del self.active[kind]
        match kind:
            case Kind.ENCODER_LIFTED:
                self._count_offset = self._held_position - self.cell.encoder_position
            case Kind.SORTER_KILLED:
                self.sorter = self._start_sorter()
            case Kind.SECOND_SORTER if self.rival:
                self._sorters.remove(self.rival)

    def read_encoder(self) -> None:
        active = self.active
        if not (Kind.ENCODER_STUCK in active or Kind.ENCODER_LIFTED in active):
            self._held_position = self.cell.encoder_position + self._count_offset
        position = 0.0 if Kind.ENCODER_ZERO in active else self._held_position
        if Kind.ENCODER_SILENT not in active:
            for sorter in self._listening():
                sorter.on_encoder(self.now + self._clock_offset, position, self.sorter_time)

    def expose(self) -> None:
        super().expose()
        frame, active = self.exposed.pop(), self.active
        stamp, boxes, size = frame.stamp + self._clock_offset, frame.detections, frame.image_size
        if Kind.BOXES_NONSENSE in active:
            boxes = [*boxes, *_NONSENSE]
        if Kind.BOX_PHANTOM in active:
            boxes = [*boxes, _PHANTOM]
        if Kind.CAMERA_FROZEN in active:
            boxes = self._last_frame.detections
        if Kind.CAMERA_STAMP_STUCK in active:
            stamp = self._last_frame.stamp
        self._last_frame = Frame(stamp, boxes)
        if Kind.CAMERA_BLANK in active:
            boxes = []
        if Kind.BOXES_FLOOD in active:
            boxes = [_PHANTOM] * 6000
        if fault := active.get(Kind.CAMERA_CLOCK_OFF):
            stamp += fault.amount
        if Kind.CAMERA_UNSTAMPED in active:
            stamp = 0.0
        if Kind.CAMERA_RESIZED in active:
            size = (640, 360)
        self.exposed.append(Frame(stamp, boxes, size))

    def deliver_frame(self) -> None:
        frame = self.exposed.popleft()
        if Kind.CAMERA_SILENT not in self.active:
            for sorter in self._listening():
                sorter.on_frame(frame, self.sorter_time)
            self.step()

    def exchange_heartbeats(self) -> None:
        now, sorters = self.sorter_time, self._listening()
        apart = self._arms_with(Kind.ARM_ABSENT, Kind.ARM_CUT_OFF)
        for arm, arm_status in self.cell.arm_statuses():
            for sorter in sorters if arm not in apart else ():
                sorter.on_arm_status(arm, arm_status, now)
                self.invariants.heard(arm, self.now)
        for sorter in sorters:
            status = sorter.status(now)
            stamp = status.stamp - self._clock_offset
            self.cell.on_heartbeat(stamp, status.belt_travel, status.run_id, unheard_by=apart)
            for other in sorters:
                other.on_heartbeat(status.run_id, status.state, now)
        self.step()

    def step(self) -> None:
        absent, apart = self._arms_with(Kind.ARM_ABSENT), self._arms_with(Kind.ARM_CUT_OFF)
        self._deliver_results(absent, apart)
        for sorter in self._listening():
            step = sorter.step(self.sorter_time)
            if step.picks or step.ended:
                is_second = sorter is not self._sorters[0]
                self.invariants.check(step, sorter.status(self.sorter_time), is_second, self.now)
            for pick in step.picks:
                if pick.arm not in absent:
                    self._links[pick.arm].picks.append(pick)
        for arm, link in self._links.items():
            if link.picks and arm not in apart | self._arms_with(Kind.ARM_NOT_READING):
                for pick in link.picks:
                    self.cell.on_pick(_shifted(pick, -self._clock_offset))
                link.picks.clear()

    def _deliver_results(self, absent: set[str], apart: set[str]) -> None:
        for arm, result in self.cell.take_results():
            self.invariants.reported(result)
            if arm not in absent:
                self._links[arm].results.append(result)
        for arm in self._arms_with(Kind.ARM_UNKNOWN_IDS):
            for pick_id in ("", "gone-p7", f"{self.sorter.run_id}-p0"):
                result = PickResult(self.now, pick_id, 1, PickOutcome.SUCCEEDED)
                self._links[arm].results.append(result)
        for arm, link in self._links.items():
            if link.results and arm not in apart and Kind.SORTER_STALLED not in self.active:
                for result in link.results:
                    for sorter in self._sorters:
                        sorter.on_pick_result(arm, result, self.sorter_time)
                link.results.clear()

    def _listening(self) -> list[Sorter]:
        return [] if Kind.SORTER_STALLED in self.active else self._sorters

    def _arms_with(self, *kinds: Kind) -> set[str]:
        return {fault.arm for kind, fault in self.active.items() if kind in kinds}

    def _start_sorter(self) -> Sorter:
        """It starts enabled, which a real one does not, since that is the harder case."""
        self._starts += 1
        scenario = self.cell.scenario
        run_id = f"start{self._starts:06}"  # sorts after the first
        self._sorters.append(Sorter(sorting_settings(scenario), calibration(scenario), run_id))
        return self._sorters[-1]


def _shifted(pick: PickTarget, seconds: float) -> PickTarget:
    grasp, commit = pick.grasp_time + seconds, pick.commit_time + seconds
    return replace(pick, grasp_time=grasp, commit_time=commit)

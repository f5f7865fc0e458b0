"""Boxes in, picks out. The same inputs always give the same outputs."""

import math
from collections.abc import Mapping, Sequence

from gangue_sorting.arms import Arm
from gangue_sorting.calibration import Calibration
from gangue_sorting.gate import Gate
from gangue_sorting.layout import doubts
from gangue_sorting.line import Line
from gangue_sorting.motion import Belt
from gangue_sorting.senses import FAULT_HOLD, WARNING_HOLD, Senses
from gangue_sorting.settings import SortingSettings
from gangue_sorting.values import (
    ArmStatus,
    ArmSummary,
    CameraInfo,
    CellState,
    CellStatus,
    Frame,
    LumpArray,
    ModelInfo,
    PickOutcome,
    PickResult,
    Reason,
    Step,
)

CLOCK_JITTER = 0.005  # s backward that is not a jump
CLOCK_GAP = 0.5  # s without a call, after which arms have dropped their picks
OTHER_SORTER_TIMEOUT = 1.5  # s


class Sorter:
    """Call `step` after each frame, and at least ten times a second.

    `run_id` starts every id, so it must be new at each start. Of two sorters in one namespace,
    the one whose `run_id` sorts later does not pick.
    """

    def __init__(
        self, settings: SortingSettings, calibration: Calibration | None, run_id: str
    ) -> None:
        if calibration:
            settings = calibration.applied_to(settings)
        self.run_id = run_id
        self._settings = settings
        self._gate = Gate(settings.start_enabled)
        self._senses = Senses(settings, calibration, self._gate)
        upstream_first = sorted(settings.arms.items(), key=lambda arm: arm[1].zone_start_x)
        timeout = settings.planning.arm_timeout
        self._arms = {name: Arm(name, arm, timeout) for name, arm in upstream_first}
        self._line = Line(settings, run_id, list(self._arms.values()), self._senses, self._gate)
        self._now: float | None = None
        for code, doubt in doubts(settings.arms).items():
            self._gate.warnings.set(code, doubt)
        if calibration is None:
            self._gate.faults.set(
                "no_calibration",
                "There is no calibration, so boxes cannot be placed on the belt. Set 'calibration' "
                "to a calibration file.",
            )
        if not self._arms:
            self._gate.faults.set(
                "no_arms",
                "No arm is configured. Give arms.<name>.zone_start_x and zone_end_x for each.",
            )

    def on_encoder(self, stamp: float, position: float, now: float) -> None:
        self._senses.on_encoder(stamp, position, self._tick(now))

    def on_encoder_joints(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], now: float
    ) -> None:
        self._senses.on_joints(stamp, names, positions, self._tick(now))

    def on_camera_info(self, info: CameraInfo, now: float) -> None:
        self._tick(now)
        self._senses.on_camera_info(info)

    def on_label_info(self, labels: Mapping[int, str], now: float) -> None:
        self._tick(now)
        self._senses.reader.set_labels(labels)

    def on_model_info(self, model: ModelInfo, now: float) -> None:
        self._tick(now)
        refusal = ""
        if model.simulation_only and model.name not in self._settings.allowed_simulation_models:
            refusal = (
                f"The model '{model.name}' has seen only simulation, and may take coal for gangue. "
                "Train one on this belt, or add its name to allowed_simulation_models."
            )
        elif "simulation_model" in self._gate.faults:
            self._senses.lose_tracks()  # their classes are the refused model's
        self._gate.faults.set("simulation_model", refusal)

    def on_frame(self, frame: Frame, now: float) -> None:
        self._senses.on_frame(frame, self._tick(now))

    def on_arm_status(self, arm: str, status: ArmStatus, now: float) -> None:
        self._arms[arm].on_status(status, self._tick(now))

    def on_pick_result(self, arm: str, result: PickResult, now: float) -> None:
        now = self._tick(now)
        if not result.id.startswith(f"{self.run_id}-"):
            self._gate.warnings.set(
                "unknown_pick",
                f"Arm '{arm}' reported on pick '{result.id[:60]}', which this sorter did not send. "
                "That is harmless just after a restart. If it goes on, check the arm's controller.",
                now + WARNING_HOLD,
            )
        if result.outcome not in tuple(PickOutcome):
            self._gate.warnings.set(
                "unknown_outcome",
                f"Arm '{arm}' sent a result with the outcome {result.outcome}, which is ignored. "
                "Have its controller set one of PickResult's OUTCOME constants.",
                now + WARNING_HOLD,
            )
        self._line.on_result(self._arms[arm], result, self._belt(now))

    def on_heartbeat(self, run_id: str, state: int, now: float) -> None:
        now = self._tick(now)
        outranks = run_id < self.run_id or (state == CellState.PICKING != self._gate.state)
        if run_id != self.run_id and outranks:
            self._gate.faults.set(
                "second_sorter",
                f"Another sorter (run {run_id[:60]}) is running in this namespace. Stop one, or "
                "give each its own namespace.",
                now + OTHER_SORTER_TIMEOUT,
            )

    def set_enabled(self, enabled: bool, now: float) -> str:
        """Returns why that was refused, or nothing if it is done."""
        self._check(now)
        return self._gate.set_enabled(enabled)

    def step(self, now: float) -> Step:
        return self._line.step(self._belt(self._check(now)))

    def close(self, now: float) -> Step:
        """Cancels every pick and ends every lump. There are no picks after this."""
        self._gate.faults.set("closed", "The sorter is shutting down.")
        return self._line.close(self._belt(self._tick(now)), Reason.SHUTDOWN)

    def status(self, now: float) -> CellStatus:
        belt = self._belt(self._check(now))
        picks, cancels = self._line.pick_counts
        view = self._senses.camera.view if self._senses.camera else (0.0, 0.0)
        return CellStatus(
            stamp=now,
            run_id=self.run_id,
            state=self._gate.state,
            faults=self._gate.faults.all(),
            warnings=self._gate.warnings.all(),
            belt_travel=belt.travel,
            belt_speed=belt.speed,
            view_start_x=view[0],
            view_end_x=view[1],
            arms=tuple(_summary(arm, now) for arm in self._arms.values()),
            frames=self._senses.frames,
            picks=picks,
            cancels=cancels,
            outcomes=self._line.tally.counts(),
        )

    def lumps(self, now: float) -> LumpArray:
        travel = self._belt(self._tick(now)).travel
        return LumpArray(now, travel, self._line.describe(travel))

    def _belt(self, now: float) -> Belt:
        travel = self._senses.travel
        return Belt(now, travel.at(now), travel.speed, travel.usual_speed)

    def _check(self, now: float) -> float:
        now = self._tick(now)
        self._senses.check(now)
        self._gate.update(now)
        return now

    def _tick(self, now: float) -> float:
        """Notices jumps of the clock. Returns `now`, less any jitter."""
        last = now if self._now is None else self._now
        if -CLOCK_JITTER <= now - last <= CLOCK_GAP:
            self._now = max(now, last)
            return self._now
        if not math.isfinite(now):
            raise ValueError(f"The time is {now}.")
        self._now, backward = now, now < last
        if last == 0:  # ROS's simulated time is zero until the first /clock
            self._senses.clock_stepped(backward=True)
            return now
        if backward:
            self._gate.clock_went_back(last - now)
            self._line.close_down(last, Reason.TRACK_LOST, restamp=now)
            for arm in self._arms.values():
                arm.restart()
        self._senses.clock_stepped(backward)
        what = "went back" if backward else "went forward, or the sorter stalled,"
        self._gate.faults.set(
            "clock_jump",
            f"The clock {what} by {abs(now - last):.1f} s. If this is not a looping bag, let the "
            "clock be slewed and not stepped, and check the computer's load.",
            now + FAULT_HOLD,
        )
        return now


def _summary(arm: Arm, now: float) -> ArmSummary:
    trouble, own = arm.trouble(now), arm.settings
    zone = own.zone_start_x, own.zone_end_x, own.zone_min_y, own.zone_max_y
    open_picks = len(arm.offered) + len(arm.under_way)
    return ArmSummary(arm.name, not trouble, trouble, *zone, open_picks)

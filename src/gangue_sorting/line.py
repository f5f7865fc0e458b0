"""One step of the sorting line: survey the lumps, plan, dispatch, and end what has passed."""

import math
from dataclasses import replace

import numpy as np

from gangue_sorting.arms import Arm
from gangue_sorting.dispatch import Dispatcher
from gangue_sorting.gate import Gate
from gangue_sorting.inventory import Inventory, Tracked
from gangue_sorting.motion import Belt, Job
from gangue_sorting.planner import Planner
from gangue_sorting.senses import Senses
from gangue_sorting.settings import SortingSettings
from gangue_sorting.tally import Tally
from gangue_sorting.values import (
    GANGUE,
    CellState,
    Lump,
    LumpOutcome,
    Outcome,
    PickOutcome,
    PickResult,
    Reason,
    Step,
)

SURVEY_PERIOD = 0.2  # s
DISPATCH_PERIOD = 0.09  # s
OFTEN = 0.045  # s between steps
COMMIT_RANGE = 1.5  # s before its zone within which an earlier sorter may have committed a lump
RUN_OUT = 0.3  # m past the last zone, up to which a lump can be in a gripper's way
RUN_BACK = 10.0  # m upstream of the view, beyond which a reversed belt has lost a lump


class Line:
    def __init__(
        self, settings: SortingSettings, run_id: str, arms: list[Arm], senses: Senses, gate: Gate
    ) -> None:
        self.tally = Tally()
        self._arms, self._senses, self._gate = arms, senses, gate
        self._configured_speed = settings.encoder.configured_speed
        self._inventory = Inventory(settings, [arm.settings for arm in arms])
        self._planner = Planner(settings.planning, arms)
        lead = settings.planning.commit_lead
        self._dispatcher = Dispatcher(run_id, arms, self._inventory, senses.travel, lead)
        self._jobs: dict[int, Job] = {}
        self._available = [False] * len(arms)
        self._ended: list[int] = []  # whose tracks are still to be dropped
        self._lost_count = senses.lost_count
        self._surveyed = self._dispatched = self._stepped = -math.inf
        self._tracked_frames, self._had_jobs = 0, False
        self._work: str | None = None  # what the last step spent its time on

    @property
    def pick_counts(self) -> tuple[int, int]:
        return self._dispatcher.picks, self._dispatcher.cancels

    def step(self, belt: Belt) -> Step:
        now, dispatcher = belt.time, self._dispatcher
        available = [not arm.trouble(now) for arm in self._arms]
        dispatcher.commit(now, available)
        for arm, was, still_is in zip(self._arms, self._available, available, strict=True):
            if was and not still_is:
                dispatcher.cut_off(arm, now)
        if self._lost_count != self._senses.lost_count:
            self._lost_count = self._senses.lost_count
            self.close_down(now, Reason.TRACK_LOST)
        has_time = self._take_stock(belt, available)
        state = self._gate.state
        if state == CellState.PICKING:
            self._pick(belt, may_think=has_time)
        else:
            dispatcher.cancel_all(now, _HINDRANCES[state])
            self._planner.clear()
            for arm in self._arms:
                arm.free(belt)
        return self._hand_over(now)

    def on_result(self, arm: Arm, result: PickResult, belt: Belt) -> None:
        if lump := self._dispatcher.on_result(arm, result, belt):
            self._end(lump, belt.time, Reason.PICKED)
        elif result.outcome != PickOutcome.SUCCEEDED:
            self._list_jobs(self._available)
            self._planner.is_stale = True

    def close(self, belt: Belt, reason: Reason) -> Step:
        self._dispatcher.commit(belt.time, self._available)
        self._dispatcher.cancel_all(belt.time, reason)
        self._survey(belt, self._available)
        self.close_down(belt.time, reason)
        self._drop_ended_tracks()
        return self._hand_over(belt.time)

    def close_down(self, now: float, reason: Reason, restamp: float | None = None) -> None:
        """Ends every lump. `restamp` is the time for the cancels, if the clock has changed."""
        for lump in list(self._inventory.lumps.values()):
            self._end(lump, now, reason)
        self._planner.clear()
        self._inventory.inherited_from = math.inf
        self._surveyed = self._dispatched = -math.inf
        if restamp is not None:
            outbox = self._dispatcher.outbox
            outbox[:] = [replace(pick, stamp=restamp) for pick in outbox]

    def describe(self, travel: float) -> tuple[Lump, ...]:
        state, lumps = self._gate.state, []
        for lump in self._inventory.lumps.values():
            pick = self._dispatcher.open.get(lump.serial)
            pick = None if pick and pick.called_off else pick
            reason = lump.obstacle or _HINDRANCES.get(state) or lump.setback or ""
            if not reason and not any(lump.serial in planned for planned in self._planner.plan):
                reason = lump.hindrance
            lumps.append(
                Lump(
                    id=self._dispatcher.lump_id(lump),
                    class_name=lump.class_name,
                    confidence=lump.confidence,
                    x=lump.centre.real + travel,
                    y=lump.centre.imag,
                    z=lump.height / 2,
                    yaw=self._inventory.yaw(lump),
                    size=lump.size,
                    mass=lump.mass,
                    arm=pick.arm.name if pick else "",
                    committed=bool(pick and pick.announced),
                    reason="" if pick else str(reason or "planned"),
                )
            )
        return tuple(lumps)

    def _take_stock(self, belt: Belt, available: list[bool]) -> bool:
        """Brings lumps, grips and jobs up to date. Returns whether that leaves time to plan.

        While steps come often, each does one large piece of work, so that none takes long.
        """
        now, tracked = belt.time, self._senses.tracked_frames
        often = now - self._stepped < OFTEN
        last, work = self._work, None
        if often and tracked != self._tracked_frames and last != "tracking":
            work = "tracking"
        elif now - self._surveyed >= SURVEY_PERIOD:
            work = "survey"
            self._survey(belt, available)
        if not (often and (work or last == "grips")) and self._inventory.find_grips():
            work = "grips"
        if work in ("survey", "grips") or available != self._available:
            self._list_jobs(available)
        self._stepped, self._tracked_frames, self._work = now, tracked, work
        return not (often and work)

    def _pick(self, belt: Belt, may_think: bool) -> None:
        dispatcher, planner = self._dispatcher, self._planner
        # A belt that runs backward brings nothing to wait for, and outruns the model.
        jobs = self._jobs if belt.speed >= 0 and self._senses.is_sure(belt.time) else {}
        if bool(jobs) != self._had_jobs:
            self._had_jobs, self._dispatched, planner.is_stale = bool(jobs), -math.inf, True
        replanned = False
        if may_think:
            taken = {serial for serial, pick in dispatcher.open.items() if pick.firm}
            replanned = planner.think(jobs, taken, belt)
        if replanned or belt.time - self._dispatched >= DISPATCH_PERIOD:
            self._dispatched = belt.time
            planner.is_stale |= not dispatcher.follow(planner.plan, jobs, belt)
            dispatcher.commit(belt.time, self._available)

    def _list_jobs(self, available: list[bool]) -> None:
        jobs = self._inventory.jobs(available)
        if jobs.keys() - self._jobs.keys() or available != self._available:
            self._planner.is_stale = True
        if self._jobs.keys() - jobs.keys() or available != self._available:
            self._dispatched = -math.inf
            planned = (serial for serials in self._planner.plan for serial in serials)
            self._planner.is_stale |= any(s in self._jobs and s not in jobs for s in planned)
        self._jobs, self._available = jobs, available

    def _survey(self, belt: Belt, available: list[bool]) -> None:
        now, senses, inventory = belt.time, self._senses, self._inventory
        self._surveyed = now
        camera, tracker = senses.camera, senses.tracker
        if not (camera and tracker) or senses.tracking_since is None:
            return
        rival = "second_sorter" in self._gate.faults
        if self._arms and (rival or inventory.inherited_from == math.inf):
            speed = belt.usual_speed or self._configured_speed
            first_x = self._arms[0].motion.start_x - COMMIT_RANGE * speed
            inventory.inherit(first_x - (belt.travel if rival else senses.tracking_since))
        for lump in self._dispatcher.assumed_done(now):
            self._end(lump, now, Reason.NO_FEEDBACK)
        self._drop_ended_tracks()
        for lump in inventory.survey(tracker, camera, belt.travel):
            self._end(lump, now, Reason.TRACK_LOST)
        for pick in list(self._dispatcher.open.values()):
            if pick.firm and not pick.begun and pick.lump.obstacle:
                self._dispatcher.cancel(pick, now, pick.lump.reason)

        last_x = max([camera.view[1], *(arm.motion.end_x for arm in self._arms)]) + RUN_OUT
        surface_x = tracker.tracks["state"][:, 0]
        passed = surface_x + belt.travel > last_x
        beyond = passed | (surface_x + belt.travel < camera.view[0] - RUN_BACK)
        for serial in tracker.tracks["serial"][beyond].tolist():
            if serial not in inventory.lumps:
                self._ended.append(serial)
            elif not self._dispatcher.awaits_result(lump := inventory.lumps[serial], now):
                downstream = lump.centre.real + belt.travel > camera.view[0]
                self._end(lump, now, None if downstream else Reason.TRACK_LOST)
        self._note_hindrances(belt, available)
        self._report(belt)

    def _note_hindrances(self, belt: Belt, available: list[bool]) -> None:
        stopped = _HINDRANCES.get(self._gate.state)
        for arm, is_available in zip(self._arms, available, strict=True):
            if stopped or not is_available:
                for lump in self._inventory.lumps.values():
                    if arm.motion.start_x <= lump.centre.real + belt.travel <= arm.motion.end_x:
                        lump.hindrance = stopped or Reason.ARM_UNAVAILABLE

    def _report(self, belt: Belt) -> None:
        faults, warnings, scale = self._gate.faults, self._gate.warnings, self._inventory.scale
        oversize = [lump for lump in self._inventory.lumps.values() if lump.oversize]
        message = ""
        if oversize:
            lump = max(oversize, key=lambda lump: lump.mass)
            length, width, _ = lump.size
            message = (
                f"Lump {self._dispatcher.lump_id(lump)} ({length:.2f} x {width:.2f} m, about "
                f"{lump.mass:.0f} kg) is {str(lump.oversize).replace('_', ' ')} for every arm, and "
                "may jam the crusher. Have it taken off the belt."
            )
        warnings.set("oversize", message)
        message = (
            f"The belt seems to run {abs(scale.error):.1%} {'more' if scale.error > 0 else 'less'} "
            "than its measured travel. Check the encoder's wheel for slip or wear, then "
            "encoder.scale (or encoder.configured_speed) and the calibration."
        )
        if "belt_scale" in faults and not scale.is_wrong:
            self._senses.lose_tracks()  # they were placed while it was wrong
        faults.set("belt_scale", message if scale.is_wrong else "")
        doubtful = scale.is_doubtful and not scale.is_wrong
        warnings.set("belt_scale", f"{message} Or the lumps have an odd shape." if doubtful else "")

    def _end(self, lump: Tracked, now: float, cause: Reason | None) -> None:
        """`cause` is what ends it, or None if it has simply passed the arms."""
        by_pick = self._dispatcher.close(lump, now, cause or lump.reason)
        reason: Reason
        if cause == Reason.PICKED:
            outcome, reason = Outcome.REMOVED, cause
        elif by_pick:
            outcome, reason = by_pick
        else:
            outcome = Outcome.MISSED if lump.class_name == GANGUE else Outcome.PASSED
            reason = (lump.veto or cause) if cause else lump.reason
        self.tally.add(
            LumpOutcome(
                id=self._dispatcher.lump_id(lump),
                time=now,
                class_name=lump.class_name,
                confidence=lump.confidence,
                mass=lump.mass,
                size=lump.size,
                outcome=outcome,
                reason=reason,
                arm=lump.arm,
                arm_seconds=lump.arm_seconds,
            )
        )
        self._inventory.remove(lump, picked=outcome in (Outcome.REMOVED, Outcome.UNCONFIRMED))
        self._jobs.pop(lump.serial, None)
        self._ended.append(lump.serial)

    def _drop_ended_tracks(self) -> None:
        if self._ended and (tracker := self._senses.tracker):
            tracker.keep(np.isin(tracker.tracks["serial"], self._ended, invert=True))
        self._ended.clear()

    def _hand_over(self, now: float) -> Step:
        dispatcher = self._dispatcher
        picks, dispatcher.outbox = tuple(dispatcher.outbox), []
        return Step(picks, dispatcher.newly_committed(now), self.tally.take())


_HINDRANCES = {CellState.DISABLED: Reason.DISABLED, CellState.FAULT: Reason.FAULT}

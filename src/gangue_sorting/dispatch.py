"""The life of a pick: offered, revised, committed, cancelled, reported, handed on."""

import math
from dataclasses import replace

from gangue_sorting.arms import Arm, Pick
from gangue_sorting.inventory import Inventory, Tracked
from gangue_sorting.motion import ArmAt, Belt, Grasp, Job
from gangue_sorting.policies import Plan
from gangue_sorting.travel import Travel
from gangue_sorting.values import (
    GANGUE,
    Action,
    Outcome,
    PickOutcome,
    PickResult,
    PickTarget,
    Reason,
)

NOTICE = 0.8  # s before its commit time that a pick is sent
SPARE = 0.015  # s in hand at the window's end. Plans keep more, so that noise does not undo them.
RETIMED = 0.025  # s: smaller changes are not worth a revision
MOVED = 0.004  # m
RESULT_TIMEOUT = 3.0  # s after the model has the arm finish


class Dispatcher:
    """A lump has one open pick at most, and keeps a firm one until its arm reports on it."""

    def __init__(
        self, run_id: str, arms: list[Arm], inventory: Inventory, travel: Travel, lead: float
    ) -> None:
        self.open: dict[int, Pick] = {}  # by the lump's serial
        self.outbox: list[PickTarget] = []
        self.picks = self.cancels = 0
        self._run_id, self._arms, self._lead = run_id, arms, lead
        self._inventory, self._travel = inventory, travel
        self._sent: dict[int, dict[str, Pick]] = {}  # a withdrawn pick may yet be reported
        self._serials: dict[str, int] = {}
        self._unannounced: list[Pick] = []

    def lump_id(self, lump: Tracked) -> str:
        return f"{self._run_id}-{lump.serial}"

    def commit(self, now: float, available: list[bool]) -> None:
        for arm, is_available in zip(self._arms, available, strict=True):
            # An arm that is cut off acts on its own for as long as a cancel would take to arrive.
            horizon = now + (self._lead / 2 if is_available else self._lead)
            while arm.offered and arm.offered[0].target.commit_time <= horizon:
                pick = arm.offered.pop(0)
                pick.firm = True
                arm.under_way.append(pick)
                self._unannounced.append(pick)

    def newly_committed(self, now: float) -> tuple[PickTarget, ...]:
        due = [pick for pick in self._unannounced if pick.target.commit_time <= now]
        for pick in due:
            self._unannounced.remove(pick)
            pick.announced = True
        return tuple(pick.target for pick in due)

    def follow(self, plan: Plan, jobs: dict[int, Job], belt: Belt) -> bool:
        """Sends what is due of the plan. Returns whether all of that could still be done."""
        intact = True
        wanted: dict[int, tuple[Arm, Job, Grasp]] = {}
        for index, (arm, serials) in enumerate(zip(self._arms, plan, strict=True)):
            at = arm.free(belt)
            for serial in serials:
                job, pick = jobs.get(serial), self.open.get(serial)
                if not (job and job.values[index]) or (pick and pick.firm) or at.time == math.inf:
                    continue
                start = ArmAt(max(at.time, belt.time + self._lead), at.x)
                grasp = arm.motion.grasp(start, job, belt, SPARE)
                if grasp is None:
                    intact = False
                    continue
                if grasp.departure - self._lead > belt.time + NOTICE * (2 if pick else 1):
                    break
                wanted[serial], at = (arm, job, grasp), grasp.then
        for arm in self._arms:
            for pick in list(arm.offered):
                if pick.lump.serial not in wanted or wanted[pick.lump.serial][0] is not arm:
                    self.cancel(pick, belt.time, Reason.ARMS_BUSY)
            arm.offered.clear()
        for serial, (arm, _, grasp) in wanted.items():
            arm.offered.append(self._offer(self._inventory.lumps[serial], arm, grasp, belt))
        return intact

    def cancel(self, pick: Pick, now: float, reason: Reason) -> None:
        finished = pick.begun and pick.grasp and now > pick.grasp.then.time
        if pick.target.action == Action.CANCEL or finished:
            return
        revision = pick.target.revision + 1
        pick.target = replace(pick.target, stamp=now, revision=revision, action=Action.CANCEL)
        self.outbox.append(pick.target)
        self.cancels += 1
        if pick.begun or (pick.announced and pick.arm.settings.pick_pose):
            return
        pick.arm.give_up(pick, now)
        if pick in self._unannounced:
            self._unannounced.remove(pick)
        if not pick.firm:
            del self.open[pick.lump.serial]
        elif not pick.grasp or pick.grasp.time > now + self._lead:
            pick.called_off = reason

    def cancel_all(self, now: float, reason: Reason) -> None:
        for pick in list(self.open.values()):
            self.cancel(pick, now, reason)

    def cut_off(self, arm: Arm, now: float) -> None:
        """The arm may not have had its last cancels, so no other arm gets those lumps."""
        for picks in self._sent.values():
            for pick in picks.values():
                lump, target = pick.lump, pick.target
                unheard = target.action == Action.CANCEL and target.stamp >= arm.heard - self._lead
                if pick.arm is arm and unheard and pick.first_commit <= now + self._lead:
                    lump.setback, lump.first_arm = Reason.ARM_UNAVAILABLE, len(self._arms)
                    if successor := self.open.get(lump.serial):
                        self.cancel(successor, now, Reason.ARM_UNAVAILABLE)

    def on_result(self, arm: Arm, result: PickResult, belt: Belt) -> Tracked | None:
        """Returns the lump, if it is now off the belt."""
        pick = self._sent.get(self._serials.get(result.id, 0), {}).get(result.id)
        if pick is None or pick.arm is not arm or result.outcome not in tuple(PickOutcome):
            return None
        lump = pick.lump
        del self._sent[lump.serial][result.id], self._serials[result.id]
        was_open = self.open.get(lump.serial) is pick
        if was_open:
            del self.open[lump.serial]
            if pick in self._unannounced:
                self._unannounced.remove(pick)
        if result.outcome == PickOutcome.REFUSED:
            arm.give_up(pick, belt.time)
            if pick.target.action == Action.PICK:
                self._hand_on(lump, arm, Reason.PICK_REFUSED)
            elif pick.target.stamp >= pick.target.grasp_time - self._lead:
                # An arm that has restarted since the grasp would answer this cancel the same way.
                self._hand_on(lump, self._arms[-1], Reason.PICK_REFUSED)
            return None
        arm.worked_on(pick, belt)
        self._book(pick)
        if result.outcome == PickOutcome.SUCCEEDED:
            return lump
        self._hand_on(lump, arm, Reason.PICK_FAILED)
        lump.failed_directions += (pick.direction,)
        lump.grips_due = True
        return None

    def assumed_done(self, now: float) -> list[Tracked]:
        """The lumps that arms without feedback should have dropped in the chute."""
        return [
            pick.lump
            for pick in self.open.values()
            if not pick.arm.settings.feedback
            and pick.begun
            and pick.grasp
            and now >= pick.grasp.then.time
        ]

    def awaits_result(self, lump: Tracked, now: float) -> bool:
        pick = self.open.get(lump.serial)
        return bool(pick and pick.grasp and now < pick.grasp.then.time + RESULT_TIMEOUT)

    def close(self, lump: Tracked, now: float, reason: Reason) -> tuple[Outcome, Reason] | None:
        """Forgets a lump's picks. Returns its outcome, if a pick that is still open decides it."""
        if pick := self.open.get(lump.serial):
            self.cancel(pick, now, reason)
        for pick_id in self._sent.pop(lump.serial, {}):
            del self._serials[pick_id]
        pick = self.open.pop(lump.serial, None)
        if pick is None:
            return None
        pick.arm.give_up(pick, now)
        if pick.called_off:
            return Outcome.MISSED, pick.called_off
        if reason != Reason.PICKED:
            self._book(pick)
        feedback = pick.arm.settings.feedback
        return Outcome.UNCONFIRMED, Reason.NO_RESULT if feedback else Reason.NO_FEEDBACK

    def _hand_on(self, lump: Tracked, arm: Arm, setback: Reason) -> None:
        lump.setback, lump.first_arm = setback, max(lump.first_arm, self._arms.index(arm) + 1)

    @staticmethod
    def _book(pick: Pick) -> None:
        motion, grasp = pick.arm.motion, pick.grasp
        seconds = grasp.then.time - grasp.departure if grasp else motion.cycle_time(pick.target.y)
        pick.lump.arm = pick.arm.name
        pick.lump.arm_seconds += seconds

    def _offer(self, lump: Tracked, arm: Arm, grasp: Grasp, belt: Belt) -> Pick:
        grip = lump.grips[self._arms.index(arm)]
        assert grip is not None
        pick = self.open.get(lump.serial)
        commit_time = max(belt.time, grasp.departure - self._lead)
        if pick and pick.direction == grip.direction:
            old = pick.target
            shifts = (
                old.x - grasp.x,
                old.x - old.belt_travel - lump.centre.real,
                old.y - lump.centre.imag,
                old.gripper_opening - grip.opening,
            )
            delays = (old.grasp_time - grasp.time, old.commit_time - commit_time)
            if max(map(abs, shifts)) < MOVED and max(map(abs, delays)) < RETIMED:
                return pick
        self.picks += pick is None
        travel = grasp.x - lump.centre.real
        target = PickTarget(
            arm=arm.name,
            stamp=belt.time,
            id=pick.target.id if pick else f"{self._run_id}-p{self.picks}",
            revision=pick.target.revision + 1 if pick else 1,
            action=Action.PICK,
            lump_id=self.lump_id(lump),
            x=grasp.x,
            y=lump.centre.imag,
            z=lump.height / 2,
            yaw=self._inventory.grip_yaw(grip),
            grasp_time=grasp.time,
            commit_time=commit_time,
            window_start_x=arm.motion.start_x,
            window_end_x=arm.motion.window_end(belt),
            belt_travel=travel,
            belt_speed=belt.speed,
            encoder_position=self._travel.encoder_position(travel),
            size=(*grip.size, lump.height),
            gripper_opening=grip.opening,
            mass=lump.gangue_mass,
            class_name=GANGUE,
            confidence=lump.gangue_chance,
        )
        self.outbox.append(target)
        if pick is None:
            pick = self.open[lump.serial] = Pick(lump, arm, target, grip.direction, grasp)
            self._sent.setdefault(lump.serial, {})[target.id] = pick
            self._serials[target.id] = lump.serial
        pick.target, pick.direction, pick.grasp = target, grip.direction, grasp
        pick.first_commit = min(pick.first_commit, commit_time)
        return pick

"""Each arm as the sorter knows it: its health, its picks, and when it will be free."""

import math
from dataclasses import dataclass

from gangue_sorting.inventory import Tracked
from gangue_sorting.motion import ArmAt, ArmMotion, Belt, Grasp
from gangue_sorting.settings import ArmSettings
from gangue_sorting.values import ArmState, ArmStatus, PickTarget, Reason

NEVER = math.inf
ARRIVED = 0.001  # m short of its pose, since a standing belt would never make that up
OVERRUN = 0.1  # s that an arm which is behind the model is expected to need yet


@dataclass(slots=True, eq=False)
class Pick:
    """One try of one arm for one lump."""

    lump: Tracked
    arm: "Arm"
    target: PickTarget  # as last sent
    direction: int
    grasp: Grasp | None  # as last foreseen; None while the belt does not bring the lump
    first_commit: float = NEVER  # of all its revisions, since the arm may have missed some
    firm: bool = False  # committed, or so nearly that a change might come too late
    announced: bool = False
    begun: bool = False  # the jaws should have started to close
    called_off: Reason | None = None  # cancelled in time, though firm

    def foresee(self, at: ArmAt, belt: Belt) -> ArmAt:
        """Times the pick as the arm will make it, from `at`. Returns the arm's state after it."""
        target = self.target
        start = ArmAt(max(at.time, target.commit_time), at.x)
        self.grasp = None
        if start.time < NEVER:
            surface_x = target.x - target.belt_travel
            self.grasp = self.arm.motion.meet(start, surface_x, target.y, belt, target.x - ARRIVED)
        return self.grasp.then if self.grasp else ArmAt(NEVER, target.x)


class Arm:
    def __init__(self, name: str, settings: ArmSettings, timeout: float) -> None:
        self.name, self.settings = name, settings
        self.motion = ArmMotion(settings)
        self.offered: list[Pick] = []  # sent, and still open to change
        self.under_way: list[Pick] = []  # firm, and not yet begun
        self._timeout = timeout
        self._at = self.motion.home  # after the picks that have begun
        self._last_begun = ""
        self._unreported: tuple[float, float] | None = None  # when that should end, and its length
        self._status: ArmStatus | None = None
        self.heard = -math.inf

    def on_status(self, status: ArmStatus, now: float) -> None:
        self._status, self.heard = status, now
        still_at_it = status.state == ArmState.BUSY and status.pick_id == self._last_begun != ""
        if not still_at_it:
            return
        if self._unreported and now > self._unreported[0] + OVERRUN:
            # It may be waiting yet for a lump that the belt took back, with all still to do.
            self._at = ArmAt(now + self._unreported[1], self._at.x)
        elif now > self._at.time + OVERRUN:
            self._at = ArmAt(now + OVERRUN, self._at.x)

    def trouble(self, now: float) -> str:
        """Why it gets no picks, or nothing."""
        if not self.settings.feedback:
            return ""
        if self._status is None:
            return (
                f"It has sent nothing on arms/{self.name}/status. Start its controller, or set "
                f"arms.{self.name}.feedback to false if that gives no feedback."
            )
        if now - self.heard > self._timeout:
            return f"It has stopped sending arms/{self.name}/status. Check its controller and link."
        if self._status.state not in (ArmState.READY, ArmState.BUSY):
            return f"It reports a fault: {self._status.message[:200] or 'no details given'}"
        return ""

    def free(self, belt: Belt) -> ArmAt:
        """Follows the firm picks along with the belt. Returns the state after the last."""
        at = self._at
        for pick in list(self.under_way):
            at = pick.foresee(at, belt)
            if pick.grasp and pick.grasp.time <= belt.time:
                self._begin(pick, at)
        return at

    def worked_on(self, pick: Pick, belt: Belt) -> None:
        """The arm has reported a grasp, perhaps before the model expected it."""
        if not pick.begun:
            target = pick.target
            x = target.x + belt.travel - target.belt_travel
            self._begin(pick, ArmAt(belt.time + self._disposal_time(pick), x))
        if pick.target.id == self._last_begun:
            self._unreported = None

    def give_up(self, pick: Pick, now: float) -> None:
        if pick in self.offered:
            self.offered.remove(pick)
        elif pick in self.under_way:
            self.under_way.remove(pick)
            target = pick.target
            if now >= max(self._at.time, target.commit_time):
                # It is on its way. Allow for it to get there, and from there to the chute.
                across = abs(target.y - self.settings.chute_y)
                out = self.motion.move_time(math.hypot(target.x - self._at.x, across))
                self._at = ArmAt(now + out + self.motion.move_time(across), target.x)

    def restart(self) -> None:
        """The clock has gone back."""
        self._at, self.heard, self._unreported = ArmAt(-math.inf, self._at.x), -math.inf, None

    def _disposal_time(self, pick: Pick) -> float:
        carry = self.motion.move_time(abs(pick.target.y - self.settings.chute_y))
        return carry + self.settings.release_duration

    def _begin(self, pick: Pick, then: ArmAt) -> None:
        pick.begun, self._at, self._last_begun = True, then, pick.target.id
        self._unreported = (then.time, self.settings.grasp_duration + self._disposal_time(pick))
        for queue in (self.offered, self.under_way):
            if pick in queue:
                queue.remove(pick)

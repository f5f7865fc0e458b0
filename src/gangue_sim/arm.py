"""A true arm, which keeps the arm's side of the contract. Times count from the run's start."""

import math
from collections import deque
from dataclasses import dataclass

from gangue_sim.belt import Belt, DeadReckoning, Encoder
from gangue_sim.motion import Point, chase, move_seconds
from gangue_sim.referee import TOO_LATE, Referee
from gangue_sim.scenario import SimulatedArmSettings
from gangue_sorting.values import Action, ArmState, ArmStatus, PickOutcome, PickResult, PickTarget

HEARTBEAT_TIMEOUT = 0.5
REMEMBERED_IDS = 1000
ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Order:
    pick: PickTarget
    commit_time: float
    encoder: Encoder | DeadReckoning
    encoder_travel: float  # at which the lump is at the pick's pose


@dataclass(frozen=True, slots=True)
class _Approach:
    order: Order
    point: Point
    arrival: float
    grasp_time: float


class Arm:
    """Its owner calls `act` whenever the time reaches `due`."""

    def __init__(self, settings: SimulatedArmSettings, belt: Belt, referee: Referee) -> None:
        self._settings, self._belt, self._referee = settings, belt, referee
        self._held: dict[str, Order] = {}
        self._finished: deque[str] = deque(maxlen=REMEMBERED_IDS)
        self._approach: _Approach | None = None
        self._results: deque[PickResult] = deque(maxlen=REMEMBERED_IDS)
        self._heartbeat_deadline = -math.inf
        # Where the arm is once it has done what it has begun, and when.
        self._position = ((settings.zone_start_x + settings.zone_end_x) / 2, settings.chute_y)
        self._free_at = 0.0
        self._in_hand = ""
        self.due = math.inf
        self.working_seconds = 0.0

    def on_heartbeat(self, now: float) -> None:
        self._heartbeat_deadline = now + HEARTBEAT_TIMEOUT
        self._schedule(now)

    def restart(self, now: float) -> None:
        """Its controller forgets everything, and tells nobody."""
        for order in list(self._held.values()):
            self._drop(order, now, "arm_outage")
        self._results.clear()
        self._finished.clear()
        self._heartbeat_deadline = -math.inf
        self._schedule(now)

    def on_order(self, order: Order, now: float) -> None:
        pick = order.pick
        if pick.id in self._finished:
            return
        approached = self._approach is not None and self._approach.order.pick.id == pick.id
        known = self._held.get(pick.id)
        if known and pick.revision <= known.pick.revision:
            return
        if pick.action == Action.CANCEL:
            self._drop(known or order, now, "cancelled")
        elif not approached:
            self._held[pick.id] = order
            if not known and now >= self._heartbeat_deadline:
                self._drop(order, now, "no_heartbeat")
        self.act(now)

    def act(self, now: float) -> None:
        for order in list(self._held.values()):
            if self._outage(now) in ("fault", "dead"):
                self._drop(order, now, "arm_outage")
            elif now >= self._heartbeat_deadline and order.commit_time > self._heartbeat_deadline:
                self._drop(order, now, "no_heartbeat")
        if self._approach and now >= self._approach.grasp_time:
            self._grasp(self._approach.order, now)
        while self._held and not self._approach and now >= self._set_off_time():
            self._set_off(self._first(), now)
        self._schedule(now)

    def status(self, now: float) -> ArmStatus | None:
        if not self._speaks(now):
            return None
        if self._outage(now) == "fault":
            return ArmStatus(now, ArmState.FAULT, message="simulated fault")
        if self._approach or now < self._free_at:
            return ArmStatus(now, ArmState.BUSY, self._in_hand)
        return ArmStatus(now, ArmState.READY)

    def take_results(self, now: float) -> list[PickResult]:
        ready = [result for result in self._results if result.stamp <= now]
        for result in ready:
            self._results.remove(result)
        return ready

    def _schedule(self, now: float) -> None:
        self.due = math.inf
        if self._held:
            work = self._approach.grasp_time if self._approach else self._set_off_time()
            alarms = [self._heartbeat_deadline, *(o.start for o in self._settings.outages)]
            self.due = min([work, *(alarm for alarm in alarms if alarm > now)])

    def _first(self) -> Order:
        return min(self._held.values(), key=lambda order: order.pick.grasp_time)

    def _set_off_time(self) -> float:
        return max(self._free_at, self._first().commit_time)

    def _set_off(self, order: Order, now: float) -> None:
        arm, pick = self._settings, order.pick
        first_x = max(pick.x, pick.window_start_x, arm.zone_start_x)
        last_x = min(pick.window_end_x, arm.zone_end_x) + ROUNDING
        if first_x > last_x or not arm.zone_min_y <= pick.y <= arm.zone_max_y:
            self._drop(order, now, "out_of_reach")
            return

        def meeting_point(time: float) -> Point:
            return max(self._lump_x(order, time), first_x), pick.y

        arrival = chase(arm, self._position, now, meeting_point, last_x)
        if arrival is not None:
            start = order.encoder.time_reaching(order.encoder_travel + first_x - pick.x, arrival)
            if self._lump_x(order, start + arm.grasp_duration) <= arm.zone_end_x + ROUNDING:
                self._approach = _Approach(order, meeting_point(arrival), arrival, start)
                self._in_hand = pick.id
                self.working_seconds += arrival - now
                return
        self._drop(order, now, TOO_LATE)

    def _grasp(self, order: Order, now: float) -> None:
        arm = self._settings
        failure = self._referee.grasp(arm, order.pick, self._surface_x(order, now))
        self._free_at = lifted = now + arm.grasp_duration
        self._position = (self._lump_x(order, lifted), order.pick.y)
        if not failure:
            chute = (self._position[0], arm.chute_y)
            self._free_at += move_seconds(arm, self._position, chute) + arm.release_duration
            self._position = chute
        self.working_seconds += self._free_at - now
        self._approach = None
        self._finish(
            order, lifted, PickOutcome.FAILED if failure else PickOutcome.SUCCEEDED, failure
        )

    def _drop(self, order: Order, now: float, cause: str) -> None:
        if self._approach and self._approach.order is order:
            self._position, self._free_at = self._approach.point, self._approach.arrival
            self._approach = None
        self._referee.dropped(order.pick, self._surface_x(order, now), cause)
        self._finish(order, now, PickOutcome.REFUSED, cause)

    def _finish(self, order: Order, time: float, outcome: PickOutcome, reason: str) -> None:
        pick = order.pick
        self._held.pop(pick.id, None)
        self._finished.append(pick.id)
        if self._speaks(time):
            self._results.append(PickResult(time, pick.id, pick.revision, outcome, reason))

    def _lump_x(self, order: Order, time: float) -> float:
        """Where the arm believes the lump to be."""
        return order.pick.x + order.encoder.travel(time) - order.encoder_travel

    def _surface_x(self, order: Order, time: float) -> float:
        return self._lump_x(order, time) - self._belt.travel(time)

    def _outage(self, time: float) -> str:
        outages = self._settings.outages
        return next((o.kind for o in outages if o.start <= time < o.start + o.seconds), "")

    def _speaks(self, time: float) -> bool:
        return self._settings.feedback and self._outage(time) not in ("mute", "dead")

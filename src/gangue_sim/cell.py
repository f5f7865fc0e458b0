"""The simulated cell, which knows the truth. It knows no ROS and reads no clock."""

import math
from collections.abc import Container
from dataclasses import replace
from operator import attrgetter
from typing import Any

from gangue_sim.arm import Arm, Order
from gangue_sim.belt import Belt, DeadReckoning, Encoder
from gangue_sim.burden import Burden
from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sim.referee import Referee
from gangue_sim.scenario import Scenario
from gangue_sorting.values import ArmStatus, PickResult, PickTarget

_DUE = attrgetter("due")


class SimulatedCell:
    """Everything happens at the time last given to `advance_to`, on the caller's clock."""

    def __init__(
        self, scenario: Scenario, seed: int, *, start_time: float = 0.0, feeding: bool = True
    ) -> None:
        self.scenario = scenario
        self.camera = Camera(scenario.camera)
        self._start_time, self._elapsed = start_time, 0.0
        self._belt = Belt(scenario.belt)
        self._encoder = Encoder(scenario.encoder, self._belt)
        self._burden = Burden(scenario, self.camera, seed)
        self._referee = Referee(self._burden)
        self._arms = {
            name: Arm(settings, self._belt, self._referee)
            for name, settings in scenario.arms.items()
        }
        self._heartbeats = {"": (0.0, 0.0)}  # the stamp and travel of each sorter's last
        if feeding:
            self.start_feed()

    def start_feed(self) -> None:
        self._burden.start_feed(self._belt.furthest(self._elapsed))

    def advance_to(self, time: float) -> None:
        """The result does not depend on the size of the steps. An earlier time is ignored."""
        elapsed = max(time - self._start_time, self._elapsed)
        while (arm := min(self._arms.values(), key=_DUE)).due <= elapsed:
            self._run_belt_to(arm.due)
            arm.act(arm.due)
        self._run_belt_to(elapsed)

    def _run_belt_to(self, elapsed: float) -> None:
        self._elapsed, furthest = elapsed, self._belt.furthest(elapsed)
        if furthest >= self._burden.next_change:
            for carried in self._burden.move_to(furthest):
                self._referee.left_the_belt(carried)

    @property
    def travel(self) -> float:
        return self._belt.travel(self._elapsed)

    @property
    def speed(self) -> float:
        return self._belt.speed(self._elapsed)

    @property
    def encoder_position(self) -> float:
        return self._encoder.reading(self._elapsed)

    @property
    def encoder_velocity(self) -> float:
        encoder = self.scenario.encoder
        slip = encoder.slip if self._elapsed >= encoder.slip_start else 0.0
        return self.speed * (1 + slip) / encoder.scale

    def lumps_in_view(self) -> list[Lump]:
        """In surface coordinates. Some lie just outside the image."""
        return self._burden.in_view(self.travel)

    def on_heartbeat(
        self, stamp: float, belt_travel: float, run_id: str = "", *, unheard_by: Container[str] = ()
    ) -> None:
        """The arms read the encoder themselves. This ties each sorter's travel to it."""
        self._heartbeats[""] = self._heartbeats[run_id] = (stamp - self._start_time, belt_travel)
        for name, arm in self._arms.items():
            if name not in unheard_by:
                arm.on_heartbeat(self._elapsed)

    def restart_arm(self, name: str) -> None:
        self._arms[name].restart(self._elapsed)

    def on_pick(self, pick: PickTarget) -> None:
        has_encoder = not math.isnan(pick.encoder_position)
        encoder = self._encoder if has_encoder else DeadReckoning(pick.belt_speed)
        run_id = pick.id.rpartition("-")[0]
        stamp, sorter_travel = self._heartbeats.get(run_id, self._heartbeats[""])
        travel = encoder.travel(stamp) + pick.belt_travel - sorter_travel
        order = Order(pick, pick.commit_time - self._start_time, encoder, travel)
        self._arms[pick.arm].on_order(order, self._elapsed)

    def take_results(self) -> list[tuple[str, PickResult]]:
        return [
            (name, replace(result, stamp=result.stamp + self._start_time))
            for name, arm in self._arms.items()
            for result in arm.take_results(self._elapsed)
        ]

    def arm_statuses(self) -> list[tuple[str, ArmStatus]]:
        """Of the arms that are speaking."""
        return [
            (name, replace(status, stamp=status.stamp + self._start_time))
            for name, arm in self._arms.items()
            if (status := arm.status(self._elapsed))
        ]

    def score(self) -> dict[str, Any]:
        """Picks count once the jaws close, and lumps once their place has left the belt."""
        loads = {
            name: min(arm.working_seconds / self._elapsed, 1.0) if self._elapsed else 0.0
            for name, arm in self._arms.items()
        }
        return {**self._referee.score(), "arm_load": loads}

"""The one model of an arm's motion, for planning, for timing picks and for following them.

The gripper moves in straight lines, from rest to rest. It meets a lump, rides with it while it
grasps, carries it straight across to the chute, and waits there.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from gangue_sorting.settings import ArmSettings


class ArmAt(NamedTuple):
    """When an arm is next free, and where along its chute."""

    time: float
    x: float


class Belt(NamedTuple):
    """The belt at one moment. Plans take its speed to last."""

    time: float
    travel: float
    speed: float
    usual_speed: float


class Grasp(NamedTuple):
    time: float  # the jaws start to close
    x: float
    departure: float  # the latest time to set off
    then: ArmAt


@dataclass(frozen=True, slots=True)
class Job:
    """A lump worth picking."""

    serial: int
    surface_x: float
    y: float
    mass: float
    values: tuple[float, ...]  # the kilograms that each arm can expect to gain; 0 if it can't pick


class ArmMotion:
    def __init__(self, arm: ArmSettings) -> None:
        self.settings = arm
        self.start_x, self.end_x, self.chute_y = arm.zone_start_x, arm.zone_end_x, arm.chute_y
        self._speed, self._acceleration = arm.speed, arm.acceleration
        self._grasp, self._release = arm.grasp_duration, arm.release_duration
        self._ramp_time = arm.speed / arm.acceleration
        self._ramp_distance = arm.speed * self._ramp_time  # the shortest move at top speed
        self.home = ArmAt(-math.inf, (arm.zone_start_x + arm.zone_end_x) / 2)

    def move_time(self, distance: float) -> float:
        if distance < self._ramp_distance:
            return 2 * math.sqrt(distance / self._acceleration)
        return distance / self._speed + self._ramp_time

    def cycle_time(self, y: float) -> float:
        """For a lump right beside the waiting arm."""
        return 2 * self.move_time(abs(y - self.chute_y)) + self._grasp + self._release

    def window_end(self, belt: Belt) -> float:
        """The last x at which a grasp can start and still end inside the zone."""
        return self.end_x - belt.usual_speed * self._grasp

    def chase_time(self, ahead: float, across: float, speed: float) -> float:
        """To meet a lump that is `ahead` along the belt and moves on at `speed`."""
        top, ramp = self._speed, self._ramp_time
        squared = top * top - speed * speed
        if squared <= 0:
            return self._intercept_time(ahead, across, speed)
        if math.hypot(ahead + 2 * speed * ramp, across) >= self._ramp_distance:
            # At top speed: top (t - ramp) = distance, which is a quadratic in t.
            ahead += speed * ramp
            along = ahead * speed
            root = math.sqrt(along * along + squared * (ahead * ahead + across * across))
            return ramp + (along + root) / squared
        # Never at top speed: acceleration t^2 / 4 = distance. Newton's method, from above.
        time, quarter = 2 * ramp, self._acceleration / 4
        for _ in range(30):
            along = ahead + speed * time
            distance = math.hypot(along, across) + 1e-12
            slope = 2 * quarter * time - speed * along / distance
            step = (quarter * time * time - distance) / slope if slope > 0 else time / 2
            time -= min(step, time / 2)
            if abs(step) < 1e-3:
                break
        return time

    def meet(
        self, at: ArmAt, surface_x: float, y: float, belt: Belt, from_x: float
    ) -> Grasp | None:
        """The earliest grasp at or after `from_x`, wherever that is. None if there is none."""
        speed, across = belt.speed, y - self.chute_y
        x = surface_x + belt.travel + speed * (at.time - belt.time)
        approach = self.move_time(math.hypot(from_x - at.x, across))
        if x < from_x and x + speed * approach <= from_x:  # the arm is there first, and waits
            if speed <= 0:
                return None
            time, x = at.time + (from_x - x) / speed, from_x
            departure = time - approach
        else:
            chase = self.chase_time(x - at.x, across, speed)
            if chase == math.inf:
                return None
            time, x, departure = at.time + chase, x + speed * chase, at.time
        done = time + self._grasp + self.move_time(abs(across)) + self._release
        return Grasp(time, x, departure, ArmAt(done, x + speed * self._grasp))

    def grasp(self, at: ArmAt, job: Job, belt: Belt, spare: float) -> Grasp | None:
        """The earliest grasp in the zone that would still be made `spare` seconds late."""
        last_x = self.window_end(belt) - spare * belt.usual_speed
        if job.surface_x + belt.travel + belt.speed * (at.time - belt.time) > last_x:
            return None
        grasp = self.meet(at, job.surface_x, job.y, belt, self.start_x)
        if grasp is None:
            return None
        # A slow belt may speed up again while the arm is on its way.
        last_x -= (belt.usual_speed - belt.speed) * (grasp.time - grasp.departure + spare)
        return grasp if grasp.x <= last_x else None

    def _intercept_time(self, ahead: float, across: float, speed: float) -> float:
        """An arm no faster than the belt can only cut off a lump that is coming towards it."""
        time = 0.0
        for _ in range(50):
            needed = self.move_time(math.hypot(ahead + speed * time, across))
            if needed <= time + 1e-3:
                return max(time, needed)
            time += (needed - time) / 2
        return math.inf

"""How a true arm moves: in straight lines in the belt's plane, from rest to rest."""

import functools
import itertools
import math
from collections.abc import Callable

from gangue_sim.lumps import LumpSettings, feed
from gangue_sim.scenario import Scenario
from gangue_sorting.settings import ArmSettings

Point = tuple[float, float]
CHASE_STEP = 0.002
SUPPLY_LUMPS = 2000


def move_seconds(arm: ArmSettings, start: Point, end: Point) -> float:
    distance = math.dist(start, end)
    peak_speed = min(arm.speed, math.sqrt(distance * arm.acceleration))
    return distance / peak_speed + peak_speed / arm.acceleration if distance else 0.0


def chase(
    arm: ArmSettings, start: Point, time: float, target: Callable[[float], Point], last_x: float
) -> float | None:
    """When an arm that sets off now can first be at a moving target. None if it passes `last_x`."""
    arrival = time + move_seconds(arm, start, target(time))
    if target(arrival) == target(time):
        return arrival if target(time)[0] <= last_x else None
    for step in itertools.count():
        point = target(time + step * CHASE_STEP)
        if point[0] > last_x:
            break
        if move_seconds(arm, start, point) <= step * CHASE_STEP:
            return time + step * CHASE_STEP
    return None


def sustained_rate(scenario: Scenario) -> float:
    """The lumps a second that the arms remove from an endless supply, with no sorter involved.

    Each arm takes random lumps in their order of arrival, and never waits or chooses. It meets
    each at the start of its zone, rides with it for the grasp, and carries it to the chute.
    """
    lanes = _lanes(scenario.lumps, scenario.belt.width)

    def cycle_seconds(arm: ArmSettings, y: float) -> float:
        chute = (scenario.belt.speed * arm.grasp_duration, arm.chute_y)
        fetch, carry = move_seconds(arm, chute, (0, y)), move_seconds(arm, (chute[0], y), chute)
        return fetch + arm.grasp_duration + carry + arm.release_duration

    return sum(
        len(lanes) / sum(cycle_seconds(arm, y) for y in lanes) for arm in scenario.arms.values()
    )


@functools.lru_cache(maxsize=8)
def _lanes(lumps: LumpSettings, belt_width: float) -> list[float]:
    supply = feed(lumps, 1.0, seed=0, belt_width=belt_width)
    return [lump.y for lump in itertools.islice(supply, SUPPLY_LUMPS)]

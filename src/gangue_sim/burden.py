"""The lumps that are on the belt now, and whether an arm could take each of them."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from gangue_sim.camera import Camera
from gangue_sim.fingers import has_room
from gangue_sim.lumps import Lump, feed
from gangue_sim.scenario import Scenario

# From the end of the last zone to the head of the belt, where lumps fall off.
RUN_OUT = 0.3
ROUNDING = 1e-6


@dataclass(slots=True)
class Carried:
    """A lump and its fate. A removed lump rides on unseen, so that it is scored like the rest."""

    lump: Lump
    removed: bool = False
    miss_cause: str = "no_pick"


class Burden:
    def __init__(self, scenario: Scenario, camera: Camera, seed: int) -> None:
        self._scenario, self._camera, self._seed = scenario, camera, seed
        arms, longest = scenario.arms.values(), scenario.lumps.max_length
        self._sight = (camera.view[0] - longest, camera.view[1] + longest)
        self._head_x = max(camera.view[1], *(arm.zone_end_x for arm in arms)) + RUN_OUT
        self._finger_reach = max(
            math.hypot(arm.max_opening / 2 + arm.finger_thickness, arm.finger_width / 2)
            for arm in arms
        )
        self._feed: Iterator[Lump] = iter(())
        self._next: Lump | None = None
        self._on_belt: deque[Carried] = deque()
        # Lumps that have just fallen off were still the neighbours of those that follow.
        self._fallen: deque[Carried] = deque()
        self.next_change = -math.inf  # the travel before which no lump comes or goes

    def start_feed(self, travel: float) -> None:
        """The first lump comes from just out of the camera's sight."""
        if self._next is None:
            self._feed = feed(
                self._scenario.lumps,
                self._scenario.lumps_per_metre,
                self._seed,
                belt_width=self._scenario.belt.width,
                start_x=self._sight[0] - travel,
            )
            self._next, self.next_change = next(self._feed, None), -math.inf

    def move_to(self, travel: float) -> Iterator[Carried]:
        """Loads lumps at the tail, and yields those that fall off the head."""
        while self._next and self._next.x + travel >= self._sight[0]:
            self._on_belt.append(Carried(self._next))
            self._next = next(self._feed)
            yield from self._fall_off(self._sight[0] - self._on_belt[-1].lump.x)
        yield from self._fall_off(travel)
        arrival = self._sight[0] - self._next.x if self._next else math.inf
        departure = self._head_x - self._on_belt[0].lump.x if self._on_belt else math.inf
        self.next_change = min(arrival, departure) - ROUNDING

    def _fall_off(self, travel: float) -> Iterator[Carried]:
        while self._on_belt and self._on_belt[0].lump.x + travel > self._head_x:
            leaving = self._on_belt.popleft()
            self._fallen.append(leaving)
            memory = self._finger_reach + self._scenario.lumps.max_length
            while self._fallen[0].lump.x - leaving.lump.x > memory:
                self._fallen.popleft()
            yield leaving

    def in_view(self, travel: float) -> list[Lump]:
        low, high = self._sight[0] - travel, self._sight[1] - travel
        return [c.lump for c in self._on_belt if low <= c.lump.x <= high and not c.removed]

    def nearest(
        self, x: float, y: float, *, or_removed: bool = False
    ) -> tuple[Carried | None, float]:
        """The lump whose centre is nearest to a point in surface coordinates, and how near."""
        candidates = (
            (carried, math.hypot(carried.lump.x - x, carried.lump.y - y))
            for carried in self._on_belt
            if or_removed or not carried.removed
        )
        return min(candidates, key=lambda candidate: candidate[1], default=(None, math.inf))

    def around(self, x: float, y: float) -> list[Carried]:
        """The lumps, removed or not, that fingers centred on a point might touch."""
        return [
            carried
            for carried in (*self._fallen, *self._on_belt)
            if math.hypot(carried.lump.x - x, carried.lump.y - y)
            < self._finger_reach + carried.lump.radius
        ]

    def is_pickable(self, lump: Lump) -> bool:
        """Judged on the belt as it was loaded, so that nothing a sorter does can change it."""
        neighbours = [c.lump for c in self.around(lump.x, lump.y) if c.lump is not lump]
        footprints = [other.footprint - lump.centre for other in neighbours]
        return self._is_half_visible(lump, neighbours) and any(
            arm.zone_min_y <= lump.y <= arm.zone_max_y
            and lump.mass <= arm.payload
            and has_room(arm, lump.outline, footprints)
            for arm in self._scenario.arms.values()
        )

    def _is_half_visible(self, lump: Lump, neighbours: list[Lump]) -> bool:
        camera = self._camera
        u, v = camera.project(np.array([sum(camera.view) / 2, lump.y, lump.top_z]))

        def in_millimetres(other: Lump) -> np.ndarray:
            return ((other.footprint - lump.centre) * 1000).astype(np.float32)

        own = in_millimetres(lump)
        above = (in_millimetres(other) for other in neighbours if other.base_z > lump.base_z)
        covered = sum(cv2.intersectConvexConvex(own, other)[0] for other in above)
        in_image = 0 <= u <= camera.width and 0 <= v <= camera.height
        return bool(in_image and covered <= cv2.contourArea(own) / 2)

"""The lumps on the simulated belt: their shapes, and the order in which they arrive.

Positions are surface coordinates: belt x minus belt travel, with y = 0 on the centre line.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from pydantic import model_validator
from scipy.spatial import ConvexHull

from gangue_base.settings import Settings, setting

PLACEMENT_TRIES = 12
TOUCHING_GAP = 0.002
# A lump slides some way down the flank of the one that it lands on.
RESTING_HEIGHT = 0.7


class LumpSettings(Settings):
    """What the belt carries. The defaults are the reference cell's."""

    gangue_share: float = setting(0.25, "Share of lumps that are gangue, by count.", within=(0, 1))
    median_length: float = setting(0.13, "Median longest axis.", unit="m", within=(0.01, 1))
    length_sigma: float = setting(0.35, "Sigma of the log-normal length.", within=(0, 1))
    min_length: float = setting(0.05, "Shortest lump.", unit="m", within=(0.01, 1))
    max_length: float = setting(0.3, "Longest lump.", unit="m", within=(0.01, 1))
    gangue_density: float = setting(2400.0, "Density of gangue.", unit="kg/m³", within=(500, 8000))
    coal_density: float = setting(1400.0, "Density of coal.", unit="kg/m³", within=(500, 8000))
    stacked_share: float = setting(0.0, "Share of lumps that land on another.", within=(0, 1))

    @model_validator(mode="after")
    def _median_is_in_range(self) -> "LumpSettings":
        if not self.min_length <= self.median_length <= self.max_length:
            raise ValueError("median_length must lie between min_length and max_length")
        return self


@dataclass(frozen=True, eq=False)
class Lump:
    """One convex lump. Its length lies along `yaw`, and (x, y) is its footprint's centroid."""

    id: int
    is_gangue: bool
    x: float
    y: float
    yaw: float
    length: float
    width: float
    height: float
    mass: float
    seed: int
    shape: np.ndarray  # (n, 3) corners, relative to (x, y, base_z) and already turned by yaw
    outline: np.ndarray  # (m, 2) the footprint relative to (x, y), counter-clockwise
    base_z: float = 0.0

    @cached_property
    def centre(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @cached_property
    def vertices(self) -> np.ndarray:
        return self.shape + np.array([self.x, self.y, self.base_z])

    @cached_property
    def footprint(self) -> np.ndarray:
        return self.outline + self.centre

    @cached_property
    def radius(self) -> float:
        """The footprint's reach from the centre."""
        return float(np.hypot(*self.outline.T).max())

    @property
    def top_z(self) -> float:
        return self.base_z + self.height


def random_lump(settings: LumpSettings, rng: np.random.Generator, lump_id: int = 0) -> Lump:
    """A lump at the origin. Place it with `dataclasses.replace`."""
    length = _random_length(settings, rng)
    width, height = length * rng.uniform(0.6, 1.0), length * rng.uniform(0.4, 0.8)
    yaw = rng.uniform(-math.pi / 2, math.pi / 2)
    cos, sin = math.cos(yaw), math.sin(yaw)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    hull = ConvexHull((_unit_corners(rng) * (length, width, height)) @ turn)
    shape = hull.points[hull.vertices]
    flat = shape[:, :2].astype(np.float32)
    rim = cv2.convexHull(flat, returnPoints=False).ravel()
    moments = cv2.moments(flat[rim] * 1000)
    shape[:, :2] -= np.array([moments["m10"], moments["m01"]]) / moments["m00"] / 1000
    is_gangue = bool(rng.random() < settings.gangue_share)
    mass = hull.volume * (settings.gangue_density if is_gangue else settings.coal_density)
    seed = int(rng.integers(2**31))
    return Lump(
        lump_id, is_gangue, 0.0, 0.0, yaw, length, width, height, mass, seed, shape, shape[rim, :2]
    )


def feed(
    settings: LumpSettings,
    lumps_per_metre: float,
    seed: int,
    *,
    belt_width: float = 1.0,
    start_x: float = 0.0,
) -> Iterator[Lump]:
    """Endless random arrivals, from `start_x` down: later lumps have lower x."""
    if lumps_per_metre <= 0:
        return
    rng = np.random.default_rng(seed)
    recent: list[Lump] = []
    x = start_x
    for lump_id in itertools.count():
        x -= rng.exponential(1 / lumps_per_metre)
        lump = random_lump(settings, rng, lump_id)
        recent = [other for other in recent if other.x - x < 2 * settings.max_length]
        if recent and recent[-1].base_z == 0 and rng.random() < settings.stacked_share:
            placed = _on_top(lump, x, recent, belt_width, rng)
        else:
            while (beside := _beside(lump, x, recent, belt_width, rng)) is None:
                x -= lump.length / 4  # the belt is full here, so the lump waits
            placed = beside
        recent.append(placed)
        yield placed


def _random_length(settings: LumpSettings, rng: np.random.Generator) -> float:
    lengths = settings.median_length * rng.lognormal(0, settings.length_sigma, 8)
    allowed = lengths[(lengths >= settings.min_length) & (lengths <= settings.max_length)]
    return float(allowed[0]) if len(allowed) else settings.median_length


def _unit_corners(rng: np.random.Generator) -> np.ndarray:
    """Corners that fill a unit box: a base, a waist and a tilted top, as broken rock has."""
    counts = rng.integers((4, 5, 3), (7, 10, 7))
    ring = np.repeat(np.arange(3), counts)
    place = np.concatenate([np.arange(count) / count for count in counts])
    turns = place + rng.random(3)[ring] + rng.uniform(-0.35, 0.35, len(ring)) / counts[ring]
    reach = rng.uniform((0.75, 1, 0.55), (0.95, 1, 0.95))[ring] * rng.uniform(0.8, 1.1, len(ring))
    x, y = reach * np.cos(2 * math.pi * turns), reach * np.sin(2 * math.pi * turns)
    tilt = rng.normal(0, 0.13, 2)
    z = rng.uniform(np.array([0, 0.2, 0.9])[ring], np.array([0, 0.65, 1])[ring])
    z = np.maximum(z + (ring == 2) * (tilt[0] * x + tilt[1] * y), 0)
    corners = np.column_stack([x, y, z])
    return (corners - corners.min(axis=0)) / np.ptp(corners, axis=0)


def _span(lump: Lump, belt_width: float) -> tuple[float, float]:
    """The values of y at which the whole lump is on the belt, or is centred if it is too wide."""
    low = -belt_width / 2 - lump.outline[:, 1].min()
    high = belt_width / 2 - lump.outline[:, 1].max()
    return (low, high) if low < high else ((low + high) / 2,) * 2


def _overlapped(lump: Lump, x: float, y: float, others: Sequence[Lump]) -> Iterator[Lump]:
    for other in others:
        if math.hypot(other.x - x, other.y - y) < lump.radius + other.radius:
            # In millimetres from this lump, since OpenCV works in single precision.
            shifted = (other.outline + np.array([other.x - x, other.y - y])) * 1000
            own = (lump.outline * 1000).astype(np.float32)
            if cv2.intersectConvexConvex(own, shifted.astype(np.float32))[0] > 0:
                yield other


def _beside(
    lump: Lump, x: float, others: Sequence[Lump], belt_width: float, rng: np.random.Generator
) -> Lump | None:
    """A lump that lands on another rolls off sideways, and comes to rest touching it."""
    blocked = None
    for y in rng.uniform(*_span(lump, belt_width), PLACEMENT_TRIES):
        if any(_overlapped(lump, x, y, others)):
            blocked = y
            continue
        while blocked is not None and abs(blocked - y) > TOUCHING_GAP:
            middle = (blocked + y) / 2
            if any(_overlapped(lump, x, middle, others)):
                blocked = middle
            else:
                y = middle
        return replace(lump, x=float(x), y=float(y))
    return None


def _on_top(
    lump: Lump, x: float, others: Sequence[Lump], belt_width: float, rng: np.random.Generator
) -> Lump:
    support = others[-1]
    x = max(x, support.x - rng.uniform(0.1, 0.5) * support.length)
    y = np.clip(support.y + rng.uniform(-0.5, 0.5) * support.width, *_span(lump, belt_width))
    under = _overlapped(lump, x, y, others)
    base_z = max((other.base_z + RESTING_HEIGHT * other.height for other in under), default=0.0)
    return replace(lump, x=float(x), y=float(y), base_z=base_z)

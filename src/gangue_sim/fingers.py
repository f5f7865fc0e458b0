"""Whether two open fingers clear convex footprints, seen from above.

An angle is the direction in which the jaws close. A footprint is given relative to the gripper.
"""

from collections.abc import Sequence

import numpy as np

from gangue_sorting.settings import ArmSettings

DIRECTIONS = np.radians(np.arange(0, 180, 2.0))


def fingers_clear(
    arm: ArmSettings, angle: float, opening: float, footprints: Sequence[np.ndarray]
) -> bool:
    return not _blocked(arm, np.array([angle]), np.array([opening / 2]), footprints)[0]


def has_room(arm: ArmSettings, footprint: np.ndarray, neighbours: Sequence[np.ndarray]) -> bool:
    """Whether, in some direction, fingers that open just enough for a lump clear its neighbours."""
    low, high = _shadow(footprint, DIRECTIONS, arm.finger_width)
    half_opening = np.maximum(-low, high)
    fits = 2 * half_opening <= arm.max_opening
    return bool((fits & ~_blocked(arm, DIRECTIONS, half_opening, neighbours)).any())


def _blocked(
    arm: ArmSettings,
    angles: np.ndarray,
    inner: np.ndarray,
    footprints: Sequence[np.ndarray],
) -> np.ndarray:
    outer = inner + arm.finger_thickness
    blocked = np.zeros(len(angles), bool)
    for footprint in footprints:
        low, high = _shadow(footprint, angles, arm.finger_width)
        blocked |= ((low < outer) & (high > inner)) | ((low < -inner) & (high > -outer))
    return blocked


def _shadow(
    footprint: np.ndarray, angles: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Where a footprint starts and ends in the fingers' lane; inf and -inf if it is beside it."""
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    x, y = np.vstack([footprint, footprint[:1]]).T
    along, across = x * cos + y * sin, y * cos - x * sin
    # Each edge is cut to the lane; the cut ends are the corners of the part inside.
    start, end = across[:, :-1], across[:, 1:]
    inside = (np.minimum(start, end) < width / 2) & (np.maximum(start, end) > -width / 2)
    rise = np.where(np.abs(end - start) < 1e-12, 1e-12, end - start)
    shares = np.clip((np.array([-width, width])[:, None, None] / 2 - start) / rise, 0, 1)
    ends = along[:, :-1] + shares * np.diff(along)
    return (
        np.where(inside, ends, np.inf).min(axis=(0, 2)),
        np.where(inside, ends, -np.inf).max(axis=(0, 2)),
    )

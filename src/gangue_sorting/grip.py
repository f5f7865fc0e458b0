"""The direction and opening with which a gripper's fingers best clear a lump and its neighbours.

Boxes give a lump's extents along the image's axes, but not how it lies between them: a long lump
on either diagonal has the same box. So a footprint is the ellipse in the box, give or take an
amount that is small along the axes and largest on the diagonals, and every gap has a chance of
being real. Directions are complex numbers, and everything here is in the image's axes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from gangue_sorting.settings import ArmSettings

DIRECTIONS = np.exp(1j * np.radians(np.arange(0, 180, 15)))
PLACE_ERROR = 0.002  # m, in where any edge is
AXIS_ERROR = 0.02  # of a lump's radius, along the image's axes
DIAGONAL_ERROR = 0.13  # of its radius, on the diagonals
MARGINS = np.array([1.2, 2.0, 3.0, 5.0])  # between finger and lump, in standard deviations


@dataclass(frozen=True, slots=True)
class Grip:
    direction: int  # an index into DIRECTIONS
    opening: float
    size: tuple[float, float]  # across and along the direction of closing
    chance: float  # that the open fingers clear everything


def reach(halves: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far footprints with (..., 2) half extents reach in these directions, and the doubt."""
    along, across = halves[..., 0] * directions.real, halves[..., 1] * directions.imag
    extent = np.sqrt(along * along + across * across)
    diagonal = 2 * np.abs(along * across) / extent
    return extent, PLACE_ERROR + AXIS_ERROR * extent + DIAGONAL_ERROR * diagonal


def best_grips(
    arm: ArmSettings,
    halves: np.ndarray,
    owners: np.ndarray,
    offsets: np.ndarray,
    neighbour_halves: np.ndarray,
    ruled_out: np.ndarray,
) -> list[Grip]:
    """For each of (n, 2) `halves`, none in a direction that is `ruled_out` (n, directions).

    Neighbour k lies at `offsets[k]` from lump `owners[k]`.
    """
    extent, doubt = reach(halves[:, None], DIRECTIONS)
    wanted = extent[..., None] + doubt[..., None] * MARGINS
    half_gap = np.minimum(wanted, arm.max_opening / 2)  # (lump, direction, margin)
    log_chance = 2 * log_ndtr((half_gap - extent[..., None]) / doubt[..., None])
    if len(owners):
        clear = _clearance(arm, half_gap[owners], offsets, neighbour_halves)
        np.add.at(log_chance, owners, log_ndtr(clear))
    log_chance[ruled_out] = -np.inf
    # Between grips that are equally sure, close on the narrow side.
    best = (log_chance - 0.02 * extent[..., None]).reshape(len(halves), -1).argmax(axis=1)
    grips = []
    for lump, (direction, margin) in enumerate(zip(*np.divmod(best, len(MARGINS)), strict=True)):
        crosswise = (direction + len(DIRECTIONS) // 2) % len(DIRECTIONS)
        grips.append(
            Grip(
                direction=int(direction),
                opening=2 * float(half_gap[lump, direction, margin]),
                size=(2 * float(extent[lump, crosswise]), 2 * float(extent[lump, direction])),
                chance=float(np.exp(log_chance[lump, direction, margin])),
            )
        )
    return grips


def _clearance(
    arm: ArmSettings, half_gap: np.ndarray, offsets: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """The gap from each neighbour to the nearer finger, in standard deviations.

    Two convex shapes are apart if they are apart along some axis. We try the finger's two axes,
    and the one from its nearest point towards the neighbour.
    """
    place = offsets[:, None] * DIRECTIONS.conj()  # in the gripper's axes
    half_thickness = arm.finger_thickness / 2
    beyond = np.abs(place.real)[..., None] - half_gap - half_thickness
    gap_along = np.abs(beyond) - half_thickness
    gap_across = (np.abs(place.imag) - arm.finger_width / 2)[..., None]
    extent, doubt = reach(halves[:, None], DIRECTIONS)
    sideways = np.roll(np.arange(len(DIRECTIONS)), len(DIRECTIONS) // 2)
    clear = np.maximum(
        (gap_along - extent[..., None]) / doubt[..., None],
        (gap_across - extent[:, sideways, None]) / doubt[:, sideways, None],
    )
    along = np.copysign(np.maximum(gap_along, 1e-9), beyond * place.real[..., None])
    towards = along + 1j * np.copysign(np.maximum(gap_across, 0), place.imag[..., None])
    distance = np.abs(towards)
    extent, doubt = reach(halves[:, None, None], towards / distance * DIRECTIONS[:, None])
    return np.maximum(clear, (distance - extent) / doubt)

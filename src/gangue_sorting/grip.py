"""The direction and opening with which a gripper's fingers best clear a lump and its neighbours.

Boxes give a lump's extents along the image's axes, but not how it lies between them: a long lump
on either diagonal has the same box. So a footprint is the ellipse in the box with an unknown
skew, which matters most on the diagonals, and every gap has a chance of being real. Lumps that
touch tell something of their skews, since they lie side by side and not through each other.

Directions are complex numbers, and everything here is in the image's axes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from gangue_sorting.settings import ArmSettings

DIRECTIONS = np.exp(1j * np.radians(np.arange(0, 180, 7.5)))
CROSSWISE = np.roll(np.arange(len(DIRECTIONS)), len(DIRECTIONS) // 2)
PLACE_ERROR = 0.002  # m, in where any edge is
OUTLINE_ERROR = 0.025  # of a lump's radius, for not being an ellipse
SKEW = 0.125  # of its radius: the spread on the diagonals, for widths of 0.6 to 1 lengths
DEEPEST_TOUCH = -1.5  # standard deviations. Lumps that overlap by more are stacked.
MARGINS = np.array([0.5, 1.2, 2.0, 3.0, 4.5])  # between finger and lump, in standard deviations


@dataclass(frozen=True, slots=True)
class Grip:
    direction: int  # an index into DIRECTIONS
    opening: float
    size: tuple[float, float]  # across and along the direction of closing
    chance: float  # that the open fingers clear everything


class Footprints(NamedTuple):
    """Each field is a column, so that it spreads over directions."""

    a: np.ndarray
    b: np.ndarray
    skew: np.ndarray  # the mean, in units of SKEW
    skew_variance: np.ndarray

    @classmethod
    def in_boxes(cls, halves: np.ndarray) -> "Footprints":
        a = halves[:, :1]
        return cls(a, halves[:, 1:], np.zeros_like(a), np.ones_like(a))

    def reach(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """How far they reach, the variance of that, and how much it grows with the skew."""
        along, across = self.a * directions.real, self.b * directions.imag
        extent = np.sqrt(along * along + across * across)
        slope = 2 * SKEW * along * across / extent
        variance = (PLACE_ERROR + OUTLINE_ERROR * extent) ** 2 + slope * slope * self.skew_variance
        return extent + slope * self.skew, variance, slope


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
    lumps, neighbours = Footprints.in_boxes(halves), Footprints.in_boxes(neighbour_halves)
    places = offsets[:, None] * DIRECTIONS.conj()  # in the gripper's axes
    if len(owners):
        _learn_from_touching(lumps, neighbours, owners, places)
    extent, variance, _ = lumps.reach(DIRECTIONS)
    doubt = np.sqrt(variance)[..., None]
    half_gap = np.minimum(extent[..., None] + doubt * MARGINS, arm.max_opening / 2)
    # A lump that reaches further on one side does on the other too, so this counts once.
    log_chance = log_ndtr((half_gap - extent[..., None]) / doubt)  # (lump, direction, margin)
    if len(owners):
        clear = _clearance(arm, half_gap[owners], places, neighbours)
        np.add.at(log_chance, owners, log_ndtr(clear))
    log_chance[ruled_out] = -np.inf
    # Between grips that are equally sure, close on the narrow side.
    best = (log_chance - 0.02 * extent[..., None]).reshape(len(halves), -1).argmax(axis=1)
    return [
        Grip(
            direction=int(way),
            opening=2 * half_gap.item(lump, way, margin),
            size=(2 * extent.item(lump, CROSSWISE[way]), 2 * extent.item(lump, way)),
            chance=float(np.exp(log_chance[lump, way, margin])),
        )
        for lump, (way, margin) in enumerate(zip(*np.divmod(best, len(MARGINS)), strict=True))
    ]


def _learn_from_touching(
    lumps: Footprints, neighbours: Footprints, owners: np.ndarray, places: np.ndarray
) -> None:
    """Cuts each pair's normal distribution off where they would overlap, and keeps its moments."""
    own, own_variance, own_slope = (part[owners] for part in lumps.reach(DIRECTIONS))
    other, other_variance, other_slope = neighbours.reach(DIRECTIONS)
    doubt = np.sqrt(own_variance + other_variance)
    gaps = (np.abs(places.real) - own - other) / doubt
    widest = (np.arange(len(owners)), gaps.argmax(axis=1))
    gap = np.maximum(gaps[widest], DEEPEST_TOUCH)
    push = np.exp(-gap * gap / 2 - log_ndtr(gap)) / np.sqrt(2 * np.pi)
    for footprints, rows, slope in (
        (lumps, owners, own_slope),
        (neighbours, widest[0], other_slope),
    ):
        share = slope[widest] / doubt[widest]
        np.subtract.at(footprints.skew[:, 0], rows, push * share)
        np.multiply.at(footprints.skew_variance[:, 0], rows, 1 - push * (push + gap) * share**2)


def _clearance(
    arm: ArmSettings, half_gap: np.ndarray, places: np.ndarray, neighbours: Footprints
) -> np.ndarray:
    """The gap from each neighbour to the nearer finger, in standard deviations.

    Two convex shapes are apart if they are apart along some axis. We try the finger's two axes,
    and the one from its nearest point towards the neighbour.
    """
    half_thickness = arm.finger_thickness / 2
    beyond = np.abs(places.real)[..., None] - half_gap - half_thickness
    gap_along = np.abs(beyond) - half_thickness
    gap_across = (np.abs(places.imag) - arm.finger_width / 2)[..., None]
    extent, variance, _ = (part[..., None] for part in neighbours.reach(DIRECTIONS))
    doubt = np.sqrt(variance)
    clear = np.maximum(
        (gap_along - extent) / doubt, (gap_across - extent[:, CROSSWISE]) / doubt[:, CROSSWISE]
    )
    along = np.copysign(np.maximum(gap_along, 1e-9), beyond * places.real[..., None])
    towards = along + 1j * np.copysign(np.maximum(gap_across, 0), places.imag[..., None])
    distance = np.abs(towards)
    directions = (towards / distance * DIRECTIONS[:, None]).reshape(len(places), -1)
    extent, variance, _ = (part.reshape(distance.shape) for part in neighbours.reach(directions))
    return np.maximum(clear, (distance - extent) / np.sqrt(variance))

"""The camera's pose: the one from which every ride is a rigid board moving straight along x."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gangue_calibration.rides import Ride
from gangue_sorting.calibration import BoardSize, CameraPose

_OUTLIER = 0.001  # m, beyond which an error counts less
_LANE_WEIGHT = 0.3  # a belt wanders from side to side, which would pass for a tilt
_TRAVEL_WEIGHT = 3.0  # one error for a whole sighting, against one for each corner

# From the places of every ride, the distances by which the encoder contradicts them.
TravelErrors = Callable[[Sequence[np.ndarray]], np.ndarray]


class Track(NamedTuple):
    """A ride on the belt, with the point beneath the lens as the origin."""

    corners: np.ndarray  # of all its sightings
    bends: np.ndarray  # from a rigid board to each corner
    strays: np.ndarray  # from the ride's lane to each corner's board
    places: np.ndarray  # the x of the board's centre in each sighting

    @property
    def errors(self) -> np.ndarray:
        return np.abs(self.bends + 1j * self.strays)


def fit_pose(
    rides: Sequence[Ride],
    flow: np.ndarray,
    size: BoardSize,
    y: float,
    travel_errors: TravelErrors | None = None,
) -> CameraPose:
    """Nothing in the pictures marks y = 0, so `y` is given."""
    placed = [each for ride in rides for each in ride]
    left = np.cross(np.median([each.normal for each in placed], axis=0), flow)
    left /= np.linalg.norm(left)
    guess = np.array([flow, left, np.cross(flow, left)])
    height = -np.median([each.centre @ guess[2] for each in placed])
    turn, height, _ = _refine(rides, guess, height, 0, travel_errors)
    return CameraPose.from_matrix(turn, np.array([0, y, height + size.thickness]))


def lens_error(rides: Sequence[Ride], pose: CameraPose, size: BoardSize) -> float:
    """How far corners would move if the rides could correct the lens's radial distortion.

    The corners' own errors hide most of this, since a small board hardly bends with the picture.
    """
    start = pose.rotation.as_matrix(), pose.z - size.thickness
    given, freed = (_refine(rides, *start, radial_terms) for radial_terms in (0, 2))
    moves = np.concatenate([_track(r, *freed).corners - _track(r, *given).corners for r in rides])
    return float(np.abs(moves - moves.mean()).max())


def track(ride: Ride, pose: CameraPose, size: BoardSize) -> Track:
    return _track(ride, pose.rotation.as_matrix(), pose.z - size.thickness)


def _refine(
    rides: Sequence[Ride],
    rotation: np.ndarray,
    height: float,
    radial_terms: int,
    travel_errors: TravelErrors | None = None,
) -> tuple[np.ndarray, float, np.ndarray]:
    def camera(values: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        turn = Rotation.from_rotvec(values[:3]).as_matrix()
        return turn @ rotation, height + values[3], values[4:]

    def errors(values: np.ndarray) -> np.ndarray:
        tracks = [_track(ride, *camera(values)) for ride in rides]
        parts = [(each.bends + 1j * _LANE_WEIGHT * each.strays).view(float) for each in tracks]
        if travel_errors:
            parts.append(_TRAVEL_WEIGHT * travel_errors([each.places for each in tracks]))
        return np.concatenate(parts)

    start = np.zeros(4 + radial_terms)
    return camera(least_squares(errors, start, loss="soft_l1", f_scale=_OUTLIER).x)


def _track(ride: Ride, rotation: np.ndarray, height: float, radial: Iterable[float] = ()) -> Track:
    """A ride has one heading and one lane, and each of its sightings has its own x."""
    rays = np.concatenate([each.rays for each in ride])
    squared = rays[:, :1] ** 2 + rays[:, 1:2] ** 2
    rays[:, :2] *= 1 + sum(term * squared**power for power, term in enumerate(radial, 1))
    rays = rays @ rotation.T
    corners = (rays[:, 0] + 1j * rays[:, 1]) * (height / -rays[:, 2])
    counts = np.array([len(each.points) for each in ride])
    centred = np.concatenate([each.points - each.points.mean() for each in ride])
    turn = np.vdot(centred, corners)
    implied = corners - np.concatenate([each.points for each in ride]) * (turn / abs(turn))
    centres = np.add.reduceat(implied, counts.cumsum() - counts) / counts
    strays = (centres.imag - centres.imag.mean()).repeat(counts)
    return Track(corners, implied - centres.repeat(counts), strays, centres.real)

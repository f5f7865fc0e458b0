"""The camera's pose: the one from which every ride is a rigid board moving straight along x."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from gangue_calibration.rides import Ride, spaced
from gangue_sorting.calibration import BoardSize, CameraPose

_OUTLIER = 0.001  # m, beyond which an error counts less


class Track(NamedTuple):
    """A ride on the belt, with the point beneath the lens as the origin."""

    corners: np.ndarray  # of all its sightings
    errors: np.ndarray  # from the rigid board to each
    places: np.ndarray  # the x of the board's centre in each sighting


def fit_pose(rides: Sequence[Ride], flow: np.ndarray, size: BoardSize, y: float) -> CameraPose:
    """Nothing in the pictures marks y = 0, so `y` is given."""
    rides = [spaced(ride) for ride in rides]
    placed = [each for ride in rides for each in ride]
    left = np.cross(np.median([each.normal for each in placed], axis=0), flow)
    left /= np.linalg.norm(left)
    guess = np.array([flow, left, np.cross(flow, left)])
    height = -np.median([each.centre @ guess[2] for each in placed])

    def rotation(values: np.ndarray) -> np.ndarray:
        return Rotation.from_rotvec(values[:3]).as_matrix() @ guess

    def errors(values: np.ndarray) -> np.ndarray:
        tracks = [_track(ride, rotation(values), values[3]) for ride in rides]
        return np.concatenate([track.errors for track in tracks]).view(float)

    best = least_squares(errors, [0, 0, 0, height], loss="soft_l1", f_scale=_OUTLIER).x
    return CameraPose.from_matrix(rotation(best), np.array([0, y, best[3] + size.thickness]))


def track(ride: Ride, pose: CameraPose, size: BoardSize) -> Track:
    return _track(ride, pose.rotation.as_matrix(), pose.z - size.thickness)


def _track(ride: Ride, rotation: np.ndarray, height: float) -> Track:
    """A ride has one heading and one lane, and each of its sightings has its own x."""
    rays = np.concatenate([each.rays for each in ride]) @ rotation.T
    corners = (rays[:, 0] + 1j * rays[:, 1]) * (height / -rays[:, 2])
    counts = np.array([len(each.points) for each in ride])
    centred = np.concatenate([each.points - each.points.mean() for each in ride])
    turn = np.vdot(centred, corners)
    centres = corners - np.concatenate([each.points for each in ride]) * (turn / abs(turn))
    places = np.add.reduceat(centres.real, counts.cumsum() - counts) / counts
    return Track(corners, centres - places.repeat(counts) - 1j * centres.imag.mean(), places)

"""Picks out the stretches in which the board rode on the belt, before the belt is known."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gangue_base.errors import UserError
from gangue_calibration.board import centre_point, corner_points, in_space
from gangue_calibration.recording import Sighting
from gangue_sorting.calibration import BoardSize, Calibration, CameraPose, Intrinsics
from gangue_sorting.camera import Camera

STEP = 0.05  # m between sightings that tell something new
MAX_TURN = np.radians(3)
MAX_STRAY = 0.015  # m from a ride's line, and
MAX_VEER = 0.08  # of the distance along it
MIN_SIGHTINGS = 3


class Placed(NamedTuple):
    """A sighting in the optical frame."""

    sighting: Sighting
    points: np.ndarray  # its corners on the board
    rays: np.ndarray  # and towards them
    centre: np.ndarray
    normal: np.ndarray
    heading: complex


Ride = list[Placed]


def place(sightings: Sequence[Sighting], lens: Intrinsics, size: BoardSize) -> list[Placed]:
    # From 1 m straight above it, a point on the belt is its ray's x and -y.
    camera = Camera(Calibration(intrinsics=lens, camera_pose=CameraPose(z=1, roll=np.pi)))
    placed = []
    for sighting in sightings:
        points = corner_points(size, sighting.corners.ids) - centre_point(size)
        rays = in_space(on_belt(camera, sighting.corners.pixels).conj(), 1)
        found, turn, centre = cv2.solvePnP(
            in_space(points), rays[:, :2].copy(), np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
        )
        if found:
            along, _, normal = cv2.Rodrigues(turn)[0].T
            placed.append(
                Placed(sighting, points, rays, centre.ravel(), normal, complex(*along[:2]))
            )
    return placed


def on_belt(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """The sorter's camera counts from the first pixel's corner, and corners from its centre."""
    return camera.on_belt(pixels + 0.5)


def find_rides(placed: Sequence[Placed], size: BoardSize) -> tuple[list[Ride], np.ndarray]:
    """The rides, and roughly the direction of flow. The board may be carried about in between."""
    flow = _flow(placed)
    rides: list[Ride] = []
    furthest = 0.0
    for each in placed:
        along = each.centre @ flow
        if rides and along > furthest - STEP and _in_line(rides[-1][0], each, flow):
            rides[-1].append(each)
            furthest = max(furthest, along)
        else:
            rides.append([each])
            furthest = along
    rides = [_hands_off(ride) for ride in rides]
    long_enough = [
        ride
        for ride in rides
        if len(ride) >= MIN_SIGHTINGS and _distance(ride[0], ride[-1]) > size.width
    ]
    if not long_enough:
        raise _no_ride(placed)
    return long_enough, flow


def spaced(placed: Sequence[Placed]) -> list[Placed]:
    """So that a standing board counts once."""
    kept = list(placed[:1])
    for each in placed:
        if _distance(kept[-1], each) >= STEP:
            kept.append(each)
    return kept


def _flow(placed: Sequence[Placed]) -> np.ndarray:
    moves = np.diff([each.centre for each in spaced(placed)], axis=0).reshape(-1, 3)
    if len(moves) < MIN_SIGHTINGS - 1:
        raise _no_ride(placed)
    moves /= np.linalg.norm(moves, axis=1, keepdims=True)
    cosines = moves[:: len(moves) // 500 + 1] @ moves.T
    alike = np.abs(cosines) > np.cos(MAX_VEER)
    senses = (np.sign(cosines) * alike)[alike.sum(axis=1).argmax()]
    if abs(senses.sum()) < np.abs(senses).sum() / 3:
        raise UserError(
            "The board goes back about as often as forward, so the direction of flow is open. "
            "Run the belt forward only, and carry the board back outside the picture."
        )
    flow: np.ndarray = senses @ moves * np.sign(senses.sum())
    return flow / np.linalg.norm(flow)


def _in_line(first: Placed, later: Placed, flow: np.ndarray) -> bool:
    move = later.centre - first.centre
    stray = np.linalg.norm(np.cross(move, flow))
    turn = abs(np.angle(later.heading / first.heading))
    return bool(turn < MAX_TURN and stray < MAX_STRAY + MAX_VEER * abs(move @ flow))


def _hands_off(ride: Ride) -> Ride:
    """A stream also shows the board being put down and picked up. Chosen pictures do not."""
    if np.isnan(ride[0].sighting.stamp):
        return ride
    return [
        each for each in ride if min(_distance(each, ride[0]), _distance(each, ride[-1])) > STEP
    ]


def _distance(one: Placed, other: Placed) -> float:
    return float(np.linalg.norm(one.centre - other.centre))


def _no_ride(placed: Sequence[Placed]) -> UserError:
    return UserError(
        f"The board is in {len(placed)} pictures, but never rides along the belt. Lay it on the "
        "belt, let go, and let the belt carry it through the whole picture."
    )

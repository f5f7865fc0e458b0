"""From tracks to lumps: footprint, height, class and mass, for all tracks at once."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from gangue_sorting.boxes import COAL_VOTE, GANGUE_VOTE, UNKNOWN_VOTE
from gangue_sorting.camera import Camera
from gangue_sorting.settings import SortingSettings
from gangue_sorting.sightings import A, X, Y, Z, likely_centre_height
from gangue_sorting.tracker import HEIGHT_SPREAD

FILL = 0.48  # of its box that a lump fills: an ellipsoid's 0.52, less the facets
WAIST_SHARE = 0.42  # of its height. A lump comes to rest on a broad side.
MEASURED_SHARE = 0.75  # of the height; the rest is from the size, since shapes vary
OVERLAP = 0.9  # of the distance at which two lumps would touch with their narrow sides
LEAST_HALF = 0.002  # m
PRIOR_VOTES = np.array([0.3, 1.2, 0.3])  # most lumps are coal, which tells after a few sightings
INDEPENDENT_VIEWS = 2.0  # a detector repeats its mistakes, so all frames are worth only this many
_WITHOUT_HEIGHT = np.array([0, 1, 3, 4])


@dataclass(frozen=True, slots=True)
class Shapes:
    centres: np.ndarray  # complex, in surface coordinates
    halves: np.ndarray  # (n, 2) along the image's axes
    heights: np.ndarray
    classes: np.ndarray  # the likeliest
    confidences: np.ndarray  # in that class
    gangue_chances: np.ndarray
    masses: np.ndarray  # as the likeliest class
    gangue_masses: np.ndarray
    scale_errors: np.ndarray  # (n, 3) what its height says of the belt's travel: see ScaleCheck


def measure(tracks: np.ndarray, camera: Camera, settings: SortingSettings) -> Shapes:
    state = tracks["state"]
    halves = np.maximum(state[:, A:], LEAST_HALF)
    likely, tallest = likely_centre_height(halves, camera), halves.max(axis=1)
    possible = np.minimum(np.maximum(state[:, Z], 0), tallest)
    distance = np.maximum(camera.height - state[:, Z], 0.1 * camera.height)
    excess = np.array([state[:, Z] - likely, HEIGHT_SPREAD * likely, state[:, Z] - possible])
    if settings.tracking.height_correction:
        heights = (MEASURED_SHARE * possible + (1 - MEASURED_SHARE) * likely) / WAIST_SHARE
    else:
        sums = tracks["sums"][:, _WITHOUT_HEIGHT]
        state = np.linalg.solve(sums[..., _WITHOUT_HEIGHT], sums[..., 5:])[..., 0]
        halves, heights = np.maximum(state[:, 2:], LEAST_HALF), likely / WAIST_SHARE

    votes = tracks["votes"]
    odds = (votes + PRIOR_VOTES) ** INDEPENDENT_VIEWS
    chances = odds / odds.sum(axis=1, keepdims=True)
    classes = votes.argmax(axis=1)
    classes[votes[:, GANGUE_VOTE] == votes[:, COAL_VOTE]] = UNKNOWN_VOTE
    volumes = 4 * FILL * halves[:, 0] * halves[:, 1] * heights
    gangue_masses = volumes * settings.classes.gangue_density
    return Shapes(
        centres=state[:, X] + 1j * state[:, Y],
        halves=halves,
        heights=heights,
        classes=classes,
        confidences=chances[np.arange(len(classes)), classes],
        gangue_chances=chances[:, GANGUE_VOTE],
        masses=np.where(
            classes == GANGUE_VOTE, gangue_masses, volumes * settings.classes.coal_density
        ),
        gangue_masses=gangue_masses,
        scale_errors=(excess / distance).T,
    )


def overlapping(shapes: Shapes) -> np.ndarray:
    """Which lumps lie on or under their nearest neighbour."""
    points = np.column_stack([shapes.centres.real, shapes.centres.imag])
    distances, nearest = cKDTree(points).query(points, k=[2])
    radii = shapes.halves.min(axis=1)
    return distances[:, 0] < OVERLAP * (radii + radii.take(nearest[:, 0], mode="clip"))

"""What one frame's boxes say about lumps.

A box's edge and the camera's centre span a plane that touches the lump. We take a lump for an
ellipsoid whose widest part is centred at (x, y, z), with half extents a and b along the image's
axes. A plane that meets the belt at distance d along the unit normal n, and leans by t, touches
it if

    n . (x, y) + t z + (a or b) sqrt(1 + (t SHOULDERS)^2) = d

That is linear in (x, y, z, a, b). The lean changes as the lump rides by, which gives z.
"""

from dataclasses import dataclass

import numpy as np

from gangue_sorting.boxes import Boxes
from gangue_sorting.camera import Camera, outward_normals

X, Y, Z, A, B = range(5)
WAIST = 0.27  # the usual height of a lump's widest part, over its extent in the belt's plane
SHOULDERS = 0.9  # how much wider a lump looks from the side: 1 for a ball, 0 for a disc
_EXTENT_OF_EDGE = np.array([[1.0, 0.0], [0.0, 1.0]] * 2)
_QUARTERS = np.full(4, 0.25)


@dataclass(frozen=True, slots=True)
class Sightings:
    """One row for each box. Points are cast on the belt, in the belt frame."""

    travel: float
    equations: np.ndarray  # (n, 4, 6): each edge's five factors, in surface coordinates, then d
    cut: np.ndarray  # (n, 4): the edge is the image's, not the lump's
    centres: np.ndarray  # complex
    halves: np.ndarray  # (n, 2) half extents along the image's axes
    classes: np.ndarray
    scores: np.ndarray


def sight(boxes: Boxes, camera: Camera, travel: float) -> Sightings | None:
    """Leaves out the boxes of lumps that are entering or leaving, since every edge may be wrong."""
    cut = camera.cut_edges(boxes.edges)
    keep = (~(cut @ camera.flow_edges)).nonzero()[0]
    if not len(keep):
        return None
    corners = camera.corners(boxes.edges.take(keep, axis=0))
    normals = outward_normals(corners)
    turned = normals.conj()
    centres = corners @ _QUARTERS
    lean = ((corners - camera.foot) * turned).real / camera.height
    equations = np.empty((len(keep), 4, 6))
    equations[..., X] = normals.real
    equations[..., Y] = normals.imag
    equations[..., Z] = lean
    equations[..., A : B + 1] = np.hypot(1.0, lean * SHOULDERS)[..., None] * _EXTENT_OF_EDGE
    equations[..., 5] = ((corners - travel) * turned).real
    halves = ((corners - centres[:, None]) * turned).real @ _EXTENT_OF_EDGE / 2
    return Sightings(
        travel, equations, cut.take(keep, axis=0), centres, halves,
        boxes.classes[keep], boxes.scores[keep],
    )  # fmt: skip


def likely_centre_height(halves: np.ndarray, camera: Camera) -> np.ndarray:
    """From a lump's (n, 2) half extents alone."""
    return np.minimum((halves[:, 0] + halves[:, 1]) * WAIST, camera.height / 3)

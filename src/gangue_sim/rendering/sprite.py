"""One lump as the camera sees it from one place: shaded faces, texture and a ragged outline."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sim.rendering import material, noise
from gangue_sim.rendering.look import Look

SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Sprite:
    colour: np.ndarray  # BGR and near-infrared, already multiplied by the lump's coverage
    behind: np.ndarray  # how much of the background shows, less the contact shadow; 255 is all
    mask: np.ndarray
    box: np.ndarray  # x0, y0, x1, y1 of the mask's outer edges


def draw_sprite(lump: Lump, travel: float, camera: Camera, look: Look) -> Sprite:
    rng = np.random.default_rng(lump.seed)
    corners = lump.vertices + np.array([travel, 0, 0])
    pixels = camera.project(corners)
    distance = camera.settings.elevation - lump.base_z - lump.height / 2
    length_px = float(lump.length * camera.focal / distance)
    margin = 3 + 0.07 * length_px
    pixels += margin - pixels.min(axis=0)
    width, height = np.ceil(pixels.max(axis=0) + margin).astype(int)

    faces, normals = _front_faces(corners, camera)
    face_at = np.zeros((height, width), np.uint8)
    triangles = np.round(pixels[faces] * 2**SUBPIXEL_BITS).astype(np.int32)
    for number, triangle in enumerate(triangles, start=1):
        cv2.fillConvexPoly(face_at, triangle, (number,), shift=SUBPIXEL_BITS)

    # Looking the faces up a little to one side chips the outline and bends the edges.
    grid = np.empty((height, width, 2), np.float32)
    grid[..., 0], grid[..., 1] = np.arange(width), np.arange(height)[:, None]
    chipping = noise.cut(rng, rng.uniform(14, 50) / length_px, 0)
    sway = min(rng.uniform(0.012, 0.026) * look.raggedness, 0.05) * length_px
    offsets = [
        sway * (field - field.mean()) for field in noise.sample(noise.clouds(), grid, chipping)[:2]
    ]
    source = grid + cv2.merge(offsets)
    face_at = cv2.remap(face_at, source, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
    mask = (face_at > 0).astype(np.uint8)

    rounding = rng.uniform(0.0, 0.03 if lump.is_gangue else 0.07) * length_px
    surface = material.Surface(
        _rock_coordinates(lump, pixels, faces, face_at, grid),
        _smoothed(_by_face(normals @ look.light, face_at), mask, rounding),
        _edges(_by_face(normals @ (1, 0.7, 2), face_at), length_px),
        mask,
        length_px,
    )
    brightness = material.paint(surface, lump.is_gangue, look, rng)

    solid = mask.astype(np.float32)
    coverage = cv2.GaussianBlur(solid, (3, 3), 0.5)
    nearby = _soften(solid, 0.05 * length_px)
    # The flanks get less light, and so does whatever lies close beside them.
    brightness *= coverage * (1 - 1.1 * look.shadow * (1 - nearby))
    behind = cv2.convertScaleAbs(
        (1 - coverage) * (1 - min(1.6 * look.shadow, 1) * nearby), alpha=255
    )
    brightness = np.maximum(brightness, 0)
    gains = 255 * material.tint(lump.is_gangue, rng)
    colour = cv2.merge([cv2.convertScaleAbs(brightness, alpha=gain) for gain in gains])
    x, y, w, h = cv2.boundingRect(mask)
    box = np.array([x, y, x + max(w, 1), y + max(h, 1)]) - 0.5
    return Sprite(colour, cv2.merge([behind] * 4), mask, box)


def _front_faces(corners: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    hull = ConvexHull(corners)
    facing = hull.equations[:, :3] @ camera.position + hull.equations[:, 3] > 0
    return hull.simplices[facing], hull.equations[facing, :3]


def _by_face(values: np.ndarray, face_at: np.ndarray) -> np.ndarray:
    table = np.zeros(256, np.float32)
    table[1 : len(values) + 1] = values
    return cv2.LUT(face_at, table)


def _rock_coordinates(
    lump: Lump, pixels: np.ndarray, faces: np.ndarray, face_at: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Texture coordinates that stay on the rock from any side: its flanks are folded outwards."""
    shape = lump.shape / lump.length
    unfolded = shape[:, :2] * (1 + 0.9 * (shape[:, 2].max() - shape[:, 2:])) * (1, -1)
    on_screen = np.column_stack([pixels, np.ones(len(pixels))])
    overall = np.linalg.lstsq(on_screen, unfolded, rcond=None)[0]
    # Halfway to one flat map: steep faces are still foreshortened, but slivers don't alias.
    corners = on_screen[faces]
    is_sliver = np.abs(np.linalg.det(corners)) < 0.01 * np.ptp(pixels, axis=0).prod()
    maps = np.tile(overall, (len(faces) + 1, 1, 1))
    maps[1:][~is_sliver] = np.linalg.solve(corners[~is_sliver], unfolded[faces[~is_sliver]])
    maps = (maps + overall) / 2
    x, y = cv2.split(grid)
    axes = [maps[1:, :, axis].T for axis in (0, 1)]
    return cv2.merge(
        [
            _by_face(a, face_at) * x + _by_face(b, face_at) * y + _by_face(c, face_at)
            for a, b, c in axes
        ]
    )


def _soften(image: np.ndarray, radius: float) -> np.ndarray:
    size = 2 * round(radius / 2) + 1
    return cv2.blur(cv2.blur(image, (size, size)), (size, size))


def _smoothed(image: np.ndarray, mask: np.ndarray, radius: float) -> np.ndarray:
    return _soften(image, radius) / (_soften(mask.astype(np.float32), radius) + 1e-3)


def _edges(orientation: np.ndarray, length_px: float) -> np.ndarray:
    reach = 2 + round(length_px / 90)
    turn = cv2.morphologyEx(orientation, cv2.MORPH_GRADIENT, np.ones((reach, reach), np.uint8))
    return np.minimum(2.5 * turn, 1)

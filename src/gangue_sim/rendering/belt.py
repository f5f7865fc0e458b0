"""The empty belt: worn, stained and strewn with fines, between two rails."""

import cv2
import numpy as np

from gangue_sim.camera import Camera
from gangue_sim.rendering.look import Look
from gangue_sim.rendering.noise import cloud, ramp

MAP_STEP = 8  # px between the rays that are traced exactly
# Fines stay well under the smallest lump that gets a label, however close the camera is.
LARGEST_CRUMB = 0.014
LARGEST_CRUMB_PX = 15


class Belt:
    """A loop of texture in surface coordinates, at about one texel a pixel."""

    def __init__(self, camera: Camera, look: Look, width: float) -> None:
        self._texels_per_metre = scale = camera.focal / camera.position[2]
        ground = _ground_under_pixels(camera)
        left, top = ground[..., 0].min(), ground[..., 1].max()
        texels = cv2.transform(
            ground, np.array([[scale, 0, -left * scale], [0, -scale, top * scale]])
        )
        self._map = texels
        self._span = int(texels[..., 0].max()) + 2
        rows = int(texels[..., 1].max()) + 2
        rng = np.random.default_rng([look.seed, 2])
        loop = _rubber(rng, look, (rows, self._span))
        _strew_fines(loop, rng, look, min(LARGEST_CRUMB * scale, LARGEST_CRUMB_PX))
        _add_rails(loop, rng, np.abs(top - np.arange(rows) / scale) - width / 2)
        # Mirrored, so that the loop closes without a seam.
        self._texture = np.hstack([loop, loop[:, ::-1], loop])

    def view(self, travel: float) -> np.ndarray:
        start = round(-travel * self._texels_per_metre) % (2 * self._span)
        window = self._texture[:, start : start + self._span]
        return cv2.remap(window, self._map, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]


def _ground_under_pixels(camera: Camera) -> np.ndarray:
    # One coarse cell beyond each edge, where resizing would otherwise stop interpolating.
    columns, rows = (
        (np.arange(-1, size // MAP_STEP + 2) + 0.5) * MAP_STEP - 0.5
        for size in (camera.width, camera.height)
    )
    pixels = np.dstack(np.meshgrid(columns, rows))
    coarse = camera.on_belt(pixels.reshape(-1, 2)).reshape(pixels.shape).astype(np.float32)
    fine = cv2.resize(coarse, None, fx=MAP_STEP, fy=MAP_STEP)
    return fine[MAP_STEP : MAP_STEP + camera.height, MAP_STEP : MAP_STEP + camera.width]


def _rubber(rng: np.random.Generator, look: Look, shape: tuple[int, int]) -> np.ndarray:
    rows, columns = shape
    half = (rows // 2 + 1, columns // 2 + 1)

    def blotches(size: float, stretch: float = 1) -> np.ndarray:
        return cloud(rng, half, (int(30 * rows / size), int(30 * columns / size / stretch)))

    wear, stains = look.belt_wear, look.belt_stains
    streaks = rng.uniform(0.02, 0.12) * wear * blotches(rng.uniform(15, 60), 40)
    level = 1 + streaks + 0.14 * stains * blotches(rng.uniform(150, 500), rng.uniform(1, 3))
    for strength in (rng.uniform(-0.55, 0), rng.uniform(0, 0.6)):  # damp, then dried slurry
        start = rng.uniform(0.7, 2.2)
        stain = ramp(blotches(rng.uniform(70, 300)), start, start + rng.uniform(0.15, 1.5))
        level *= 1 + strength * stains * stain
    level = level * look.belt_level + 0.03 * look.dust
    if look.wetness:
        level += 0.12 * look.wetness * ramp(blotches(90, 3), 1, 2)
    grit = rng.standard_normal(half, np.float32)
    level *= 1 + rng.uniform(0.01, 0.07) * wear * grit
    level += rng.uniform(-0.05, 0.1) * look.fines * grit * ramp(blotches(250), 0.3, 2)
    rubber = cv2.resize(cv2.convertScaleAbs(np.maximum(level, 0), alpha=255), (columns, rows))
    for _ in range(int(rng.uniform(0, 40) * wear)):
        start_at = rng.uniform(0, (columns, rows))
        path = start_at + np.cumsum(rng.normal(rng.normal(0, (30, 8)), 3, (5, 2)), axis=0)
        grey = 255 * look.belt_level * rng.uniform(0.6, 1.5)
        cv2.polylines(rubber, [path.astype(np.int32)], False, (grey,), 1, cv2.LINE_AA)
    return rubber


def _strew_fines(belt: np.ndarray, rng: np.random.Generator, look: Look, largest: float) -> None:
    count = int(900 * look.fines)
    heaps = rng.uniform(0, belt.shape[::-1], (14, 2))
    spread = rng.choice([30, 80, 400], (count, 1))
    centres = heaps[rng.integers(len(heaps), size=count)] + spread * rng.normal(size=(count, 2))
    radii = np.minimum(0.7 + rng.exponential(largest / 9, (count, 1, 1)), largest / 2)
    angles = np.linspace(0, 2 * np.pi, 5, endpoint=False) + rng.uniform(0, 1.2, (count, 5))
    crumbs = centres[:, None] + radii * np.dstack([np.cos(angles), np.sin(angles)])
    towards_lamp = radii * look.light[:2] * (1, -1)
    greys = 255 * look.coal_level * rng.lognormal(0, 0.45, count)
    shaded = 255 * look.belt_level * (1 - look.shadow)
    shadows = (16 * (crumbs - 1.5 * towards_lamp)).astype(np.int32)
    for crumb, shadow, grey in zip((16 * crumbs).astype(np.int32), shadows, greys, strict=True):
        cv2.fillConvexPoly(belt, shadow, (shaded,), cv2.LINE_AA, 4)
        cv2.fillConvexPoly(belt, crumb, (grey,), cv2.LINE_AA, 4)


def _add_rails(belt: np.ndarray, rng: np.random.Generator, beyond_edge: np.ndarray) -> None:
    """Rails are the same all along, so they seem to stand still while the texture moves."""
    steps = np.cumsum([0, *rng.uniform((0.004, 0.015, 0.003, 0.02), (0.02, 0.06, 0.01, 0.1))])
    steel = rng.uniform(40, 170)
    greys = np.array([rng.uniform(5, 25), steel, 1.3 * steel, 0.7 * steel, rng.uniform(10, 90)])
    outside = beyond_edge > 0
    belt[outside] = greys[np.searchsorted(steps, beyond_edge[outside]) - 1, None]

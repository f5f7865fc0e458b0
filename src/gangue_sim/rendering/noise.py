"""Random fields that tile, made once. Every texture is a different cut through them."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial import KDTree

SIZE = 256
CELL = 4  # texels across one of the finest fracture cells


def sample(fields: np.ndarray, coordinates: np.ndarray, matrix: np.ndarray) -> list[np.ndarray]:
    """Each field's values at `coordinates` (h, w, 2), after the affine `matrix` (2, 3)."""
    texels = cv2.transform(coordinates, matrix)
    values = cv2.remap(fields, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)  # type: ignore[call-overload]
    return list(cv2.split(values))


def cut(rng: np.random.Generator, scale: float, angle: float, stretch: float = 1) -> np.ndarray:
    """A matrix for `sample`, at `scale` texels a unit, with features drawn out along `angle`."""
    along, across = scale / stretch**0.7, scale * stretch**0.3
    cos, sin = np.cos(angle), np.sin(angle)
    x, y = rng.uniform(0.3 * SIZE, 0.7 * SIZE, 2)
    return np.array([[along * cos, along * sin, x], [-across * sin, across * cos, y]])


def cloud(rng: np.random.Generator, shape: tuple[int, int], texels: tuple[int, int]) -> np.ndarray:
    """Smooth noise of `shape`, which spans about so many `texels` of the bank each way."""
    rows, columns = (
        np.arange(start, start + max(count, 2)) % SIZE
        for start, count in zip(rng.integers(SIZE, size=2), texels, strict=True)
    )
    piece = clouds()[..., rng.integers(4)][np.ix_(rows, columns)]
    return cv2.resize(piece, shape[::-1], interpolation=cv2.INTER_LINEAR)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and 1 at `end`, level beyond both."""
    rising = (values - np.float32(start)) * np.float32(1 / (end - start))
    return np.minimum(np.maximum(rising, 0, out=rising), 1, out=rising)


@cache
def clouds() -> np.ndarray:
    """Four independent fields of unit variance, with features about 30 texels across."""
    rng = np.random.default_rng(1)
    return _stack([_fractal(rng, 60, 1.7) for _ in range(4)])


@cache
def grains() -> np.ndarray:
    """Fine fracture, the brightness of each cell's glint, grain, and specks."""
    rng = np.random.default_rng(2)
    fracture = np.zeros((SIZE, SIZE))
    for size, weight in ((CELL, 1.0), (2.2 * CELL, 0.6), (5 * CELL, 0.35)):
        cell, border = _cells(rng, size)
        fracture += weight * (rng.normal(size=SIZE**2)[cell] - 1.1 * np.exp(-((border / 0.7) ** 2)))
    fracture = _unit(fracture)
    cell, border = _cells(rng, 1.2 * CELL)
    glint = rng.normal(size=SIZE**2)[cell] + 0.6 * fracture + np.minimum(border, 1.5)
    specks = cv2.blur(_fractal(rng, 14, 1.3), (2, 2))
    return _stack([fracture, _unit(glint), _fractal(rng, 12, 0.9), _unit(specks)])


@cache
def facets() -> np.ndarray:
    """Flakes about 28 texels across: their slopes along x and y, their borders, and ripples."""
    rng = np.random.default_rng(3)
    cell, border = _cells(rng, 28)
    slope_x, slope_y = rng.normal(size=(2, SIZE**2))[:, cell]
    cracks = np.exp(-((border / 0.9) ** 2)) * np.clip(_fractal(rng, 50, 2), 0, 1)
    relief = _fractal(rng, 40, 1.9)
    return _stack([slope_x, slope_y, cracks, _unit(relief - np.roll(relief, 1, axis=0))])


def _stack(fields: list[np.ndarray]) -> np.ndarray:
    return np.dstack(fields).astype(np.float32)


def _unit(field: np.ndarray) -> np.ndarray:
    return (field - field.mean()) / field.std()


def _fractal(rng: np.random.Generator, longest: float, falloff: float) -> np.ndarray:
    frequency = np.hypot(np.fft.fftfreq(SIZE)[:, None], np.fft.rfftfreq(SIZE))
    spectrum = np.fft.rfft2(rng.normal(size=(SIZE, SIZE)))
    return _unit(np.fft.irfft2(spectrum / np.hypot(frequency, 1 / longest) ** falloff))


def _cells(rng: np.random.Generator, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Voronoi cells with wavy walls: each texel's cell, and its distance from the wall."""
    seeds = rng.uniform(0, SIZE, (round((SIZE / size) ** 2), 2))
    texels = np.indices((SIZE, SIZE)) + [0.1 * size * _fractal(rng, 2 * size, 2) for _ in "xy"]
    distance, cell = KDTree(seeds, boxsize=SIZE).query(np.moveaxis(texels, 0, -1), k=2)
    return cell[..., 0], (distance[..., 1] - distance[..., 0]) / 2

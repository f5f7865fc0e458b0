"""Synthetic detections: the boxes of the lumps' projected outlines, with a detector's mistakes."""

from collections.abc import Sequence

import numpy as np

from gangue_base.settings import Settings, setting
from gangue_sim.camera import Camera
from gangue_sim.lumps import Lump
from gangue_sorting.values import COAL, GANGUE, Detection

SMALLEST_BOX_PX = 4
# Right and wrong classes get the same scores, so a score never gives the truth away.
SCORES = (0.5, 0.95)


class DetectionSettings(Settings):
    """Each mistake is drawn afresh for each box of each frame."""

    noise: float = setting(2.0, "Standard deviation of each edge.", unit="px", within=(0, 50))
    missed: float = setting(0.05, "Share of boxes that are missing.", within=(0, 1))
    wrong_class: float = setting(0.05, "Share of boxes with the wrong class.", within=(0, 1))
    split: float = setting(0.0, "Share of boxes that come as two halves.", within=(0, 1))
    merged: float = setting(0.0, "Share of overlapping pairs that come as one box.", within=(0, 1))
    latency: float = setting(0.05, "From exposure to the sorter.", unit="s", within=(0, 5))


class SyntheticDetector:
    def __init__(self, settings: DetectionSettings, camera: Camera, seed: int) -> None:
        self._settings, self._camera = settings, camera
        self._rng = np.random.default_rng([seed, 1])
        self._limits = np.array([camera.width, camera.height] * 2, float)
        self._lumps: Sequence[Lump] = ()

    def __call__(self, lumps: Sequence[Lump], travel: float) -> list[Detection]:
        if not lumps:
            return []
        settings, rng = self._settings, self._rng
        boxes = self._true_boxes(lumps, travel)
        draws = rng.random((3, len(lumps)))
        seen = (draws[0] >= settings.missed) & _is_big_enough(boxes)
        is_gangue = (self._is_gangue ^ (draws[1] < settings.wrong_class))[seen]
        scores = SCORES[0] + (SCORES[1] - SCORES[0]) * draws[2, seen]
        boxes = boxes[seen]
        for share, mistake in ((settings.merged, _merge), (settings.split, _split)):
            if share:
                boxes, sources = mistake(boxes, share, rng)
                is_gangue, scores = is_gangue[sources], scores[sources]
        boxes = self._clipped(boxes + rng.normal(0, settings.noise, boxes.shape))
        rows = zip(boxes.tolist(), is_gangue.tolist(), scores.tolist(), strict=True)
        return [
            Detection(
                (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, ((GANGUE if rock else COAL, score),)
            )
            for (x0, y0, x1, y1), rock, score in rows
            if min(x1 - x0, y1 - y0) >= SMALLEST_BOX_PX / 2
        ]

    def _true_boxes(self, lumps: Sequence[Lump], travel: float) -> np.ndarray:
        if lumps != self._lumps:
            self._lumps = lumps
            self._vertices = np.concatenate([lump.vertices for lump in lumps])
            self._starts = np.cumsum([0] + [len(lump.vertices) for lump in lumps[:-1]])
            self._is_gangue = np.array([lump.is_gangue for lump in lumps])
        pixels = self._camera.project(self._vertices + np.array([travel, 0, 0]))
        low, high = (edge.reduceat(pixels, self._starts) for edge in (np.minimum, np.maximum))
        # Boxes count from the first pixel's corner, and the camera from its centre.
        return self._clipped(np.concatenate([low, high], axis=1) + 0.5)

    def _clipped(self, boxes: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(boxes, 0), self._limits)


def _is_big_enough(boxes: np.ndarray) -> np.ndarray:
    return np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]) >= SMALLEST_BOX_PX


def _merge(
    boxes: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The new boxes, and for each the index of the old one whose class it takes."""
    reaches = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
    boxes, kept = boxes.copy(), np.ones(len(boxes), bool)
    for pair in np.argwhere(np.triu(reaches & reaches.T, 1)):
        if kept[pair].all() and rng.random() < share:
            keeper, absorbed = rng.permutation(pair)
            boxes[keeper] = [*boxes[pair, :2].min(axis=0), *boxes[pair, 2:].max(axis=0)]
            kept[absorbed] = False
    return boxes[kept], np.flatnonzero(kept)


def _split(
    boxes: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Like `_merge`. A box is cut across its longer side."""
    cut = np.flatnonzero(rng.random(len(boxes)) < share)
    axis = np.argmax(boxes[cut, 2:] - boxes[cut, :2], axis=1)
    middle = (boxes[cut, axis] + boxes[cut, axis + 2]) / 2
    sources = np.concatenate([np.arange(len(boxes)), cut])
    halves = boxes[sources]
    halves[cut, axis + 2] = halves[len(boxes) + np.arange(len(cut)), axis] = middle
    return halves, sources

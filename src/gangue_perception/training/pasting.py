"""Copy and paste: objects of other frames, blended into a view that has few boxes of its own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np

from gangue_perception.datasets import Sample
from gangue_perception.detections import box_iou
from gangue_perception.training.augmentation import View, random_linear, warped
from gangue_perception.training.settings import AugmentationSettings

ENOUGH_BOXES = 4
DECOY_SHARE = 0.3  # of patches hold no object, so that a seam is no sign of one
MARGINS = (8, 24)  # px. They are uneven, so that a seam doesn't say where the box is
FEATHER = 8  # px
PLACES_TRIED = 12


class Paster:
    """Takes a class as often as the root of its number of boxes, which favours rare ones."""

    def __init__(self, samples: Sequence[Sample], frame_at: Callable[[int], View]) -> None:
        self._frame_at = frame_at
        places = defaultdict(list)
        for index, sample in enumerate(samples):
            for row, class_id in enumerate(sample.labels.class_ids.tolist()):
                places[class_id].append((index, row))
        self._places_by_class = list(places.values())
        roots = np.sqrt([len(of_class) for of_class in self._places_by_class])
        self._shares = roots / roots.sum()

    def fill(self, view: View, settings: AugmentationSettings, rng: np.random.Generator) -> View:
        """Changes the view's image."""
        for _ in range(settings.paste):
            if len(view.boxes) < ENOUGH_BOXES and (source := self._source(rng)):
                view = _pasted(view, *source, random_linear(settings, True, rng), rng)
        return view

    def _source(self, rng: np.random.Generator) -> tuple[View, np.ndarray] | None:
        """A frame, and a region of it that cuts through no box."""
        places = self._places_by_class[rng.choice(len(self._shares), p=self._shares)]
        index, row = places[rng.integers(len(places))]
        frame = self._frame_at(index)
        box, size = frame.boxes[row], np.array(frame.image.shape[1::-1])
        others = np.delete(frame.boxes, row, axis=0)
        if rng.random() < DECOY_SHARE:
            corner = rng.random(2) * (size - (box[2:] - box[:2]))
            box, others = box + np.tile(corner - box[:2], 2), frame.boxes
        region = (box + rng.uniform(*MARGINS, 4) * (-1, -1, 1, 1)).clip(0, np.tile(size, 2))
        return None if box_iou(region[None], others).any() else (frame, region)


def _pasted(
    view: View, frame: View, region: np.ndarray, linear: np.ndarray, rng: np.random.Generator
) -> View:
    """Unchanged, if the patch finds no place where it would cover no box."""
    size = np.ceil(np.abs(linear[:2, :2]) @ (region[2:] - region[:2])).astype(int)
    room = view.image.shape[1::-1] - size
    if room.min() < 0:
        return view
    corners = rng.integers(room + 1, size=(PLACES_TRIED, 2))
    places = np.hstack([corners, corners + size])
    free = places[~box_iou(places, view.boxes).any(1)]
    if not len(free):
        return view
    left, top, right, bottom = free[0].tolist()
    patch = warped(frame, linear, (region[:2] + region[2:]) / 2, (right - left, bottom - top))
    _blend(patch.image, view.image[top:bottom, left:right])
    boxes = np.vstack([view.boxes, patch.boxes + np.array([left, top] * 2, np.float32)])
    return View(view.image, boxes, np.append(view.classes, patch.classes))


def _blend(patch: np.ndarray, ground: np.ndarray) -> None:
    """At the ground's brightness and without an edge, since either would give the patch away."""
    gain = (ground[::4, ::4].mean() + 1) / (patch[::4, ::4].mean() + 1)
    share = np.outer(*map(_ramp, patch.shape[:2]))
    ground[:] = cv2.blendLinear(cv2.convertScaleAbs(patch, alpha=gain), ground, share, 1 - share)


@cache
def _ramp(length: int) -> np.ndarray:
    steps = np.arange(1, length + 1, dtype=np.float32)
    return (np.minimum(steps, steps[::-1]) / FEATHER).clip(max=1)

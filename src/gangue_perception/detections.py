"""The boxes of one image, whether found or labelled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Detection(NamedTuple):
    class_name: str
    score: float
    box: tuple[float, float, float, float]


@dataclass(frozen=True, eq=False, init=False, slots=True)
class Detections:
    """Parallel arrays. A box is x0, y0, x1, y1 in pixels, from the image's top left corner."""

    boxes: np.ndarray  # (n, 4) float32
    scores: np.ndarray  # (n,) float32, 0 to 1
    class_ids: np.ndarray  # (n,) int64, indices into class_names
    class_names: tuple[str, ...]

    def __init__(
        self, boxes: ArrayLike, scores: ArrayLike, class_ids: ArrayLike, class_names: Sequence[str]
    ) -> None:
        boxes = np.asarray(boxes, np.float32)
        scores = np.asarray(scores, np.float32)
        class_ids = np.asarray(class_ids, np.int64)
        if boxes.size == 0:
            boxes = boxes.reshape(0, 4)
        if scores.ndim != 1 or boxes.shape != (len(scores), 4) or class_ids.shape != scores.shape:
            shapes = f"{boxes.shape}, {scores.shape} and {class_ids.shape}"
            raise ValueError(f"Expected shapes (n, 4), (n,) and (n,), not {shapes}.")
        if len(scores):
            if not (np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all()):
                raise ValueError("Boxes must be finite, with x0 <= x1 and y0 <= y1.")
            if not 0 <= scores.min() <= scores.max() <= 1:
                raise ValueError("Scores must be from 0 to 1.")
            if not 0 <= class_ids.min() <= class_ids.max() < len(class_names):
                raise ValueError(f"Class ids must be indices into {class_names}.")
        object.__setattr__(self, "boxes", boxes)
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "class_ids", class_ids)
        object.__setattr__(self, "class_names", tuple(class_names))

    @classmethod
    def labelled(
        cls, boxes: ArrayLike, class_ids: ArrayLike, class_names: Sequence[str]
    ) -> "Detections":
        """Labels, which are certain."""
        return cls(boxes, np.ones(np.shape(class_ids)), class_ids, class_names)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        columns = self.class_ids.tolist(), self.scores.tolist(), self.boxes.tolist()
        for class_id, score, box in zip(*columns, strict=True):
            yield Detection(self.class_names[class_id], score, tuple(box))

    def __getitem__(self, rows: np.ndarray | slice) -> "Detections":
        """The rows that a mask, an array of indices or a slice selects."""
        return Detections(
            self.boxes[rows], self.scores[rows], self.class_ids[rows], self.class_names
        )


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of every box of `first` (rows) with every box of `second`."""
    a, b = first.astype(np.float64)[:, None], second.astype(np.float64)[None]
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared = width.clip(0) * height.clip(0)
    return shared / np.maximum(box_area(a) + box_area(b) - shared, 1e-12)


def box_area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])

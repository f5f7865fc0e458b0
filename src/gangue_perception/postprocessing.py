"""From a network's candidates to one box a lump: the one decoding for every architecture."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gangue_perception.detections import Detections, box_area
from gangue_perception.preprocessing import Letterbox

MAX_CANDIDATES = 10_000
MAX_DETECTIONS = 1_000
# At the threshold that scoring uses, every cell is a candidate, and suppressing them all takes
# several times as long as the network. So faint candidates only fill the list up to this length.
_FAINT_SCORE, _FAINT_ROOM = 0.05, 1_000
_CROWD = 400  # candidates, from which finding neighbours first is the quicker way
_MAX_NEIGHBOURS = 500
_CLASS_SPACING = 100_000.0


def select_detections(
    boxes: np.ndarray,
    scores: np.ndarray,
    placement: Letterbox,
    class_names: Sequence[str],
    score_threshold: float,
    nms_iou: float,
    across_classes: bool = True,
) -> Detections:
    """Candidates, as (n, 4) input pixels and (n, classes) scores, to boxes in source pixels."""
    best = reduce(np.maximum, scores.T)  # many times quicker than a maximum along a short axis
    cells = (best >= score_threshold).nonzero()[0]
    cells = cells[(-best[cells]).argsort(kind="stable")]
    if len(cells) > _FAINT_ROOM:
        clear = int(np.count_nonzero(best >= _FAINT_SCORE))
        cells = cells[: min(max(clear, _FAINT_ROOM), MAX_CANDIDATES)]
    ranked = boxes.take(cells, axis=0)
    rivals = ranked
    if not across_classes:  # each class is moved to a place of its own
        rivals = ranked + _CLASS_SPACING * scores[cells].argmax(axis=1)[:, None]
    kept = non_max_suppression(rivals, nms_iou)[:MAX_DETECTIONS]
    found = placement.to_source(ranked[kept])
    visible = _has_area(found)
    cells = cells[kept[visible]]
    return Detections(found[visible], best[cells], scores[cells].argmax(axis=1), class_names)


def non_max_suppression(boxes: np.ndarray, iou: float) -> np.ndarray:
    """Which of the boxes, best first, to keep."""
    proper = _has_area(boxes).nonzero()[0]
    boxes = boxes.take(proper, axis=0)
    if len(boxes) > _CROWD and (pairs := _overlapping_pairs(boxes, iou)):
        better, worse = pairs
        kept = np.ones(len(boxes), bool)
        while True:  # each pass settles at least one more link of every chain of overlaps
            survivors = np.ones(len(boxes), bool)
            survivors[worse[kept[better]]] = False
            if np.array_equal(survivors, kept):
                return proper[kept]
            kept = survivors
    rectangles: Any = boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    ranks: Any = np.arange(len(boxes), 0, -1, dtype=np.float32)
    return proper[np.asarray(cv2.dnn.NMSBoxes(rectangles, ranks, 0.0, iou), np.intp)]


def _overlapping_pairs(boxes: np.ndarray, iou: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The lower and the higher index of each pair above `iou`, if boxes have few neighbours.

    Such a pair shares over `iou` of each box's width and height. So, sorted by left edge, a box
    needs comparing only with the next few, where OpenCV would compare it with every lump.
    """
    order = np.argsort(boxes[:, 0])
    x0, y0, x1, y1 = edges = boxes.take(order, axis=0).T.copy()
    count = len(boxes)
    reach = max(1, (np.searchsorted(x0, x1 - iou * (x1 - x0)) - np.arange(count)).max())
    if reach > _MAX_NEIGHBOURS:
        return None
    padded = np.full((2, count + reach), np.nan, boxes.dtype)
    padded[:, :count] = y0, y1
    tops, bottoms = sliding_window_view(padded[:, 1:], count, axis=1)
    margin = iou * (y1 - y0)
    near = np.flatnonzero((tops < y1 - margin) & (bottoms > y0 + margin))
    step = near // count
    first = near - step * count
    second = first + step + 1
    a, b = edges.take(first, axis=1), edges.take(second, axis=1)
    width, height = np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])
    shared = width * height
    above = shared > iou * (box_area(a.T) + box_area(b.T) - shared)
    first, second = order[first[above]], order[second[above]]
    return np.minimum(first, second), np.maximum(first, second)


def _has_area(boxes: np.ndarray) -> np.ndarray:
    """False for NaN too, which OpenCV takes to overlap everything."""
    return (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])

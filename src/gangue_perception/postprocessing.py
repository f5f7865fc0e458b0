"""From a network's candidates to one box a lump: the one decoding for every architecture."""

from collections.abc import Sequence

import cv2
import numpy as np

from gangue_perception.detections import Detections
from gangue_perception.preprocessing import Letterbox

MAX_CANDIDATES = 10_000
MAX_DETECTIONS = 1_000


def select_detections(
    boxes: np.ndarray,
    scores: np.ndarray,
    placement: Letterbox,
    class_names: Sequence[str],
    score_threshold: float,
    nms_iou: float,
) -> Detections:
    """Candidates, as (n, 4) input pixels and (n, classes) scores, to boxes in source pixels."""
    cells, class_ids = np.divmod(np.flatnonzero(scores >= score_threshold), scores.shape[1])
    best = scores[cells, class_ids]
    order = np.argsort(-best, kind="stable")[:MAX_CANDIDATES]
    order = order[non_max_suppression(boxes[cells[order]], best[order], nms_iou)]
    found = placement.to_source(boxes[cells[order]])
    visible = (found[:, 2] > found[:, 0]) & (found[:, 3] > found[:, 1])
    order = order[visible]
    return Detections(found[visible], best[order], class_ids[order], class_names)


def non_max_suppression(boxes: np.ndarray, scores: np.ndarray, iou: float) -> np.ndarray:
    """The indices to keep, best first. Classes compete, since a lump is of one material."""
    rectangles = boxes.astype(np.float64)
    rectangles[:, 2:] -= rectangles[:, :2]
    return np.asarray(cv2.dnn.NMSBoxes(rectangles, scores, 0.0, iou), np.intp)[:MAX_DETECTIONS]

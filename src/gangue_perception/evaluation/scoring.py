"""Average precision as COCO defines it, which the tests hold to pycocotools."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gangue_perception.detections import Detections, box_iou

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_STEPS = np.linspace(0, 1, 101)
EVALUATION_THRESHOLD = 0.001  # average precision needs the doubtful boxes too
COCO_MAX_DETECTIONS = 100


@dataclass(frozen=True)
class Ranking:
    """One class's detections over all images, best first."""

    scores: np.ndarray  # (n,)
    hits: np.ndarray  # (IoU thresholds, n) bool
    labelled: int

    def precision_envelope(self, level: int = 0) -> np.ndarray:
        """The best precision at or beyond each of RECALL_STEPS, at one IoU threshold."""
        found = np.cumsum(self.hits[level])
        precision = np.append(found / np.arange(1, len(found) + 1), 0)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        return envelope[np.searchsorted(found / self.labelled, RECALL_STEPS)]

    def precision_recall(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At IoU 0.5, for each score threshold. Precision is 0 where nothing is detected."""
        kept = np.searchsorted(-self.scores, -thresholds.astype(np.float32), side="right")
        found = np.append(0, np.cumsum(self.hits[0]))[kept]
        return found / np.maximum(kept, 1), found / self.labelled


@dataclass(frozen=True)
class Scores:
    """Classes without a labelled box are left out of the dictionaries and of the means."""

    map50: float
    map50_95: float
    ap50: dict[str, float]
    ap50_95: dict[str, float]
    rankings: dict[str, Ranking]


def score_detections(found: Sequence[Detections], labels: Sequence[Detections]) -> Scores:
    """One item of each for every image, with the same class order."""
    rankings = {}
    for class_id, name in enumerate(labels[0].class_names if labels else ()):
        truths = [image.boxes[image.class_ids == class_id] for image in labels]
        if any(map(len, truths)):
            rankings[name] = _rank(found, truths, class_id)
    levels = range(len(IOU_THRESHOLDS))
    average = {
        name: [float(ranking.precision_envelope(level).mean()) for level in levels]
        for name, ranking in rankings.items()
    }
    ap50 = {name: values[0] for name, values in average.items()}
    ap50_95 = {name: float(np.mean(values)) for name, values in average.items()}
    classes = max(len(rankings), 1)
    return Scores(
        sum(ap50.values()) / classes, sum(ap50_95.values()) / classes, ap50, ap50_95, rankings
    )


def match_boxes(boxes: np.ndarray, truths: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold and each box (best first), the free truth that it takes, or -1."""
    matches = np.full((len(thresholds), len(boxes)), -1)
    if len(boxes) and len(truths):
        overlaps = box_iou(boxes, truths)
        free = np.ones((len(thresholds), len(truths)), bool)
        levels = np.arange(len(thresholds))
        for index in np.flatnonzero(overlaps.max(axis=1) >= thresholds.min()):
            offered = overlaps[index] * free
            best = len(truths) - 1 - offered[:, ::-1].argmax(axis=1)  # a tie goes to the last
            taken = offered[levels, best] >= thresholds
            matches[taken, index] = best[taken]
            free[taken, best[taken]] = False
    return matches


def _rank(found: Sequence[Detections], truths: list[np.ndarray], class_id: int) -> Ranking:
    # COCO's limit would cap the recall on a crowded belt, so it is lifted there.
    limit = COCO_MAX_DETECTIONS if max(map(len, truths)) <= COCO_MAX_DETECTIONS else None
    scores, hits = [], []
    for image, truth in zip(found, truths, strict=True):
        rows = np.flatnonzero(image.class_ids == class_id)
        rows = rows[np.argsort(-image.scores[rows], kind="stable")][:limit]
        scores.append(image.scores[rows])
        hits.append(match_boxes(image.boxes[rows], truth, IOU_THRESHOLDS) >= 0)
    joined = np.concatenate(scores)
    order = np.argsort(-joined, kind="stable")
    return Ranking(joined[order], np.hstack(hits)[:, order], sum(map(len, truths)))


def f1_score(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-12)

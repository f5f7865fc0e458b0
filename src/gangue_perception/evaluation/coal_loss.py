"""The threshold that throws away no more than a given share of the coal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gangue_perception.detections import Detections, box_iou
from gangue_perception.evaluation.scoring import Ranking, f1_score

THRESHOLDS = np.arange(1, 101) / 100


@dataclass(frozen=True)
class Advice:
    """Shares of labelled boxes in single frames, before the sorter's vote over several."""

    allowed_coal_loss: float
    coal_boxes: int
    lowest_threshold: float  # that keeps to the allowed loss
    threshold: float  # of those that do, the one with the best F1 for gangue
    coal_loss: float
    gangue_recall: float

    def __str__(self) -> str:
        limit = f"coal loss within {self.allowed_coal_loss:.1%}"
        if self.coal_loss > self.allowed_coal_loss or not self.gangue_recall:
            return f"No threshold finds gangue and keeps {limit}. Train on more of these images."
        text = (
            f"For {limit}, use threshold {self.threshold:g}: it takes {self.coal_loss:.1%} of the "
            f"coal for gangue, and finds {self.gangue_recall:.1%} of the gangue."
        )
        # With fewer, even a clean run doesn't bound the loss at 95% confidence.
        if self.coal_boxes * self.allowed_coal_loss < 3:
            text += f" That rests on only {self.coal_boxes} coal boxes, too few to be sure."
        return text


def suggest_threshold(
    found: Sequence[Detections],
    labels: Sequence[Detections],
    coal_id: int,
    gangue_id: int,
    gangue: Ranking,
    allowed_loss: float,
) -> Advice:
    threats = np.concatenate(
        [
            _gangue_score_on_each(image[image.class_ids == gangue_id], truth)[
                truth.class_ids == coal_id
            ]
            for image, truth in zip(found, labels, strict=True)
        ]
    )
    loss = np.array([(threats >= np.float32(threshold)).mean() for threshold in THRESHOLDS])
    allowed = np.flatnonzero(loss <= max(allowed_loss, loss[-1]))
    precision, recall = gangue.precision_recall(THRESHOLDS)
    f1 = f1_score(precision, recall)[allowed]
    ties = allowed[f1 == f1.max()]
    best = ties[len(ties) // 2]
    figures = THRESHOLDS[allowed[0]], THRESHOLDS[best], loss[best], recall[best]
    return Advice(allowed_loss, len(threats), *map(float, figures))


def _gangue_score_on_each(gangue: Detections, truth: Detections) -> np.ndarray:
    """A box is on the lump that it overlaps most of those under its centre, where an arm grasps."""
    scores = np.zeros(len(truth), np.float32)
    if len(gangue) and len(truth):
        centres = (gangue.boxes[:, None, :2] + gangue.boxes[:, None, 2:]) / 2
        under = ((truth.boxes[:, :2] <= centres) & (centres <= truth.boxes[:, 2:])).all(axis=2)
        lumps = (box_iou(gangue.boxes, truth.boxes) * under).argmax(axis=1)
        np.maximum.at(scores, lumps, gangue.scores * under.any(axis=1))
    return scores

"""What a model gets wrong at one threshold: the confusion matrix, and a sheet of the worst."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import cv2
import numpy as np

from gangue_perception.datasets import Sample
from gangue_perception.detections import Detections, box_iou
from gangue_perception.drawing import draw_box, printable
from gangue_perception.evaluation.scoring import IOU_THRESHOLDS, match_boxes
from gangue_perception.preprocessing import letterbox

KINDS = ("wrong class", "false", "missed")
_TILE_WIDTH, _TILE_HEIGHT, _CAPTION_HEIGHT, _COLUMNS = 300, 220, 40, 6
_LABEL_COLOUR, _FOUND_COLOUR = (115, 220, 0), (0, 94, 255)


@dataclass(frozen=True)
class Mistake:
    kind: str
    image: int
    box: np.ndarray
    labelled: int | None  # class ids
    found: int | None
    score: float  # of a missed box, the best that the model gave it

    @property
    def severity(self) -> float:
        return 1 - self.score if self.found is None else self.score


def compare(
    found: Sequence[Detections], labels: Sequence[Detections], threshold: float
) -> tuple[np.ndarray, list[Mistake]]:
    """The confusion matrix (labelled by found, with background last) and every mistake.

    Boxes are paired at IoU 0.5 whatever their classes. `found` is best first.
    """
    background = len(labels[0].class_names)
    matrix = np.zeros((background + 1, background + 1), int)
    mistakes = []
    for image, (candidates, truth) in enumerate(zip(found, labels, strict=True)):
        kept = candidates[candidates.scores >= threshold]
        matches = match_boxes(kept.boxes, truth.boxes, IOU_THRESHOLDS[:1])[0]
        labelled_ids = np.append(truth.class_ids, background)[matches].tolist()
        rows = zip(
            kept.boxes, labelled_ids, kept.class_ids.tolist(), kept.scores.tolist(), strict=True
        )
        for box, labelled, class_id, score in rows:
            matrix[labelled, class_id] += 1
            if labelled == background:
                mistakes.append(Mistake("false", image, box, None, class_id, score))
            elif labelled != class_id:
                mistakes.append(Mistake("wrong class", image, box, labelled, class_id, score))
        for index in np.setdiff1d(np.arange(len(truth)), matches):
            box, labelled = truth.boxes[index], int(truth.class_ids[index])
            matrix[labelled, background] += 1
            score = candidates.scores[box_iou(box[None], candidates.boxes)[0] >= 0.5].max(initial=0)
            mistakes.append(Mistake("missed", image, box, labelled, None, float(score)))
    return matrix, mistakes


def worst(mistakes: Sequence[Mistake], count: int = 24) -> list[Mistake]:
    """The most confident of each kind in equal shares, so that one kind doesn't hide the rest."""
    ranked = sorted(mistakes, key=lambda mistake: -mistake.severity)
    by_kind = [[mistake for mistake in ranked if mistake.kind == kind] for kind in KINDS]
    chosen = list(filter(None, chain(*zip_longest(*by_kind))))[:count]
    return sorted(chosen, key=lambda mistake: KINDS.index(mistake.kind))


def draw_sheet(
    mistakes: Sequence[Mistake], samples: Sequence[Sample], found: Sequence[Detections]
) -> np.ndarray:
    """A close-up of each mistake, with labels in green and the `found` boxes in orange."""
    height, width = _TILE_HEIGHT + _CAPTION_HEIGHT, _TILE_WIDTH + 4
    rows = -(-len(mistakes) // _COLUMNS)
    sheet = np.full((rows * height + 30, _COLUMNS * width, 3), 255, np.uint8)
    legend = "Green: labelled. Orange: found. The cross marks the box that is meant."
    _write(sheet, legend if mistakes else "No mistakes.", 4, 20)
    for index, mistake in enumerate(mistakes):
        sample = samples[mistake.image]
        cell = sheet[30 + index // _COLUMNS * height :, index % _COLUMNS * width :][:height, :width]
        cell[:_TILE_HEIGHT, :_TILE_WIDTH] = _close_up(sample, found[mistake.image], mistake.box)
        names = [
            printable(sample.labels.class_names[class_id], class_id)
            for class_id in (mistake.labelled, mistake.found)
            if class_id is not None
        ]
        caption = f"{index + 1}. {mistake.kind}: {' as '.join(names)} {mistake.score:.2f}"
        _write(cell, caption, 2, _TILE_HEIGHT + 15)
        _write(cell, sample.path.name[-34:].encode("ascii", "replace").decode(), 2, height - 8)
    return sheet


def _close_up(sample: Sample, found: Detections, box: np.ndarray) -> np.ndarray:
    tile_size = np.array([_TILE_WIDTH, _TILE_HEIGHT])
    zoom = max(0.5, *(1.6 * (box[2:] - box[:2]) / tile_size))
    size = np.minimum(tile_size * zoom, sample.size).astype(int)
    left, top = np.clip((box[:2] + box[2:] - size) / 2, 0, sample.size - size).astype(int)
    crop = sample.load()[top : top + size[1], left : left + size[0]]
    tile, placement = letterbox(crop, (_TILE_WIDTH, _TILE_HEIGHT))
    for detections, colour in ((sample.labels, _LABEL_COLOUR), (found, _FOUND_COLOUR)):
        for corners in placement.to_input(detections.boxes - (left, top, left, top)).tolist():
            draw_box(tile, corners, colour)
    x, y = placement.to_input(box - (left, top, left, top)).reshape(2, 2).mean(0).tolist()
    cv2.drawMarker(tile, (round(x), round(y)), (255, 255, 255), cv2.MARKER_CROSS, 12)
    return tile


def _write(picture: np.ndarray, text: str, x: int, y: int) -> None:
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)

"""A frame of anyone's detections, checked and turned into arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gangue_sorting.settings import ClassSettings
from gangue_sorting.values import COAL, GANGUE, UNKNOWN, Detection

CLASS_NAMES = (GANGUE, COAL, UNKNOWN)
GANGUE_VOTE, COAL_VOTE, UNKNOWN_VOTE = range(3)
LEAST_HALF = 0.5  # px
MAX_REMEMBERED_CLASSES = 1000


@dataclass(frozen=True, slots=True)
class Boxes:
    edges: np.ndarray  # (n, 4) left, top, right, bottom
    classes: np.ndarray  # indices into CLASS_NAMES
    scores: np.ndarray
    dropped: int  # detections that made no sense
    unmapped: str  # a class_id in this frame that is neither coal nor gangue, or empty


class BoxReader:
    def __init__(self, settings: ClassSettings) -> None:
        self._configured = {_plain(name): GANGUE_VOTE for name in settings.gangue}
        self._configured |= {_plain(name): COAL_VOTE for name in settings.coal}
        self._labels: dict[str, str] = {}
        self._known: dict[str, int] = {}

    def set_labels(self, labels: Mapping[int, str]) -> None:
        self._labels = {str(index): _plain(name) for index, name in labels.items()}
        self._known.clear()

    def read(self, detections: Sequence[Detection]) -> Boxes:
        values: list[float] = []
        dropped, unmapped = 0, ""
        for detection in detections:
            best_class, best_score, tied = "", 0.0, False
            for class_id, score in detection.hypotheses:
                if best_score < score < math.inf:
                    best_class, best_score, tied = class_id, score, False
                elif score == best_score and class_id != best_class:
                    tied = True
            x, y = detection.center_x, detection.center_y
            across, down = detection.size_x / 2, detection.size_y / 2
            if not (best_score and across >= 0 <= down and abs(x) + abs(y) + across + down < 1e6):
                dropped += 1
                continue
            if across < LEAST_HALF or down < LEAST_HALF:  # a sliver at the image's edge
                continue
            vote = self._known.get(best_class)
            if vote is None:
                vote = self._look_up(best_class)
            if vote == UNKNOWN_VOTE:
                unmapped = best_class[:40] or "(empty)"
            elif tied:  # the order of the hypotheses must not decide
                vote = UNKNOWN_VOTE
            values += (x - across, y - down, x + across, y + down, vote, best_score)
        table = np.array(values, dtype=float).reshape(-1, 6)
        return Boxes(
            edges=table[:, :4],
            classes=table[:, 4].astype(np.intp),
            scores=np.minimum(table[:, 5], 1.0),
            dropped=dropped,
            unmapped=unmapped,
        )

    def _look_up(self, class_id: str) -> int:
        """An index that the settings name outranks what label_info says of it."""
        name = _plain(class_id)
        if name not in self._configured:
            name = self._labels.get(name, name)
        vote = self._configured.get(name, UNKNOWN_VOTE)
        if len(self._known) < MAX_REMEMBERED_CLASSES:
            self._known[class_id] = vote
        return vote


def _plain(name: str) -> str:
    return name.strip().casefold()

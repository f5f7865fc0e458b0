"""Runs a deployed model over labelled images, and sums up the result."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from gangue_base.files import replacing
from gangue_perception.datasets.dataset import Sample, class_key
from gangue_perception.detections import Detections
from gangue_perception.detector import Detector
from gangue_perception.evaluation.coal_loss import suggest_threshold
from gangue_perception.evaluation.mistakes import compare, draw_sheet, worst
from gangue_perception.evaluation.scoring import score_detections
from gangue_perception.images import read_ahead, write_image


def detect_samples(
    detector: Detector, samples: Sequence[Sample], on_image: Callable[[], None] = lambda: None
) -> list[Detections]:
    def read(sample: Sample) -> tuple[np.ndarray, np.ndarray | None]:
        return sample.load(), sample.load_nir() if detector.info.channels == 4 else None

    found = []
    for reading in read_ahead(read, samples):
        found.append(detector.detect(*reading.result()))
        on_image()
    return found


class Evaluation:
    """`found` reaches down to EVALUATION_THRESHOLD. `threshold` is the one to be deployed."""

    def __init__(
        self, samples: Sequence[Sample], found: Sequence[Detections], threshold: float
    ) -> None:
        self.samples, self.found, self.threshold = samples, found, threshold
        self.labels = [sample.labels for sample in samples]
        self.class_names = self.labels[0].class_names
        self.scores = score_detections(found, self.labels)
        self.confusion, mistakes = compare(found, self.labels, threshold)
        self.worst = worst(mistakes)

    def swapped_classes(self) -> tuple[str, str] | None:
        """Two classes that are each taken for the other more often than not."""
        for one, other in combinations(range(len(self.class_names)), 2):
            (right, wrong), (also_wrong, also_right) = self.confusion[np.ix_(*[[one, other]] * 2)]
            if wrong > right and also_wrong > also_right:
                return self.class_names[one], self.class_names[other]
        return None

    def suggestion(self, allowed_loss: float) -> dict[str, Any] | None:
        """Nothing unless the images have boxes of both coal and gangue."""
        spellings = {class_key(name): name for name in self.scores.rankings}
        if not {"coal", "gangue"} <= spellings.keys():
            return None
        coal_id, gangue_id = (self.class_names.index(spellings[key]) for key in ("coal", "gangue"))
        gangue = self.scores.rankings[spellings["gangue"]]
        advice = suggest_threshold(
            self.found, self.labels, coal_id, gangue_id, gangue, allowed_loss
        )
        return asdict(advice) | {"text": str(advice)}

    def summary(self, allowed_coal_loss: float) -> dict[str, Any]:
        classes = {}
        for name, ranking in self.scores.rankings.items():
            precision, recall = ranking.precision_recall(np.array([self.threshold]))
            classes[name] = {
                "boxes": ranking.labelled,
                "precision": precision.item(),
                "recall": recall.item(),
            }
        names = dict[int | None, str](enumerate(self.class_names))
        return {
            "images": len(self.samples),
            "map50": self.scores.map50,
            "map50_95": self.scores.map50_95,
            "threshold": self.threshold,
            "precision": float(np.mean([row["precision"] for row in classes.values()])),
            "recall": float(np.mean([row["recall"] for row in classes.values()])),
            "ap50": self.scores.ap50,
            "ap50_95": self.scores.ap50_95,
            "classes": classes,
            "confusion": {
                "classes": [*self.class_names, "background"],
                "labelled_by_found": self.confusion.tolist(),
            },
            "suggestion": self.suggestion(allowed_coal_loss),
            "worst_mistakes": [
                {
                    "kind": mistake.kind,
                    "image": str(self.samples[mistake.image].path),
                    "box": mistake.box.astype(float).round(1).tolist(),
                    "labelled": names.get(mistake.labelled),
                    "found": names.get(mistake.found),
                    "score": round(mistake.score, 4),
                }
                for mistake in self.worst
            ],
        }

    def write(self, folder: Path, summary: dict[str, Any]) -> None:
        from gangue_perception.evaluation import plots  # Matplotlib is slow to import

        with replacing(folder / "scores.json") as draft:
            draft.write_text(json.dumps(summary, indent=2) + "\n")
        plots.write_curves(folder / "curves.png", self.scores, self.class_names, self.threshold)
        plots.write_confusion(
            folder / "confusion.png", self.confusion, self.class_names, self.threshold
        )
        kept = [image[image.scores >= self.threshold] for image in self.found]
        write_image(folder / "mistakes.jpg", draw_sheet(self.worst, self.samples, kept))

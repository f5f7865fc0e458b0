import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from gangue_perception import Detections
from gangue_perception.evaluation.coal_loss import suggest_threshold
from gangue_perception.evaluation.mistakes import compare
from gangue_perception.evaluation.scoring import score_detections

NAMES = ("coal", "gangue", "unlabelled")


def random_image(rng):
    """Whole-pixel boxes and rounded scores, for ties, and at times over 100 detections."""
    count = rng.integers(0, 12)
    corners = rng.integers(0, 100, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(20, 60, (count, 2))])
    class_ids = rng.integers(0, 2, count)
    copies = rng.integers(0, count, rng.choice([3, 15, 300])) if count else np.arange(0)
    noise = rng.integers(-6, 7, (len(copies), 4))
    found_ids = np.where(rng.random(len(copies)) < 0.2, rng.integers(0, 3), class_ids[copies])
    scores = (rng.random(len(copies)) / (1 + np.abs(noise).mean(axis=1) / 4)).round(2)
    found = Detections(boxes[copies] + noise, scores, found_ids, NAMES)
    return found, Detections.labelled(boxes, class_ids, NAMES)


def as_coco(images):
    annotations = [
        {
            "image_id": index,
            "category_id": NAMES.index(name),
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": (x1 - x0) * (y1 - y0),
            "score": score,
            "iscrowd": 0,
        }
        for index, image in enumerate(images)
        for name, score, (x0, y0, x1, y1) in image
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(len(images))],
        "categories": [{"id": index} for index in range(len(NAMES))],
        "annotations": [row | {"id": number} for number, row in enumerate(annotations, start=1)],
    }
    coco.createIndex()
    return coco


def row_of_lumps(class_ids, scores=None):
    boxes = [(20 * index, 0, 20 * index + 10, 10) for index in range(len(class_ids))]
    return Detections(boxes, [1] * len(boxes) if scores is None else scores, class_ids, NAMES)


@pytest.mark.parametrize("seed", range(4))
def test_scores_agree_with_pycocotools(seed):
    rng = np.random.default_rng(seed)
    found, labels = zip(*(random_image(rng) for _ in range(15)), strict=True)
    reference = COCOeval(as_coco(labels), as_coco(found), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    scores = score_detections(found, labels)
    assert 0.1 < scores.map50 < 0.9
    assert [scores.map50_95, scores.map50] == pytest.approx(reference.stats[:2], abs=1e-9)
    by_class = reference.eval["precision"][0, :, :2, 0, -1].mean(axis=0)
    assert scores.ap50 == pytest.approx(dict(zip(NAMES[:2], by_class, strict=True)), abs=1e-9)


def test_a_crowded_belt_can_score_in_full_and_no_boxes_score_nothing():
    lumps = row_of_lumps([0] * 300)
    assert score_detections([lumps], [lumps]).map50_95 == 1
    assert score_detections([lumps[:0]], [lumps]).map50 == 0


def test_the_confusion_matrix_and_the_mistakes():
    labels = row_of_lumps([0, 0, 1, 1])
    found = row_of_lumps([0, 1, 1, 1, 0], [0.9, 0.8, 0.7, 0.2, 0.6])
    matrix, mistakes = compare([found], [labels], 0.5)
    assert matrix.tolist() == [[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]]
    kinds = [(mistake.kind, mistake.box[0], round(mistake.score, 2)) for mistake in mistakes]
    assert kinds == [("wrong class", 20, 0.8), ("false", 80, 0.6), ("missed", 60, 0.2)]


@pytest.mark.parametrize(
    ("allowed", "lowest", "loss", "recall"),
    [(0, 0.81, 0, 0.25), (0.1, 0.41, 0.1, 0.75), (0.2, 0.01, 0.2, 1)],
)
def test_the_suggested_threshold_keeps_to_the_allowed_coal_loss(allowed, lowest, loss, recall):
    labels = [row_of_lumps([0] * 10 + [1] * 4)]
    found = [row_of_lumps([1, 1] + [0] * 8 + [1] * 4, [0.8, 0.4, *[1] * 8, 0.9, 0.7, 0.6, 0.3])]
    gangue = score_detections(found, labels).rankings["gangue"]
    advice = suggest_threshold(found, labels, 0, 1, gangue, allowed)
    assert (advice.lowest_threshold, advice.coal_loss, advice.gangue_recall) == (
        lowest,
        loss,
        recall,
    )
    assert advice.threshold >= lowest and "only 10 coal boxes" in str(advice)

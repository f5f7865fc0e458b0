"""Scoring a network on labelled frames, with a deployed model's pre- and postprocessing."""

from collections.abc import Sequence

import torch

from gangue_perception.datasets import Sample
from gangue_perception.evaluation.scoring import EVALUATION_THRESHOLD, Scores, score_detections
from gangue_perception.model_info import ModelInfo
from gangue_perception.postprocessing import select_detections
from gangue_perception.preprocessing import letterbox
from gangue_perception.training.checkpoints import Checkpoint

NMS_IOU = ModelInfo.model_fields["nms_iou"].default


@torch.no_grad()
def score_checkpoint(checkpoint: Checkpoint, samples: Sequence[Sample]) -> Scores:
    network, record = checkpoint.network.eval(), checkpoint.record
    device = next(network.parameters()).device
    found = []
    for sample in samples:
        canvas, placement = letterbox(sample.load(record.channels), record.input_size)
        predictions = network(torch.from_numpy(canvas)[None].to(device))
        boxes, scores = predictions.boxes[0].cpu().numpy(), predictions.scores()[0].cpu().numpy()
        names = sample.labels.class_names
        found.append(
            select_detections(boxes, scores, placement, names, EVALUATION_THRESHOLD, NMS_IOU)
        )
    return score_detections(found, [sample.labels for sample in samples])

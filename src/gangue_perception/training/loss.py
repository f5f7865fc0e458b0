"""The training loss, as separate tasks: box, class, and objectness where the head has it."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from gangue_perception.networks.heads import AnchorHead, Predictions
from gangue_perception.networks.network import Network
from gangue_perception.training.assignment import Targets, match_by_anchor, match_by_quality
from gangue_perception.training.box_losses import BOX_LOSS_FUNCTIONS, BoxPairs

BOX_WEIGHT = 2.0


def task_losses(network: Network, predictions: Predictions, targets: Targets) -> dict[str, Tensor]:
    """Each is a sum over the batch, divided by the number of matched rows."""
    if isinstance(network.head, AnchorHead):
        matches = match_by_anchor(network.head, predictions, targets)
    else:
        matches = match_by_quality(network.head, predictions, targets)
    pairs = BoxPairs(predictions.boxes.flatten(0, 1)[matches.rows], targets.boxes[matches.targets])
    classes, quality = targets.classes[matches.targets], pairs.iou.detach()
    class_logits = predictions.class_logits.flatten(0, 1)
    matched_logits = class_logits[matches.rows]
    sums = {"box": BOX_WEIGHT * BOX_LOSS_FUNCTIONS[network.architecture.box_loss](pairs).sum()}
    if predictions.object_logits is None:
        wanted = torch.zeros_like(class_logits)
        wanted[matches.rows, classes] = quality
        # The focal loss goes quiet on all but the worst confusions, and a confusion costs coal.
        choice = torch.nn.functional.cross_entropy(matched_logits, classes, reduction="sum")
        sums["class"] = _quality_focal(class_logits, wanted) + choice
    else:
        object_logits = predictions.object_logits.flatten()
        wanted = torch.zeros_like(object_logits)
        wanted[matches.rows] = quality
        sums["objectness"] = cross_entropy(object_logits, wanted, reduction="sum")
        one_hot = torch.zeros_like(matched_logits).scatter_(1, classes[:, None], 1)
        sums["class"] = cross_entropy(matched_logits, one_hot, reduction="sum")
    count = max(len(matches.rows), len(predictions.boxes))
    return {task: total / count for task, total in sums.items()}


def _quality_focal(logits: Tensor, wanted: Tensor) -> Tensor:
    errors = (logits.sigmoid() - wanted).square()
    return (cross_entropy(logits, wanted, reduction="none") * errors).sum()

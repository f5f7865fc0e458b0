"""Which rows of a head's predictions answer for which true box."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from gangue_perception.networks.heads import AnchorHead, Head, Predictions
from gangue_perception.training.box_losses import BoxPairs

CELLS_PER_BOX = 9
SEARCH_RADIUS = 2  # cells around a box's centre
SIDE_RANGES = ((0, 48), (28, math.inf))  # the longest sides, in pixels, that each level learns
MAX_ANCHOR_RATIO = 4


class Targets(NamedTuple):
    """The true boxes of a whole batch."""

    images: Tensor  # the index of each box's image
    classes: Tensor
    boxes: Tensor


class Matches(NamedTuple):
    rows: Tensor  # into the predictions, flattened over the batch; no row comes twice
    targets: Tensor


@torch.no_grad()
def match_by_quality(head: Head, predictions: Predictions, targets: Targets) -> Matches:
    """For each box, the cells inside it that are best by nearness to its centre, IoU and score."""
    boxes = targets.boxes[:, None]
    middle, size = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
    steps = torch.arange(-SEARCH_RADIUS, SEARCH_RADIUS + 1, device=boxes.device)
    window = torch.cartesian_prod(steps, steps)
    longest = size.amax(-1)
    level_rows, level_nearness, first_row = [], [], 0
    for (height, width), stride, (low, high) in zip(
        predictions.grids, head.strides, SIDE_RANGES, strict=True
    ):
        cells = (middle / stride).long() + window
        on_grid = ((cells >= 0) & (cells < cells.new_tensor([width, height]))).all(-1)
        offset = (cells + 0.5) * stride - middle
        usable = (offset.abs() < size / 2).all(-1) | (window == 0).all(-1)
        usable &= on_grid & (longest >= low) & (longest <= high)
        spread = (size / 3).clamp(stride / 2, 2 * stride)
        level_nearness.append(torch.exp(-(offset / spread).square().sum(-1) / 2) * usable)
        level_rows.append((first_row + cells[..., 1] * width + cells[..., 0]) * on_grid)
        first_row += height * width
    rows = torch.cat(level_rows, 1) + targets.images[:, None] * first_row
    iou = BoxPairs(predictions.boxes.flatten(0, 1)[rows], boxes).iou
    score = predictions.class_logits.flatten(0, 1)[rows, targets.classes[:, None]].sigmoid()
    quality = torch.cat(level_nearness, 1) * (iou + 0.01).square() * (score + 0.01).sqrt()
    quality, best = quality.topk(CELLS_PER_BOX)
    return _best_claims(rows.gather(1, best), quality)


@torch.no_grad()
def match_by_anchor(head: AnchorHead, predictions: Predictions, targets: Targets) -> Matches:
    """For each box, anchors of a like size in its own cell and the two nearest neighbours."""
    boxes = targets.boxes[:, None]
    middle, size = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
    ratios = size[:, None] / boxes.new_tensor(head.anchors)  # box, level, anchor, side
    misfit = ratios.maximum(1 / ratios).amax(-1)
    fits = (misfit < MAX_ANCHOR_RATIO) | (misfit == misfit.amin((1, 2), keepdim=True))
    neighbours = boxes.new_tensor([[0, 0], [1, 0], [0, 1]])
    anchors = torch.arange(head.anchors_per_cell, device=boxes.device)
    level_rows, level_nearness, first_row = [], [], 0
    for level, (height, width) in enumerate(predictions.grids):
        place = middle / head.strides[level]
        cells = (place.floor() + neighbours * torch.where(place % 1 < 0.5, -1, 1)).long()
        on_grid = ((cells >= 0) & (cells < cells.new_tensor([width, height]))).all(-1)
        nearness = on_grid / (1 + (cells + 0.5 - place).norm(dim=-1))
        cell_rows = (cells[..., 1] * width + cells[..., 0]) * len(anchors)
        level_rows.append((first_row + cell_rows[..., None] + anchors).flatten(1))
        level_nearness.append((nearness[..., None] * fits[:, level, None]).flatten(1))
        first_row += height * width * len(anchors)
    rows = torch.cat(level_rows, 1) + targets.images[:, None] * first_row
    return _best_claims(rows, torch.cat(level_nearness, 1))


def _best_claims(rows: Tensor, strength: Tensor) -> Matches:
    """Both are (box, candidate). A row that several boxes claim goes to the strongest claim."""
    targets, candidates = (strength > 0).nonzero(as_tuple=True)
    order = strength[targets, candidates].argsort(descending=True, stable=True)
    claimed, by_row = rows[targets, candidates][order].sort(stable=True)
    is_first = torch.ones_like(claimed, dtype=torch.bool)
    is_first[1:] = claimed[1:] != claimed[:-1]
    return Matches(claimed[is_first], targets[order][by_row][is_first])

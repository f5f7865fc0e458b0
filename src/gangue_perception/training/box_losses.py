"""Losses between predicted and true boxes, each (..., 4) as x0, y0, x1, y1."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

EPSILON = 1e-7
SHAPE_EXPONENT = 4
FOCAL_EXPONENT = 0.5


class BoxPairs:
    """The measures that the losses are made of. Sizes and offsets are (..., 2): x, then y."""

    def __init__(self, predicted: Tensor, true: Tensor) -> None:
        low, high = predicted[..., :2], predicted[..., 2:]
        true_low, true_high = true[..., :2], true[..., 2:]
        self.size, self.true_size = high - low, true_high - true_low
        self.offset = (true_low + true_high - low - high) / 2
        self.enclosure = high.maximum(true_high) - low.minimum(true_low)
        overlap = _area((high.minimum(true_high) - low.maximum(true_low)).clamp(min=0))
        self.union = _area(self.size) + _area(self.true_size) - overlap
        self.iou = overlap / (self.union + EPSILON)

    def centre_cost(self) -> Tensor:
        return self.offset.square().sum(-1) / (self.enclosure.square().sum(-1) + EPSILON)

    def side_cost(self) -> Tensor:
        return ((self.size - self.true_size).square() / (self.enclosure.square() + EPSILON)).sum(-1)


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]


def _slant(size: Tensor) -> Tensor:
    return torch.atan2(size[..., 0], size[..., 1] + EPSILON)


def giou(pairs: BoxPairs) -> Tensor:
    enclosure = _area(pairs.enclosure)
    return 1 - pairs.iou + (enclosure - pairs.union) / (enclosure + EPSILON)


def ciou(pairs: BoxPairs) -> Tensor:
    aspect = 4 / math.pi**2 * (_slant(pairs.true_size) - _slant(pairs.size)).square()
    balance = (aspect / (1 - pairs.iou + aspect + EPSILON)).detach()
    return 1 - pairs.iou + pairs.centre_cost() + balance * aspect


def siou(pairs: BoxPairs) -> Tensor:
    # cos(2 (arcsin(dy / distance) - pi / 4)), without its pole where the centres coincide.
    angle = 2 * _area(pairs.offset).abs() / (pairs.offset.square().sum(-1) + EPSILON)
    spread = pairs.offset.square() / (pairs.enclosure.square() + EPSILON)
    distance = (1 - torch.exp(-(2 - angle[..., None]) * spread)).sum(-1)
    larger = pairs.size.maximum(pairs.true_size)
    mismatch = (pairs.size - pairs.true_size).abs() / (larger + EPSILON)
    shape = (1 - torch.exp(-mismatch)).pow(SHAPE_EXPONENT).sum(-1)
    return 1 - pairs.iou + (distance + shape) / 2


def eiou(pairs: BoxPairs) -> Tensor:
    return 1 - pairs.iou + pairs.centre_cost() + pairs.side_cost()


def esiou(pairs: BoxPairs) -> Tensor:
    return siou(pairs) + pairs.side_cost()


def focal_eiou(pairs: BoxPairs) -> Tensor:
    return pairs.iou.detach().pow(FOCAL_EXPONENT) * eiou(pairs)


BOX_LOSS_FUNCTIONS: dict[str, Callable[[BoxPairs], Tensor]] = {
    loss.__name__.replace("_", "-"): loss for loss in (giou, ciou, siou, eiou, esiou, focal_eiou)
}

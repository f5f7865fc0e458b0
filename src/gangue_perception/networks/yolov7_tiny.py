"""YOLOv7-tiny, with the second paper's coordinate attention, CoT and Bi-ELAN as options."""

from functools import partial

import torch
from torch import Tensor, nn

from gangue_perception.networks.improvements import (
    BranchWeights,
    ContextualTransformer,
    CoordinateAttention,
)
from gangue_perception.networks.layers import ConvUnit, DetailConv, doubled, pooled_pyramid

Unit = partial(ConvUnit, activation=partial(nn.LeakyReLU, 0.1))


class Elan(nn.Module):
    """Concatenates four branches of growing depth. Weighted, it is Bi-ELAN."""

    def __init__(self, inputs: int, outputs: int, *, weighted: bool) -> None:
        super().__init__()
        half = outputs // 2
        self.around, self.entry = Unit(inputs, half), Unit(inputs, half)
        self.first, self.second = Unit(half, half, 3), Unit(half, half, 3)
        self.weights = BranchWeights(4) if weighted else nn.Identity()
        self.merge = Unit(4 * half, outputs)

    def forward(self, features: Tensor) -> Tensor:
        entry = self.entry(features)
        first = self.first(entry)
        branches = [self.around(features), entry, first, self.second(first)]
        return self.merge(torch.cat(self.weights(branches), 1))


class CrossStagePyramid(nn.Module):
    """SPPCSP: a pooling pyramid with a path around it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.around, self.entry = Unit(inputs, outputs), Unit(inputs, outputs)
        self.reduce, self.merge = Unit(4 * outputs, outputs), Unit(2 * outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        pooled = self.reduce(torch.cat(pooled_pyramid(self.entry(features)), 1))
        return self.merge(torch.cat([pooled, self.around(features)], 1))


class YoloV7Tiny(nn.Module):
    widths = (128, 256, 512)

    def __init__(self, channels: int, blocks: frozenset[str]) -> None:
        super().__init__()
        elan = partial(Elan, weighted="bi-elan" in blocks)
        attention = CoordinateAttention if "coordinate-attention" in blocks else nn.Identity
        context = ContextualTransformer if "cot" in blocks else nn.Identity
        self.stem = Unit(channels, 32, 3, 2, conv=DetailConv)
        self.stage2 = nn.Sequential(Unit(32, 64, 3, 2), elan(64, 64))
        self.stage3 = nn.Sequential(nn.MaxPool2d(2), elan(64, 128))
        self.stage4 = nn.Sequential(nn.MaxPool2d(2), elan(128, 256))
        self.stage5 = nn.Sequential(
            nn.MaxPool2d(2), elan(256, 512), CrossStagePyramid(512, 256), context(256)
        )
        self.lateral3 = nn.Sequential(attention(128), Unit(128, 64))
        self.lateral4 = nn.Sequential(attention(256), Unit(256, 128))
        self.reduce5, self.middle4 = Unit(256, 128), elan(256, 128)
        self.reduce4, self.out3 = Unit(128, 64), elan(128, 64)
        self.halve3, self.out4 = Unit(64, 128, 3, 2), elan(256, 128)
        self.halve4, self.out5 = Unit(128, 256, 3, 2), elan(512, 256)
        self.widen = nn.ModuleList(Unit(width // 2, width, 3) for width in self.widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        p3 = self.stage3(self.stage2(self.stem(images)))
        p4 = self.stage4(p3)
        p5 = self.stage5(p4)
        middle = self.middle4(torch.cat([self.lateral4(p4), doubled(self.reduce5(p5))], 1))
        out3 = self.out3(torch.cat([self.lateral3(p3), doubled(self.reduce4(middle))], 1))
        out4 = self.out4(torch.cat([self.halve3(out3), middle], 1))
        out5 = self.out5(torch.cat([self.halve4(out4), p5], 1))
        return [widen(out) for widen, out in zip(self.widen, (out3, out4, out5), strict=True)]

"""YOLOv5s 7.0, with the first paper's ConvNeXt blocks and BiFPN-tiny as options."""

from functools import partial

import torch
from torch import Tensor, nn

from gangue_perception.networks.improvements import ConvNeXtBlock, Fusion
from gangue_perception.networks.layers import ConvUnit, DetailConv, doubled, pooled_pyramid

Unit = partial(ConvUnit, activation=nn.SiLU)


class Bottleneck(nn.Module):
    def __init__(self, channels: int, *, residual: bool) -> None:
        super().__init__()
        self.change = nn.Sequential(Unit(channels, channels), Unit(channels, channels, 3))
        self.residual = residual

    def forward(self, features: Tensor) -> Tensor:
        return features + self.change(features) if self.residual else self.change(features)


class CrossStage(nn.Module):
    """C3: half of the channels pass through bottlenecks, and the other half go around them."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        depth: int = 1,
        *,
        residual: bool = False,
        convnext: bool = False,
    ) -> None:
        super().__init__()
        half = outputs // 2
        bottlenecks = (Bottleneck(half, residual=residual) for _ in range(depth))
        self.through = nn.Sequential(Unit(inputs, half), *bottlenecks)
        if convnext:
            self.through.append(ConvNeXtBlock(half))
        self.around = Unit(inputs, half)
        self.merge = Unit(outputs, outputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.merge(torch.cat([self.through(features), self.around(features)], 1))


class PoolingPyramid(nn.Module):
    """SPPF."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce = Unit(channels, channels // 2)
        self.merge = Unit(2 * channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        return self.merge(torch.cat(pooled_pyramid(self.reduce(features)), 1))


class PathAggregation(nn.Module):
    """The baseline's neck, which concatenates."""

    def __init__(self) -> None:
        super().__init__()
        self.reduce5, self.middle4 = Unit(512, 256), CrossStage(512, 256)
        self.reduce4, self.out3 = Unit(256, 128), CrossStage(256, 128)
        self.halve3, self.out4 = Unit(128, 128, 3, 2), CrossStage(256, 256)
        self.halve4, self.out5 = Unit(256, 256, 3, 2), CrossStage(512, 512)

    def forward(self, p3: Tensor, p4: Tensor, p5: Tensor) -> list[Tensor]:
        top = self.reduce5(p5)
        middle = self.reduce4(self.middle4(torch.cat([doubled(top), p4], 1)))
        out3 = self.out3(torch.cat([doubled(middle), p3], 1))
        out4 = self.out4(torch.cat([self.halve3(out3), middle], 1))
        return [out3, out4, self.out5(torch.cat([self.halve4(out4), top], 1))]


class BiFpnTiny(nn.Module):
    """The first paper's Equations 2 to 5: weighted sums, and a skip from P4's input."""

    def __init__(self) -> None:
        super().__init__()
        self.reduce5, self.middle4 = Unit(512, 256), CrossStage(256, 256)
        self.reduce4, self.out3 = Unit(256, 128), CrossStage(128, 128)
        self.halve3, self.out4 = Unit(128, 256, 3, 2), CrossStage(256, 256)
        self.halve4, self.out5 = Unit(256, 512, 3, 2), CrossStage(512, 512)
        self.fuse_middle, self.fuse3, self.fuse4, self.fuse5 = (
            Fusion(branches, weighted=True) for branches in (2, 2, 3, 2)
        )

    def forward(self, p3: Tensor, p4: Tensor, p5: Tensor) -> list[Tensor]:
        middle = self.middle4(self.fuse_middle(p4, doubled(self.reduce5(p5))))
        out3 = self.out3(self.fuse3(p3, doubled(self.reduce4(middle))))
        out4 = self.out4(self.fuse4(p4, middle, self.halve3(out3)))
        return [out3, out4, self.out5(self.fuse5(p5, self.halve4(out4)))]


def _stage(width: int, depth: int, *, convnext: bool = False) -> nn.Sequential:
    return nn.Sequential(
        Unit(width // 2, width, 3, 2),
        CrossStage(width, width, depth, residual=True, convnext=convnext),
    )


class YoloV5s(nn.Module):
    widths = (128, 256, 512)

    def __init__(self, channels: int, blocks: frozenset[str]) -> None:
        super().__init__()
        self.stem = Unit(channels, 32, 6, 2, conv=DetailConv)
        self.stage2 = _stage(64, 1)
        self.stage3 = _stage(128, 2, convnext="convnext" in blocks)
        self.stage4 = _stage(256, 3, convnext="convnext" in blocks)
        self.stage5 = _stage(512, 1).append(PoolingPyramid(512))
        self.neck = BiFpnTiny() if "bifpn" in blocks else PathAggregation()

    def forward(self, images: Tensor) -> list[Tensor]:
        p3 = self.stage3(self.stage2(self.stem(images)))
        p4 = self.stage4(p3)
        return self.neck(p3, p4, self.stage5(p4))

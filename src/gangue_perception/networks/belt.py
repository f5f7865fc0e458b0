"""`belt`: dense ReLU convolutions and sums, which is what INT8 on a CPU runs fastest."""

from functools import partial

from torch import Tensor, nn

from gangue_perception.networks.improvements import (
    ContextualTransformer,
    ConvNeXtBlock,
    CoordinateAttention,
    Fusion,
)
from gangue_perception.networks.layers import ConvUnit, DetailConv, doubled

Unit = partial(ConvUnit, activation=nn.ReLU)


class Residual(nn.Module):
    """The activation follows the sum, so that a runtime fuses all of it into the convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.change = ConvUnit(channels, channels, 3, activation=nn.Identity)
        nn.init.constant_(self.change.norm.weight, 0.5)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.change(features)).relu_()


class TopDown(nn.Module):
    """Adds a coarser level's context to a finer level."""

    def __init__(self, coarse: int, fine: int, *, weighted: bool) -> None:
        super().__init__()
        self.reduce = Unit(coarse, fine)
        self.fusion = Fusion(2, weighted=weighted)
        self.mix = Unit(fine, fine, 3)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        context = doubled(self.reduce(coarse))
        if context.shape[2:] != fine.shape[2:]:  # an odd size was rounded up when it was halved
            context = context[:, :, : fine.shape[2], : fine.shape[3]]
        return self.mix(self.fusion(fine, context))


def _stage(inputs: int, outputs: int, depth: int) -> nn.Sequential:
    return nn.Sequential(Unit(inputs, outputs, 3, 2), *(Residual(outputs) for _ in range(depth)))


class Belt(nn.Module):
    widths = (48, 96)

    def __init__(self, channels: int, blocks: frozenset[str]) -> None:
        super().__init__()
        self.stem = Unit(channels, 48, 4, 4, conv=DetailConv)
        self.stage3 = _stage(48, 48, 1)
        self.stage4 = _stage(48, 96, 2)
        self.stage5 = _stage(96, 128, 2)
        self.stage6 = _stage(128, 128, 1)
        if "convnext" in blocks:
            self.stage4.add_module("convnext", ConvNeXtBlock(96))
        if "coordinate-attention" in blocks:
            self.stage3.add_module("attention", CoordinateAttention(48))
            self.stage4.add_module("attention", CoordinateAttention(96))
        if "cot" in blocks:
            self.stage5.add_module("cot", ContextualTransformer(128))
        weighted = "bifpn" in blocks
        self.down5 = TopDown(128, 128, weighted=weighted)
        self.down4 = TopDown(128, 96, weighted=weighted)
        self.down3 = TopDown(96, 48, weighted=weighted)

    def forward(self, images: Tensor) -> list[Tensor]:
        p3 = self.stage3(self.stem(images))
        p4 = self.stage4(p3)
        p5 = self.stage5(p4)
        out4 = self.down4(self.down5(self.stage6(p5), p5), p4)
        return [self.down3(out4, p3), out4]

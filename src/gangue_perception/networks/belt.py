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
    """The activation follows the sum, so that export can fold all of it into the convolution."""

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
    """Both of the head's levels read one map of stride 16."""

    widths = (64, 64)

    def __init__(self, channels: int, blocks: frozenset[str]) -> None:
        super().__init__()
        self.stem = Unit(channels, 32, 4, 4, conv=DetailConv)
        self.stage3 = _stage(32, 32, 1)
        self.stage4 = _stage(32, 64, 1)
        self.stage5 = _stage(64, 96, 1)
        self.stage6 = _stage(96, 96, 2)
        if "convnext" in blocks:
            self.stage4.add_module("convnext", ConvNeXtBlock(64))
        if "coordinate-attention" in blocks:
            self.stage3.add_module("attention", CoordinateAttention(32))
            self.stage4.add_module("attention", CoordinateAttention(64))
        if "cot" in blocks:
            self.stage5.add_module("cot", ContextualTransformer(96))
        weighted = "bifpn" in blocks
        self.down5 = TopDown(96, 96, weighted=weighted)
        self.down4 = TopDown(96, 64, weighted=weighted)

    def forward(self, images: Tensor) -> list[Tensor]:
        p4 = self.stage4(self.stage3(self.stem(images)))
        p5 = self.stage5(p4)
        fused = self.down4(self.down5(self.stage6(p5), p5), p4)
        return [fused, fused]

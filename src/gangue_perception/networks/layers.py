"""Layers that every network uses. None remembers a channel count, so all can be pruned."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

BRIGHTNESS_SHARE = 0.1
GREY_LEVELS = 256


class DetailConv(nn.Conv2d):
    """A first layer whose filters keep only a tenth of their mean.

    It can be any filter that a plain convolution can, at the same cost once exported. But coal's
    texture is faint beside the changes of light, and a plain one is slow to learn to see it.
    """

    def forward(self, images: Tensor) -> Tensor:
        return self._conv_forward(images, self.filters(), self.bias)

    def filters(self) -> Tensor:
        """For pixels from 0 to 255, since scaling the filters is cheaper than scaling those."""
        mean = self.weight.mean((2, 3), keepdim=True)
        return (self.weight - (1 - BRIGHTNESS_SHARE) * mean) / GREY_LEVELS


class ConvUnit(nn.Sequential):
    """Convolution, batch normalisation and activation. The output is 1/stride of the input."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        activation: Callable[..., nn.Module],
        groups: int = 1,
        conv: type[nn.Conv2d] = nn.Conv2d,
    ) -> None:
        super().__init__()
        padding = (kernel - stride + 1) // 2
        self.conv = conv(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.05)
        self.activation = activation(inplace=True)


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def pooled_pyramid(features: Tensor) -> list[Tensor]:
    """The features, and their maxima over 5, 9 and 13 cells."""
    levels = [features]
    for _ in range(3):
        levels.append(functional.max_pool2d(levels[-1], 5, 1, 2))
    return levels

"""The blocks that the two papers add to their baselines."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gangue_perception.networks.layers import ConvUnit


class BranchWeights(nn.Module):
    """Scales each branch by relu(w) / (sum of relu(w) + 0.001), as in BiFPN and Bi-ELAN."""

    def __init__(self, branches: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(branches))

    def forward(self, branches: list[Tensor]) -> list[Tensor]:
        weights = self.weight.relu()
        shares = weights / (weights.sum() + 0.001)
        return [branch * shares[index] for index, branch in enumerate(branches)]


class Fusion(nn.Module):
    """The sum of feature maps, plain or weighted."""

    def __init__(self, branches: int, *, weighted: bool) -> None:
        super().__init__()
        self.weights = BranchWeights(branches) if weighted else nn.Identity()

    def forward(self, *branches: Tensor) -> Tensor:
        first, *others = self.weights(list(branches))
        return sum(others, first)


class ConvNeXtBlock(nn.Module):
    """7x7 depthwise, layer norm, a fourfold inverted bottleneck, layer scale and drop path."""

    def __init__(self, channels: int, drop_path: float = 0.05) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 7, padding=3, groups=channels)
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.expand = nn.Conv2d(channels, 4 * channels, 1)
        self.project = nn.Conv2d(4 * channels, channels, 1)
        self.scale = nn.Parameter(torch.full((channels,), 0.1))
        self.drop_path = drop_path

    def forward(self, features: Tensor) -> Tensor:
        change = self.norm(self.depthwise(features).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        change = self.project(functional.gelu(self.expand(change)))
        change = (change.permute(0, 2, 3, 1) * self.scale.to(change.dtype)).permute(0, 3, 1, 2)
        if self.training:
            change = change * functional.dropout(
                change.new_ones(len(change), 1, 1, 1), self.drop_path
            )
        return features + change


class CoordinateAttention(nn.Module):
    """Gates each channel by row and by column, from the means along the other direction."""

    def __init__(self, channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(8, channels // reduction)
        self.squeeze = ConvUnit(channels, hidden, activation=nn.Hardswish)
        self.row_gate = nn.Conv2d(hidden, channels, 1)
        self.column_gate = nn.Conv2d(hidden, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        height = features.shape[2]
        rows = features.mean(3, keepdim=True)
        columns = features.mean(2, keepdim=True).transpose(2, 3)
        squeezed = self.squeeze(torch.cat([rows, columns], 2))
        by_row = self.row_gate(squeezed[:, :, :height]).sigmoid()
        by_column = self.column_gate(squeezed[:, :, height:].transpose(2, 3)).sigmoid()
        return features * by_row * by_column


class ContextualTransformer(nn.Module):
    """CoT: static 3x3 context, plus values gathered over 3x3 cells by weights made from it."""

    def __init__(self, channels: int, reduction: int = 4) -> None:
        super().__init__()
        hidden = 2 * channels // reduction
        self.key = ConvUnit(channels, channels, 3, groups=4, activation=nn.ReLU)
        self.value = ConvUnit(channels, channels, activation=nn.Identity)
        self.attention = nn.Sequential(
            ConvUnit(2 * channels, hidden, activation=nn.ReLU), nn.Conv2d(hidden, 9 * channels, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, height, width = features.shape
        static = self.key(features)
        weights = self.attention(torch.cat([static, features], 1))
        weights = weights.reshape(batch, 9, channels, height, width).softmax(1)
        values = functional.pad(self.value(features), (1, 1, 1, 1))
        neighbours = [
            values[:, :, row : row + height, column : column + width]
            for row in range(3)
            for column in range(3)
        ]
        return static + (weights * torch.stack(neighbours, 1)).sum(1).to(static.dtype)

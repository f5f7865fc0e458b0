"""Heads: from feature maps to one row for each prediction, and from rows to boxes and scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

RARE = -4.6  # the logit of 1%, so that training doesn't begin by unlearning the background
MAX_LOG_DISTANCE = 6.0


@dataclass
class Predictions:
    """Rows run over levels, then grid rows, grid columns and anchors."""

    boxes: Tensor  # batch, row, (x0, y0, x1, y1) in input pixels
    class_logits: Tensor  # batch, row, class
    object_logits: Tensor | None  # batch, row, 1
    grids: list[tuple[int, int]]  # each level's height and width

    def scores(self) -> Tensor:
        scores = self.class_logits.sigmoid()
        return scores if self.object_logits is None else scores * self.object_logits.sigmoid()


class Head(nn.Module):
    """A 1x1 convolution on each level, giving `leading` numbers and the classes for each anchor."""

    strides: tuple[int, ...]
    splits: tuple[int, ...]  # each cell of a level's map answers for so many by so many of its grid
    anchors_per_cell: int
    leading: int

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.row_length = self.leading + classes
        bias = torch.zeros(self.row_length)
        bias[4 : 5 if self.leading == 5 else None] = RARE
        self.outputs = nn.ModuleList()
        for width, split in zip(widths, self.splits, strict=True):
            rows = self.anchors_per_cell * split**2
            output = nn.Conv2d(width, rows * self.row_length, 1)
            nn.init.normal_(output.weight, std=0.01)
            output.bias = nn.Parameter(bias.repeat(rows))
            self.outputs.append(output)

    def forward(self, levels: Sequence[Tensor]) -> Predictions:
        rows, grids = [], []
        for output, level, split in zip(self.outputs, levels, self.splits, strict=True):
            cells = output(level).permute(0, 2, 3, 1)
            batch, height, width, _ = map(int, cells.shape)
            if split > 1:
                cells = cells.reshape(batch * height, width, split, -1).transpose(1, 2)
            rows.append(cells.reshape(batch, -1, self.row_length))
            grids.append((height * split, width * split))
        return self.decode(torch.cat(rows, 1).float(), grids)

    def decode(self, rows: Tensor, grids: list[tuple[int, int]]) -> Predictions:
        raise NotImplementedError

    def cells(self, grids: list[tuple[int, int]], device: torch.device) -> tuple[Tensor, Tensor]:
        """For each row, its cell's centre (x, y) and its stride, in pixels."""
        centres, strides = [], []
        for (height, width), stride in zip(grids, self.strides, strict=True):
            cells = torch.arange(height * width, device=device)
            places = torch.stack([cells % width, cells // width], 1)
            centres.append((places.repeat_interleave(self.anchors_per_cell, 0) + 0.5) * stride)
            strides.append(torch.full_like(centres[-1][:, :1], stride))
        return torch.cat(centres), torch.cat(strides)


class AnchorFreeHead(Head):
    """Each cell gives the logarithms of its distances to the box's sides, and class scores."""

    strides = (8, 16)
    splits = (2, 1)
    anchors_per_cell = 1
    leading = 4

    def decode(self, rows: Tensor, grids: list[tuple[int, int]]) -> Predictions:
        centres, strides = self.cells(grids, rows.device)
        reach = strides * rows.new_tensor([-2, -2, 2, 2])
        # Flat, since runtimes vectorise along the last axis.
        distances = rows[..., :4].flatten(1).clamp(max=MAX_LOG_DISTANCE).exp()
        boxes = centres.repeat(1, 2).flatten() + distances * reach.flatten()
        return Predictions(boxes.unflatten(1, (-1, 4)), rows[..., 4:], None, grids)


class AnchorHead(Head):
    """Each of a cell's three anchors gives an offset, a scale, objectness and class scores."""

    strides = (8, 16, 32)
    splits = (1, 1, 1)
    anchors_per_cell = 3
    leading = 5
    # Width and height in pixels, as published with YOLOv3 and kept by both baselines.
    anchors = (
        ((10, 13), (16, 30), (33, 23)),
        ((30, 61), (62, 45), (59, 119)),
        ((116, 90), (156, 198), (373, 326)),
    )

    def decode(self, rows: Tensor, grids: list[tuple[int, int]]) -> Predictions:
        centres, strides = self.cells(grids, rows.device)
        anchors = torch.cat(
            [
                rows.new_tensor(level).repeat(height * width, 1)
                for level, (height, width) in zip(self.anchors, grids, strict=True)
            ]
        )
        middle = centres + (2 * rows[..., :2].sigmoid() - 1) * strides
        half_size = 2 * anchors * rows[..., 2:4].sigmoid().square()
        boxes = torch.cat([middle - half_size, middle + half_size], -1)
        return Predictions(boxes, rows[..., 5:], rows[..., 4:5], grids)

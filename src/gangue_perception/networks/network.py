"""A whole detector: any body with its head, and what it costs to run."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from gangue_perception.networks.architecture import Architecture
from gangue_perception.networks.belt import Belt
from gangue_perception.networks.heads import AnchorFreeHead, AnchorHead, Head, Predictions
from gangue_perception.networks.yolov5s import YoloV5s
from gangue_perception.networks.yolov7_tiny import YoloV7Tiny

FAMILIES: dict[str, tuple[type[Belt | YoloV5s | YoloV7Tiny], type[Head]]] = {
    "belt": (Belt, AnchorFreeHead),
    "yolov5s": (YoloV5s, AnchorHead),
    "yolov7-tiny": (YoloV7Tiny, AnchorHead),
}
REFERENCE_SIZE = (640, 640)  # at which the papers count FLOPs


class Network(nn.Module):
    def __init__(self, architecture: Architecture, channels: int, classes: int) -> None:
        super().__init__()
        self.architecture, self.channels = architecture, channels
        body, head = FAMILIES[architecture.family]
        self.body = body(channels, architecture.blocks)
        self.head = head(body.widths, classes)

    def forward(self, images: Tensor) -> Predictions:
        """`images` are batch, height, width, channel (BGR, then near-infrared), from 0 to 255."""
        return self.head(self.body(images.float().permute(0, 3, 1, 2)))

    def adopt(self, weights: Mapping[str, Tensor]) -> None:
        """Loads weights, and takes on their channel counts, which pruning may have cut."""
        for name, current in self.state_dict(keep_vars=True).items():
            current.data = weights[name].to(current.dtype, copy=True)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                is_depthwise = 1 < layer.groups == layer.in_channels
                layer.out_channels = len(layer.weight)
                layer.groups = layer.out_channels if is_depthwise else layer.groups
                layer.in_channels = layer.weight.shape[1] * layer.groups
            elif isinstance(layer, nn.BatchNorm2d):
                layer.num_features = len(layer.weight)
            elif isinstance(layer, nn.LayerNorm):
                layer.normalized_shape = tuple(layer.weight.shape)

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def output_cells(self, size: tuple[int, int] = REFERENCE_SIZE) -> dict[nn.Conv2d, int]:
        """At how many places each convolution is applied, for an input of (width, height)."""
        shell = copy.deepcopy(self).to("meta").eval()
        cells = {}
        for layer, twin in zip(self.modules(), shell.modules(), strict=True):
            if isinstance(layer, nn.Conv2d):

                def note(_: nn.Module, __: object, out: Tensor, layer: nn.Conv2d = layer) -> None:
                    cells[layer] = out.shape[2] * out.shape[3]

                twin.register_forward_hook(note)
        shell(torch.empty(1, size[1], size[0], self.channels, device="meta"))
        return cells

    def gflops(self, size: tuple[int, int] = REFERENCE_SIZE) -> float:
        """Twice the multiply-adds of all convolutions."""
        cells = self.output_cells(size)
        return sum(2 * layer.weight.numel() * count for layer, count in cells.items()) / 1e9

    def sizes(self, input_size: tuple[int, int] | None = None) -> dict[str, float]:
        sizes = {"parameters": self.parameter_count(), "gflops": round(self.gflops(), 3)}
        if input_size:
            sizes["gflops_at_input"] = round(self.gflops(input_size), 3)
        return sizes

"""What a deployed model says about itself, and the contract that its graph keeps.

The graph takes `image`, uint8 (1, height, width, channels), letterboxed BGR or BGR + near-infrared.
It gives `boxes` (1, n, 4), as x0, y0, x1, y1 in input pixels, and `scores` (1, n, classes),
from 0 to 1. Normalisation, anchors and objectness are the graph's own business.
"""

from typing import Any, Literal

import onnx
from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1
INPUT_NAME = "image"
OUTPUT_NAMES = ("boxes", "scores")


class ModelInfo(BaseModel):
    """The metadata, stored as JSON under the file's `gangue` key."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    name: str
    architecture: str
    class_names: tuple[str, ...] = Field(min_length=1)
    channels: Literal[3, 4] = 3
    input_width: int = Field(ge=16, le=8192)
    input_height: int = Field(ge=16, le=8192)
    # Never stored: only Ultralytics' dynamic exports take smaller inputs, in steps of this size.
    input_step: int | None = Field(default=None, ge=1, exclude=True)
    preprocessing: Literal["letterbox", "letterbox-bilinear"] = "letterbox"
    score_threshold: float = Field(default=0.4, gt=0, le=1)
    nms_iou: float = Field(default=0.45, gt=0, le=1)
    nms_across_classes: bool = True  # a lump is of one material, so it gets one box
    training_source: str
    simulation_only: bool
    precision: str = "fp32"
    details: dict[str, Any] = {}  # for people: parameters, GFLOPs, scores and the like

    @property
    def input_size(self) -> tuple[int, int]:
        return self.input_width, self.input_height


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    """0 stands for a free dimension."""
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]


def contract_problem(model: onnx.ModelProto, info: ModelInfo) -> str | None:
    expected = [1, info.input_height, info.input_width, info.channels]
    inputs = [
        (value.name, value.type.tensor_type.elem_type, shape_of(value))
        for value in model.graph.input
    ]
    if inputs != [(INPUT_NAME, onnx.TensorProto.UINT8, expected)]:
        return f"its input must be '{INPUT_NAME}', uint8 of shape {expected}"
    outputs = [(value.name, shape_of(value)[2:]) for value in model.graph.output]
    if outputs != list(zip(OUTPUT_NAMES, ([4], [len(info.class_names)]), strict=True)):
        return f"its outputs must be 'boxes' (1, n, 4) and 'scores' (1, n, {len(info.class_names)})"
    return None


def head_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Those that feed no convolution: the last convolutions, and the decoding after them."""
    feeding: set[str] = set()
    nodes = []
    for node in reversed(graph.node):
        feeds = bool(feeding.intersection(node.output))
        if feeds or node.op_type == "Conv":
            feeding.update(node.input)
        if not feeds:
            nodes.append(node)
    return nodes

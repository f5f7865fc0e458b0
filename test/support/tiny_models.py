"""ONNX graphs small enough that a test knows their boxes exactly."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from gangue_perception.model_file import write_model
from gangue_perception.model_info import ModelInfo

CELL = 16
COAL_BGR, GANGUE_BGR = (255, 0, 0), (0, 0, 255)


def make_graph(nodes, inputs, outputs, constants, **properties):
    """`inputs` and `outputs` are (name, type, shape)."""
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info(*value) for value in inputs],
        [helper.make_tensor_value_info(*value) for value in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, properties)
    return model


def cell_boxes(width, height):
    corners = [(x, y) for y in range(0, height, CELL) for x in range(0, width, CELL)]
    return np.array([(x, y, x + CELL, y + CELL) for x, y in corners], np.float32)


def cell_weights(planes, channels):
    """A convolution whose n-th output is the mean of the n-th of `planes` over a cell."""
    weights = np.zeros((len(planes), channels, CELL, CELL), np.float32)
    weights[range(len(planes)), planes] = 1 / CELL**2
    return weights


def colour_model(path, size=(128, 64), channels=3, **info):
    """Boxes each 16-pixel cell: blue is coal, and red (or near-infrared) is gangue.

    The score is the cell's mean of that channel, over 255. The threshold is 0.6.
    """
    width, height = size
    boxes = cell_boxes(width, height)[None]
    nodes = [
        helper.make_node("Cast", ["image"], ["float"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["float"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "weights"], ["means"], strides=[CELL, CELL]),
        helper.make_node("Div", ["means", "white"], ["grid"]),
        helper.make_node("Reshape", ["grid", "shape"], ["rows"]),
        helper.make_node("Transpose", ["rows"], ["scores"], perm=[0, 2, 1]),
        helper.make_node("Identity", ["cells"], ["boxes"]),
    ]
    graph = make_graph(
        nodes,
        [("image", TensorProto.UINT8, [1, height, width, channels])],
        [
            ("boxes", TensorProto.FLOAT, boxes.shape),
            ("scores", TensorProto.FLOAT, [*boxes.shape[:2], 2]),
        ],
        {
            "weights": cell_weights([0, channels - 1], channels),
            "white": np.float32(255),
            "shape": [1, 2, -1],
            "cells": boxes,
        },
    )
    defaults = {
        "name": "colours",
        "architecture": "tiny",
        "class_names": ("coal", "gangue"),
        "score_threshold": 0.6,
        "training_source": "none",
        "simulation_only": False,
    }
    sizes = {"input_width": width, "input_height": height, "channels": channels}
    write_model(path, graph, ModelInfo(**defaults | sizes | info))
    return path


def painted(size, *patches):
    """A black frame with each (box, colour) filled."""
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    for (x0, y0, x1, y1), colour in patches:
        frame[y0:y1, x0:x1] = colour
    return frame

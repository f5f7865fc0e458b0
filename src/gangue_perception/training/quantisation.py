"""INT8 after training, as standard QuantizeLinear and DequantizeLinear nodes."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from gangue_perception.model_info import INPUT_NAME, head_nodes


def quantised(model: onnx.ModelProto, images: Sequence[np.ndarray]) -> onnx.ModelProto:
    import nncf

    nncf.set_log_level(logging.ERROR)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    first_layer = [to_array(stored[name]) for name in _first(model.graph, "Conv").input[1:]]
    head = [node.name for node in head_nodes(model.graph)]  # a box needs more than 8 bits
    with redirect_stdout(sys.stderr):
        model = nncf.quantize(
            model,
            nncf.Dataset([{INPUT_NAME: image[None]} for image in images]),
            preset=nncf.QuantizationPreset.MIXED,
            # Without VNNI, sums of full 8-bit products saturate. Weights of 7 bits avoid it.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE
            ),
            subset_size=len(images),
            ignored_scope=nncf.Scope(names=head, validate=False),
        )
    _refine_first_layer(model.graph, *first_layer)
    _unsign_activations(model.graph)
    return model


def rounded_keeping_sums(rows: np.ndarray) -> np.ndarray:
    """Each number goes up or down so that each row's sum is off by a half at most."""
    low = np.floor(rows)
    ranks = np.argsort(np.argsort(low - rows, axis=1), axis=1)
    return low + (ranks < (rows - low).sum(1, keepdims=True).round())


def _refine_first_layer(
    graph: onnx.GraphProto, filters: np.ndarray, bias: np.ndarray | None = None
) -> None:
    """Its filters nearly sum to zero, so plain rounding lets brightness drown out texture."""
    stored = {tensor.name: tensor for tensor in graph.initializer}

    def replace(name: str, values: np.ndarray) -> None:
        old = to_array(stored[name])
        stored[name].CopyFrom(from_array(values.astype(old.dtype).reshape(old.shape), name))

    # The input has 8 bits already. A calibrated range would clip glints and brighter belts.
    replace(_first(graph, "QuantizeLinear").input[1], np.ones(1))
    layer = _first(graph, "Conv")
    levels, steps, *_ = next(node for node in graph.node if layer.input[1] in node.output).input
    exact = filters.reshape(len(filters), -1) / to_array(stored[steps]).reshape(-1, 1)
    replace(levels, rounded_keeping_sums(exact))
    if bias is not None:  # a bias of zeros is left out
        replace(layer.input[2], bias)  # it had been corrected for the plain rounding


def _unsign_activations(graph: onnx.GraphProto) -> None:
    """The same levels, counted from 0. Without VNNI, OpenVINO gets signed ones wrong after SiLU."""
    quantisers = [node for node in graph.node if node.op_type == "QuantizeLinear"]
    zero_points = {node.input[2] for node in quantisers}
    for tensor in graph.initializer:
        if tensor.name in zero_points and tensor.data_type == onnx.TensorProto.INT8:
            shifted = np.asarray(to_array(tensor).astype(int) + 128, np.uint8)
            tensor.CopyFrom(from_array(shifted, tensor.name))
    del graph.value_info[:]  # it names the old types


def _first(graph: onnx.GraphProto, op_type: str) -> onnx.NodeProto:
    """The nearest such node to the input."""
    reached = {INPUT_NAME}
    for node in graph.node:
        if reached.intersection(node.input):
            if node.op_type == op_type:
                return node
            reached.update(node.output)
    raise ValueError(f"the graph has no {op_type}")

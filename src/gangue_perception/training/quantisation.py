"""INT8 after training, as standard QuantizeLinear and DequantizeLinear nodes."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np
import onnx

from gangue_perception.model_info import INPUT_NAME


def quantised(model: onnx.ModelProto, images: Sequence[np.ndarray]) -> onnx.ModelProto:
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
    import nncf

    nncf.set_log_level(logging.ERROR)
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
            ignored_scope=nncf.Scope(names=_decoding_nodes(model.graph), validate=False),
        )
    _keep_grey_levels(model.graph)
    return model


def _keep_grey_levels(graph: onnx.GraphProto) -> None:
    """The input has 8 bits already. Its calibrated range would clip glints and brighter belts."""
    reached = {INPUT_NAME}
    for node in graph.node:
        if node.input and node.input[0] in reached:
            if node.op_type == "QuantizeLinear":
                scale = next(tensor for tensor in graph.initializer if tensor.name == node.input[1])
                scale.CopyFrom(onnx.numpy_helper.from_array(np.ones((), np.float32), scale.name))
                return
            reached.update(node.output)


def _decoding_nodes(graph: onnx.GraphProto) -> list[str]:
    """Those that feed no convolution. Eight bits are too few for a box's coordinates."""
    feeding, names = set(), []
    for node in reversed(graph.node):
        if node.op_type == "Conv" or feeding.intersection(node.output):
            feeding.update(node.input)
        else:
            names.append(node.name)
    return names

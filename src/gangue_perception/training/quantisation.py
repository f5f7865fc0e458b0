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
        return nncf.quantize(
            model,
            nncf.Dataset([{INPUT_NAME: image[None]} for image in images]),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(images),
            ignored_scope=nncf.IgnoredScope(names=_decoding_nodes(model.graph), validate=False),
        )


def _decoding_nodes(graph: onnx.GraphProto) -> list[str]:
    """Those that feed no convolution. Eight bits are too few for a box's coordinates."""
    feeding, names = set(), []
    for node in reversed(graph.node):
        if node.op_type == "Conv" or feeding.intersection(node.output):
            feeding.update(node.input)
        else:
            names.append(node.name)
    return names

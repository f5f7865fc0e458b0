"""An FP32 or INT8 graph in FP16, for a GPU. Checked on the CPU only: untested on a GPU."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.transformers.float16 import convert_float_to_float16

from gangue_perception.model_info import head_nodes


def to_half_precision(original: onnx.ModelProto) -> onnx.ModelProto:
    """Box decoding stays in FP32, since FP16 holds a coordinate over 512 only to half a pixel."""
    model = onnx.ModelProto()
    model.CopyFrom(original)
    _dequantise(model.graph)
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    decoding = [node.name for node in head_nodes(model.graph) if node.op_type != "Conv"]
    half = convert_float_to_float16(model, keep_io_types=True, node_block_list=decoding)
    del half.graph.value_info[:]
    return half


def _dequantise(graph: onnx.GraphProto) -> None:
    """CUDA has no INT8 convolution, so weights become floats again and activations pass as is."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type not in ("QuantizeLinear", "DequantizeLinear"):
            continue
        if node.op_type == "DequantizeLinear" and node.input[0] in constants:
            weights, scale, *zero = (
                numpy_helper.to_array(constants[name]).astype(np.float32) for name in node.input
            )
            shape = [1] * weights.ndim
            if scale.size > 1:
                shape[next((item.i for item in node.attribute if item.name == "axis"), 1)] = -1
            weights = (weights - (zero[0].reshape(shape) if zero else 0)) * scale.reshape(shape)
            node.input[0] = f"{node.output[0]}/float"
            graph.initializer.append(numpy_helper.from_array(np.asarray(weights), node.input[0]))
        node.op_type = "Identity"
        del node.input[1:], node.attribute[:]
    del graph.value_info[:]

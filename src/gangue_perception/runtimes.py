"""The devices that run a model's graph. Each offers an input to fill in place, and `run`."""

import os
from typing import Protocol

import numpy as np
import onnx

from gangue_base.errors import UserError
from gangue_perception.model_info import INPUT_NAME

DEVICES = {
    "cpu": "OpenVINO on the CPU",
    "ort-cpu": "ONNX Runtime on the CPU",
    "cuda": "ONNX Runtime on an NVIDIA GPU, in FP16 (untested)",
}
# Beyond this, waking threads costs a network of a few milliseconds more than they give.
MAX_DEFAULT_THREADS = 4


class Runtime(Protocol):
    def new_input(self, height: int, width: int, channels: int) -> np.ndarray:
        """The uint8 array that `run` reads from now on."""

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (n, 4) and scores (n, classes), valid until the next call."""


def start_runtime(graph: onnx.ModelProto, device: str, threads: int | None) -> Runtime:
    if device not in DEVICES:
        choices = "; ".join(f"'{name}' for {meaning}" for name, meaning in DEVICES.items())
        raise UserError(f"There is no device '{device}'. Choose {choices}.")
    threads = threads or min(len(os.sched_getaffinity(0)), MAX_DEFAULT_THREADS)
    try:
        if device == "cpu":
            return _OpenVino(graph, threads)
        return _OnnxRuntime(graph, threads, cuda=device == "cuda")
    except ImportError as error:
        package = {"cpu": "openvino", "ort-cpu": "onnxruntime", "cuda": "onnxruntime-gpu"}[device]
        raise UserError(
            f"The device '{device}' is not available ({error}). Install the Python package "
            f"'{package}', or choose another device."
        ) from error


class _OpenVino:
    def __init__(self, graph: onnx.ModelProto, threads: int) -> None:
        import openvino

        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Pinned threads would fight the other nodes for the same cores.
            "ENABLE_CPU_PINNING": False,
            # The default where the CPU has it, bfloat16, holds a coordinate only to 2 or 4 pixels.
            "INFERENCE_PRECISION_HINT": "f32",
        }
        core = openvino.Core()
        network = core.read_model(graph.SerializeToString())
        self._request = core.compile_model(network, "CPU", options).create_infer_request()

    def new_input(self, height: int, width: int, channels: int) -> np.ndarray:
        import openvino

        tensor = openvino.Tensor(openvino.Type.u8, [1, height, width, channels])
        self._request.set_input_tensor(tensor)
        return tensor.data[0]

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._request.infer(share_outputs=True).to_tuple()
        return boxes[0], scores[0]


class _OnnxRuntime:
    def __init__(self, graph: onnx.ModelProto, threads: int, cuda: bool) -> None:
        import onnxruntime

        provider = "CUDAExecutionProvider" if cuda else "CPUExecutionProvider"
        no_cuda = UserError(
            "The device 'cuda' is not available. It needs an NVIDIA GPU with its driver, CUDA and "
            "cuDNN, and the Python package 'onnxruntime-gpu' in place of 'onnxruntime'."
        )
        if provider not in onnxruntime.get_available_providers():
            raise no_cuda
        if cuda:
            from gangue_perception.half_precision import to_half_precision

            graph = to_half_precision(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without this, INT8 sums overflow on x86 processors that lack VNNI.
        options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(graph.SerializeToString(), options, [provider])
        # ONNX Runtime moves to the CPU by itself when CUDA fails, at start or later.
        self._session.disable_fallback()
        if provider not in self._session.get_providers():
            raise no_cuda

    def new_input(self, height: int, width: int, channels: int) -> np.ndarray:
        self._input = np.empty((1, height, width, channels), np.uint8)
        return self._input[0]

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._session.run(None, {INPUT_NAME: self._input})
        return boxes[0], scores[0]

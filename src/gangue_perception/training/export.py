"""From a checkpoint to a deployed model, which is written only if it scores as it should."""

import copy
import logging
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from gangue_base.errors import UserError
from gangue_perception.datasets import Dataset
from gangue_perception.detector import Detector
from gangue_perception.evaluation.evaluate import detect_samples
from gangue_perception.evaluation.scoring import EVALUATION_THRESHOLD, Scores, score_detections
from gangue_perception.model_file import write_model
from gangue_perception.model_info import INPUT_NAME, OUTPUT_NAMES, ModelInfo
from gangue_perception.networks.belt import Residual
from gangue_perception.networks.layers import ConvUnit, DetailConv
from gangue_perception.networks.network import Network
from gangue_perception.preprocessing import letterbox
from gangue_perception.training.checkpoints import Checkpoint
from gangue_perception.training.frames import spread
from gangue_perception.training.quantisation import quantised
from gangue_perception.training.starting_point import check_channels, check_splits
from gangue_perception.training.validation import score_checkpoint

PRECISIONS = ("int8", "fp32")
OPSET = 18


@dataclass(frozen=True)
class ExportCheck:
    frames: int
    checkpoint: Scores
    exported: Scores

    @property
    def map50_loss(self) -> float:
        return self.checkpoint.map50 - self.exported.map50


def export(
    checkpoint: Checkpoint,
    dataset: Dataset,
    path: Path,
    precision: str = "int8",
    *,
    calibration_frames: int = 128,
    check_frames: int = 400,
    max_loss: float = 0.03,
) -> ExportCheck:
    """INT8 is calibrated on training frames. The check is on validation frames."""
    record = checkpoint.record
    if precision not in PRECISIONS:
        raise UserError(f"Unknown precision '{precision}'. Choose from {', '.join(PRECISIONS)}.")
    if path.suffix != ".onnx":
        raise UserError(f"A model's file name ends in .onnx, unlike {path}. Give another --out.")
    check_channels(dataset, record.channels)
    dataset = dataset.with_classes(record.class_names)
    check_splits(dataset)
    samples = spread(dataset.split("val"), check_frames)
    graph = onnx_graph(checkpoint.network, record.input_size)
    if precision == "int8":
        images = [
            letterbox(sample.load(record.channels), record.input_size)[0]
            for sample in spread(dataset.split("train"), calibration_frames)
        ]
        graph = quantised(graph, images)
    info = describe(checkpoint, path.stem, precision)
    with tempfile.TemporaryDirectory() as folder:
        write_model(trial := Path(folder) / path.name, graph, info)
        detector = Detector(trial, "cpu", EVALUATION_THRESHOLD, torch.get_num_threads())
    labels = [sample.labels for sample in samples]
    exported = score_detections(detect_samples(detector, samples), labels)
    check = ExportCheck(len(samples), score_checkpoint(checkpoint, samples), exported)
    if check.map50_loss > max_loss:
        raise UserError(
            f"In {precision}, mAP50 falls from {check.checkpoint.map50:.3f} to "
            f"{exported.map50:.3f}, so {path} was not written. Use --precision fp32, or accept "
            "the loss with a higher --max-loss."
        )
    write_model(path, graph, info)
    return check


def describe(checkpoint: Checkpoint, name: str, precision: str) -> ModelInfo:
    network, record = checkpoint.network, checkpoint.record
    width, height = record.input_size
    return ModelInfo(
        name=name,
        architecture=record.architecture,
        class_names=record.class_names,
        channels=record.channels,
        input_width=width,
        input_height=height,
        training_source=record.training_source,
        simulation_only=record.simulation_only,
        precision=precision,
        details={**network.sizes(record.input_size), "pruned": record.pruned},
    )


class _Deployed(nn.Module):
    """The network with its normalisations and shortcuts folded into the weights."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        network = copy.deepcopy(network).cpu().eval()
        stem = network.body.stem.conv
        assert isinstance(stem, DetailConv)
        self._run = stem.stride[1] if stem.kernel_size == stem.stride else 1
        network.body.stem.conv = _plain(stem, self._run)
        for unit in network.modules():
            if isinstance(unit, ConvUnit):
                unit.conv = nn.utils.fuse_conv_bn_eval(unit.conv, unit.norm)
                del unit.norm
        for name, block in list(network.named_modules()):
            if isinstance(block, Residual):
                network.set_submodule(name, _without_sum(block))
        self.body, self.head = network.body, network.head

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        runs = image.reshape(*image.shape[:2], -1, self._run * image.shape[3])
        predictions = self.head(self.body(runs.float().permute(0, 3, 1, 2)))
        return predictions.boxes, predictions.scores()


def _plain(stem: DetailConv, run: int) -> nn.Conv2d:
    """It takes a run of pixels as one, which costs no copy. INT8 kernels want channels in fours."""
    filters = stem.filters().detach().unflatten(3, (-1, run)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    outputs, inputs, height, width = filters.shape
    stride = stem.stride[0], stem.stride[1] // run
    plain = nn.Conv2d(inputs, outputs, (height, width), stride, stem.padding, bias=False)  # type: ignore[arg-type]
    plain.weight.data = filters.contiguous()
    return plain.eval()


def _without_sum(block: Residual) -> nn.Module:
    """The shortcut becomes part of each filter's middle, which saves a pass over the map."""
    conv = block.change.conv
    conv.weight.data[:, :, 1, 1] += torch.eye(conv.out_channels)
    return nn.Sequential(conv, nn.ReLU()).eval()


def onnx_graph(network: Network, input_size: tuple[int, int]) -> onnx.ModelProto:
    example = torch.zeros(1, input_size[1], input_size[0], network.channels, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Deployed(network).eval(),
            (example,),
            input_names=[INPUT_NAME],
            output_names=OUTPUT_NAMES,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")  # stack traces, with the exporting machine's paths
    return model

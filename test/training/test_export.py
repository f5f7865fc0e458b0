import json
from itertools import islice

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

pytest.importorskip("torch")

import torch

from gangue_base.errors import UserError
from gangue_cli.main import app
from gangue_perception.datasets import load_dataset
from gangue_perception.detector import Detector
from gangue_perception.preprocessing import letterbox
from gangue_perception.training.checkpoints import load_checkpoint
from gangue_perception.training.export import export
from gangue_perception.training.quantisation import rounded_keeping_sums
from gangue_sim.camera import Camera
from gangue_sim.lumps import LumpSettings, feed
from gangue_sim.rendering import Look, Renderer
from support.painted_frames import write_painted_frames


def gangue(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_fp32_gives_the_checkpoints_own_numbers(trained, painted, tmp_path):
    checkpoint, path = load_checkpoint(trained), tmp_path / "plant.onnx"
    export(checkpoint, painted, path, "fp32")
    image = painted.samples[0].load()
    expected = checkpoint.network(torch.from_numpy(image)[None])
    for device in ("cpu", "ort-cpu"):
        boxes, scores, _ = Detector(path, device).candidates(image)
        assert np.allclose(boxes, expected.boxes[0].detach(), atol=0.01, rtol=1e-3)
        assert np.allclose(scores, expected.scores()[0].detach(), atol=1e-4)
    assert b"export.py" not in path.read_bytes()
    before = path.read_bytes()
    with pytest.raises(UserError, match="was not written"):
        export(checkpoint, painted, path, "fp32", max_loss=-1)
    assert path.read_bytes() == before


def test_an_export_that_cannot_be_checked_is_refused(trained, painted, tmp_path):
    with pytest.raises(UserError, match="near-infrared"):
        export(load_checkpoint("yolov7-tiny-gangue"), painted, tmp_path / "plant.onnx")
    root = write_painted_frames(tmp_path)
    for labels in (root / "labels" / "val").iterdir():
        labels.write_text("")
    with pytest.raises(UserError, match="'val' split"):
        export(load_checkpoint(trained), load_dataset(root), tmp_path / "plant.onnx")


def test_prune_then_export_to_int8(trained, painted, tmp_path):
    data, path = ("--data", painted.root), tmp_path / "plant.onnx"
    (tmp_path / "few.yaml").write_text("validations: 1\nbatch: 8\naugmentation: {colour: 0}")
    options = "--keep-flops", 0.8, "--epochs", 15, "--settings", tmp_path / "few.yaml"
    pruned = gangue("prune", trained, *data, "--out", tmp_path / "pruned", *options)
    report = gangue("export", tmp_path / "pruned", *data, "--out", path)
    assert report["exported"]["map50"] > 0.9
    facts = gangue("info", path)
    assert facts["pruned"] and facts["simulation_only"] and facts["precision"] == "int8"
    assert facts["gflops"] == pruned["cut"]["gflops"] <= 0.8 * gangue("info", trained)["gflops"]
    assert path.stat().st_size < 1.5 * facts["parameters"]
    graph = onnx.load(path).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    first = next(node for node in graph.node if node.op_type == "QuantizeLinear")
    assert [stored[name] for name in first.input[1:]] == [1, 0]  # every grey level passes
    quantisers = [node for node in graph.node if node.op_type == "QuantizeLinear"]
    assert all(stored[node.input[2]].dtype == np.uint8 for node in quantisers)
    filters = [
        values.astype(int)
        for values in stored.values()
        if values.dtype == np.int8 and values.ndim == 4
    ]
    assert max(abs(values).max() for values in filters) <= 64  # or sums saturate without VNNI


def test_rounding_keeps_each_filters_sum():
    rows = np.array([[0.4, 0.45, 0.3, -1.15], [1.6, 1.7, 1.55, -2.0]])
    assert rounded_keeping_sums(rows).tolist() == [[0, 1, 0, -1], [2, 2, 1, -2]]


@pytest.mark.parametrize("name", ["belt", "yolov5s-gangue-pruned", "yolov7-tiny-gangue"])
def test_shipped_models_are_their_checkpoints_in_int8(name):
    facts, checkpoint = gangue("info", name), load_checkpoint(name)
    assert facts["simulation_only"] and facts["precision"] == "int8"
    assert facts["training_source"] == checkpoint.record.training_source
    assert facts["parameters"] == checkpoint.network.parameter_count()
    frame = Renderer(Camera(), Look.from_seed(1)).render(
        list(islice(feed(LumpSettings(), lumps_per_metre=8, seed=1), 40)), travel=1.5
    )
    grey = frame[..., 1].copy()
    image = np.dstack([frame, grey])[..., : facts["channels"]]
    with torch.no_grad():
        canvas = torch.from_numpy(letterbox(image, checkpoint.record.input_size)[0])
        expected = checkpoint.network(canvas[None]).scores()[0].numpy()
    confident = expected > 0.5
    assert confident.sum() > 20
    for device in ("cpu", "ort-cpu"):
        detector = Detector(name, device)
        assert abs(detector.candidates(frame, grey)[1] - expected)[confident].mean() < 0.03
    assert detector.path.stat().st_size <= 8e6

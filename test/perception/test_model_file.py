import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from gangue_base.errors import UserError
from gangue_perception import Detector
from gangue_perception.model_file import read_model, resolve_model, shipped_models
from gangue_perception.runtimes import start_runtime
from support.tiny_models import CELL, GANGUE_BGR, cell_boxes, cell_weights, make_graph, painted

FRAME = painted((256, 128), ((32, 64, 64, 96), GANGUE_BGR))


def with_metadata(model, path, **changes):
    graph = onnx.load(model)
    graph.metadata_props[0].value = json.dumps(json.loads(graph.metadata_props[0].value) | changes)
    onnx.save(graph, path)
    return path


def test_shipped_models_resolve_by_name_and_run():
    for name, path in shipped_models().items():
        detector = Detector(name)
        assert detector.path == path
        assert len(detector.detect(painted((64, 48)), np.zeros((48, 64), np.uint8))) == 0
    with pytest.raises(UserError, match=r"no model 'blet'.*name of a shipped model"):
        resolve_model("blet")


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_file_cut_short_is_named(model, tmp_path, kept):
    content = model.read_bytes()
    (tmp_path / "cut.onnx").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(UserError, match=r"cut\.onnx is cut short.*export it again"):
        Detector(tmp_path / "cut.onnx")


def test_a_checkpoint_is_never_opened(tmp_path):
    (tmp_path / "best.pt").touch()
    with pytest.raises(UserError, match=r"is a checkpoint.*yolo export"):
        Detector(tmp_path / "best.pt")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2, "channels": "new"}, "model format 2.*Upgrade gangue"),
        ({"class_names": []}, "damaged.*class_names"),
        ({"class_names": ["a", "b", "c"]}, "contradicts its metadata"),
        ({"input_width": 640}, "contradicts its metadata"),
    ],
)
def test_wrong_metadata_is_refused(model, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        Detector(with_metadata(model, tmp_path / "changed.onnx", **changes))


def test_weights_in_another_file_are_not_read(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(model), "split.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(UserError, match="keeps its weights in other files"):
        Detector("split.onnx")


@pytest.mark.parametrize("device", ["cpu", "ort-cpu"])
def test_a_graph_that_cannot_run_gives_one_line(model, tmp_path, device):
    graph = onnx.load(model)
    graph.graph.node[2].op_type = "Unheard"
    onnx.save(graph, tmp_path / "odd.onnx")
    with pytest.raises(UserError, match=r"^The device .* cannot run .*odd\.onnx .*Unheard.*$"):
        Detector(tmp_path / "odd.onnx", device)


def test_the_gpus_half_precision_graph_gives_the_same_scores_on_the_cpu(model):
    from gangue_perception.half_precision import to_half_precision

    graph, _ = read_model(model)
    nodes = list(graph.graph.node)
    nodes[2].input[:] = "restored", "real_weights"
    nodes[2:2] = [
        helper.make_node("QuantizeLinear", ["planes", "one"], ["bytes"]),
        helper.make_node("DequantizeLinear", ["bytes", "one"], ["restored"]),
        helper.make_node("DequantizeLinear", ["whole", "steps"], ["real_weights"], axis=0),
    ]
    constants = {
        "one": np.float32(1),
        "whole": (cell_weights([0, 2], 3) * CELL**2 * [[[[1]]], [[[4]]]]).astype(np.int8),
        "steps": np.array([1, 0.25], np.float32) / CELL**2,
    }
    graph.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    del graph.graph.node[:]
    graph.graph.node.extend(nodes)
    half = to_half_precision(graph)
    assert TensorProto.FLOAT16 in {tensor.data_type for tensor in half.graph.initializer}
    assert "DequantizeLinear" not in {node.op_type for node in half.graph.node}
    runtime = start_runtime(half, "ort-cpu", 1)
    runtime.new_input(64, 128, 3)[:] = (51, 0, 204)
    boxes, scores = runtime.run()
    assert np.array_equal(boxes, cell_boxes(128, 64))
    assert scores == pytest.approx(np.tile([0.2, 0.8], (32, 1)), abs=1e-3)


def ultralytics_export(path, layout, dynamic=False, **properties):
    """Like the colour model, but on RGB from 0 to 1, with 'rock' (red) as the first class."""
    corners = cell_boxes(128, 64).T[None]
    centres = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    nodes = [
        helper.make_node("Conv", ["images", "weights"], ["grid"], strides=[CELL, CELL]),
        helper.make_node("Reshape", ["grid", "shape"], ["rows"]),
        helper.make_node("Gather", ["rows", "first_cells"], ["classes"], axis=2),
    ]
    constants = {"weights": cell_weights([0, 2], 3), "shape": [1, 2, -1], "cells": centres}
    constants["first_cells"] = np.arange(32)
    columns, shape = ["cells", "classes"], [1, 6, 32]
    if layout == "v5":
        constants["objectness"] = np.full((1, 1, 32), 0.9, np.float32)
        columns, shape = ["cells", "objectness", "classes"], [1, 32, 7]
    if layout == "26":
        constants["cells"], properties["end2end"] = corners, "True"
        nodes += [
            helper.make_node("ReduceMax", ["classes"], ["best"], axes=[1]),
            helper.make_node("ArgMax", ["classes"], ["index"], axis=1),
            helper.make_node("Cast", ["index"], ["class"], to=TensorProto.FLOAT),
        ]
        columns, shape = ["cells", "best", "class"], [1, 32, 6]
    order = [0, 1, 2] if layout == "v8" else [0, 2, 1]
    nodes.append(helper.make_node("Concat", columns, ["table"], axis=1))
    nodes.append(helper.make_node("Transpose", ["table"], ["output0"], perm=order))
    source = ["batch", 3, "height", "width"] if dynamic else [1, 3, 64, 128]
    graph = make_graph(
        nodes,
        [("images", TensorProto.FLOAT, source)],
        [("output0", TensorProto.FLOAT, [None if dynamic and n in (32, 7) else n for n in shape])],
        constants,
        **{"names": "{0: 'rock', 1: '煤'}", "imgsz": "[64, 128]"} | properties,
    )
    onnx.save(graph, path)
    return path


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("device", ["cpu", "ort-cpu"])
@pytest.mark.parametrize(("layout", "score"), [("v5", 0.9), ("v8", 1), ("26", 1)])
def test_ultralytics_exports_run_with_their_own_names(tmp_path, layout, score, device, dynamic):
    detector = Detector(ultralytics_export(tmp_path / "best.onnx", layout, dynamic), device)
    assert list(detector.detect(FRAME)) == [("rock", pytest.approx(score), (32, 64, 64, 96))]
    assert list(detector.detect(FRAME[..., ::-1])) == [
        ("煤", pytest.approx(score), (32, 64, 64, 96))
    ]
    assert not detector.info.simulation_only


@pytest.mark.parametrize("device", ["cpu", "ort-cpu"])
def test_a_dynamic_export_is_padded_only_to_its_stride_as_in_ultralytics(tmp_path, device):
    """The graph looks at the top 64 rows, which padding to 128x128 would push the lump out of."""
    path = ultralytics_export(tmp_path / "best.onnx", "v8", True, imgsz="[128, 128]", stride="32")
    frame = painted((128, 55), ((32, 28, 48, 44), GANGUE_BGR))
    found = Detector(path, device, score_threshold=0.9).detect(frame)
    assert found.boxes.tolist() == [[32, 28, 48, 44]]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"task": "pose"}, "the task 'pose'"),
        ({"names": "{0: 'a', 1: 'b', 2: 'c'}"}, "doesn't fit its 3 classes"),
        ({"names": "dict(a=1)"}, "not laid out as Ultralytics exports"),
    ],
)
def test_other_ultralytics_exports_are_refused(tmp_path, properties, message):
    with pytest.raises(UserError, match=message):
        Detector(ultralytics_export(tmp_path / "best.onnx", "v8", **properties))

"""Wraps a detector exported from Ultralytics so that it keeps our graph contract."""

import ast
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from gangue_base.errors import UserError
from gangue_perception.model_info import INPUT_NAME, OUTPUT_NAMES, ModelInfo, shape_of

_CENTRE_SIZE_TO_CORNERS = [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]


def adapt(path: Path, model: onnx.ModelProto, properties: dict[str, str]) -> ModelInfo:
    """Changes `model` in place, and returns what its metadata says."""
    graph = model.graph
    if (task := properties.get("task", "detect")) != "detect" or len(graph.output) != 1:
        kind = "several outputs" if task == "detect" else f"the task '{task}'"
        raise UserError(f"{path} has {kind}. Export a model that was trained to detect boxes.")
    if "RTDETR" in properties.get("head", "") + properties.get("description", "").upper():
        raise UserError(f"{path} is an RT-DETR model. Export a YOLO model.")
    try:
        names = ast.literal_eval(properties["names"])
        class_names = tuple(str(names[index]) for index in range(len(names)))
        batch, channels, height, width = shape_of(graph.input[0])
        step = None
        if not (height and width):
            height, width = ast.literal_eval(properties.get("imgsz", "[640, 640]"))
            if "imgsz" in properties:  # the first YOLOv5 states no size, and always pads in full
                step = int(properties.get("stride", 32))
        arguments = ast.literal_eval(properties.get("args", "{}"))
        is_selected = properties.get("end2end") == "True" or bool(arguments.get("nms"))
        _, rows, columns = shape_of(graph.output[0])
        # A dynamic export from the first YOLOv5 states neither a task nor its output's shape.
        is_bare = "task" not in properties and not rows and not columns
        has_objectness = not is_selected and (is_bare or columns == 5 + len(names))
        info = ModelInfo(
            name=path.stem,
            architecture="ultralytics",
            class_names=class_names,
            input_width=width,
            input_height=height,
            input_step=step,
            preprocessing="letterbox-bilinear",
            # The defaults of the programs that made these files.
            score_threshold=0.25,
            nms_iou=1 if is_selected else 0.45 if has_objectness else 0.7,
            nms_across_classes=False,
            training_source=properties.get("description", "A YOLOv5 export"),
            simulation_only=False,
            precision="as exported",
        )
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError):
        raise UserError(
            f"{path} is not laid out as Ultralytics exports. Export it again."
        ) from None
    if batch > 1 or channels != 3:
        raise UserError(
            f"{path} takes {batch} images of {channels} channels. Export with batch=1, for RGB."
        )
    if not (is_selected or has_objectness or rows in (0, 4 + len(names))):
        raise UserError(
            f"{path} gives {rows}x{columns} values, which doesn't fit its {len(names)} classes. "
            "Export it again."
        )
    _wrap(graph, info, is_selected, has_objectness)
    return info


def _wrap(graph: onnx.GraphProto, info: ModelInfo, is_selected: bool, has_objectness: bool) -> None:
    """Uses only operators that are the same in every opset, since the file's is not ours."""
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *inputs: str | np.ndarray, name: str = "", **attributes: Any) -> str:
        name = name or f"gangue/{len(nodes)}"
        names = [value if isinstance(value, str) else f"gangue/{len(nodes)}.c" for value in inputs]
        for value, constant in zip(inputs, names, strict=True):
            if isinstance(value, np.ndarray):
                graph.initializer.append(onnx.numpy_helper.from_array(value, constant))
        nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    source, classes = graph.input[0], len(info.class_names)
    planes = add("Transpose", add("Cast", INPUT_NAME, to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    rgb = add("Div", add("Gather", planes, np.array([2, 1, 0]), axis=1), np.array(255, np.float32))
    add("Cast", rgb, name=source.name, to=source.type.tensor_type.elem_type)
    nodes += graph.node
    table = add("Cast", graph.output[0].name, to=TensorProto.FLOAT)
    if not (is_selected or has_objectness):
        table = add("Transpose", table, perm=[0, 2, 1])

    def columns(first: int, count: int, name: str = "") -> str:
        return add("Gather", table, np.arange(first, first + count), name=name, axis=2)

    boxes, scores = OUTPUT_NAMES
    if is_selected:  # rows of corners, score and class index
        columns(0, 4, boxes)
        is_class = add(
            "Equal", add("Cast", columns(5, 1), to=TensorProto.INT64), np.arange(classes)
        )
        add("Mul", add("Cast", is_class, to=TensorProto.FLOAT), columns(4, 1), name=scores)
    else:
        add("MatMul", columns(0, 4), np.array(_CENTRE_SIZE_TO_CORNERS, np.float32), name=boxes)
        if has_objectness:
            add("Mul", columns(4, 1), columns(5, classes), name=scores)
        else:
            columns(4, classes, scores)
    shape = [1, None, None, 3] if info.input_step else [1, info.input_height, info.input_width, 3]
    ends = {
        "input": [helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, shape)],
        "output": [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, count])
            for name, count in ((boxes, 4), (scores, classes))
        ],
    }
    replacement = onnx.GraphProto(node=nodes, **ends)  # type: ignore[arg-type]
    for field in ("node", "input", "output", "value_info"):
        graph.ClearField(field)  # type: ignore[arg-type]
    graph.MergeFrom(replacement)

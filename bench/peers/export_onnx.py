"""Exports ONNX files, with the boxes that Ultralytics finds with each: export_onnx.py FRAMES OUT.

Runs in the peers' own environment. The weights are random, but scaled so that they give boxes
which depend on the image.
"""

import json
import shutil
import sys
from pathlib import Path

import cv2
import torch
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

NAMES = {0: "Rock", 1: "煤", 2: "wood's [end]"}
EXPORTS = {
    "v5nu": ("yolov5n.yaml", {}),
    "v8n": ("yolov8n.yaml", {"imgsz": 640}),
    "v8n-nms": ("yolov8n.yaml", {"nms": True}),
    "v8n-fp16": ("yolov8n.yaml", {"quantize": 16}),
    "11n": ("yolo11n.yaml", {}),
    "11n-dynamic": ("yolo11n.yaml", {"dynamic": True, "imgsz": 320}),
    "11n-dynamic-nms": ("yolo11n.yaml", {"dynamic": True, "nms": True, "imgsz": 320}),
    "26n": ("yolo26n.yaml", {"simplify": False}),
    "26n-nms-free": ("yolo26n.yaml", {"nms": False}),
    "26n-nms-free-dynamic": ("yolo26n.yaml", {"nms": False, "dynamic": True, "imgsz": 320}),
}


def enliven(network: torch.nn.Module, frames: list[Path]) -> None:
    """Fits the normalisation to the frames, and lets one cell in a hundred pass the threshold."""

    def shift_scores(layer: torch.nn.Conv2d, _: object, logits: torch.Tensor) -> None:
        layer.bias -= logits.transpose(0, 1).flatten(1).quantile(0.99, dim=1) + 1.1

    hooks = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.weight.data[:] = 0.3  # at 1, a deep random network amplifies rounding errors
        elif isinstance(layer, torch.nn.Conv2d) and layer.out_channels == len(NAMES):
            layer.weight.data *= 5
            hooks.append(layer.register_forward_hook(shift_scores))
    images = [cv2.imread(str(frame)) for frame in frames]
    with torch.no_grad():
        batch = cv2.dnn.blobFromImages(images, 1 / 255, (320, 192), swapRB=True)
        network.train()(torch.from_numpy(batch))
    for hook in hooks:
        hook.remove()


def main(folder: Path, out: Path) -> None:
    frames = sorted(folder.glob("*.png"))
    for name, (architecture, options) in EXPORTS.items():
        target, size = out / f"{name}.onnx", options.get("imgsz", (192, 320))
        if not target.exists():
            torch.manual_seed(0)
            peer = YOLO(architecture)
            network = DetectionModel(architecture, nc=len(NAMES), verbose=False)
            network.args, network.task, network.names = peer.model.args, "detect", NAMES
            enliven(network, frames)
            peer.model = network.eval()
            shutil.move(peer.export(format="onnx", **options | {"imgsz": size}), target)
        peer = YOLO(target, task="detect")
        found = {}
        for frame in frames:
            (result,) = peer.predict(frame, imgsz=size, verbose=False)
            rows = result.boxes.data.tolist()
            found[frame.name] = [(result.names[int(row[5])], row[4], row[:4]) for row in rows]
        target.with_suffix(".json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))

"""Exports the peers to OpenVINO INT8 at 384x640: export.py FRAMES OUT.

Runs in the peers' own environment. The networks have two classes and untrained weights, so they
find no boxes and spend nothing on NMS, which favours them.
"""

import os
import shutil
import sys
from pathlib import Path

from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

PEERS = {
    "YOLOv8n": ("yolov8n.yaml", {}),
    "YOLO11n": ("yolo11n.yaml", {}),
    "YOLO26n": ("yolo26n.yaml", {}),
    "YOLO26n-nms-free": ("yolo26n.yaml", {"nms": False}),
}


def main(frames: Path, out: Path) -> None:
    data = frames / "data.yaml"
    data.write_text(f"path: {frames}\ntrain: .\nval: .\nnames: [coal, gangue]\n")
    os.chdir(frames)
    for name, (architecture, options) in PEERS.items():
        target = out / f"{name}_openvino_model"
        if target.exists():
            continue
        peer = YOLO(architecture)
        network = DetectionModel(architecture, nc=2, verbose=False)
        network.args, network.task = peer.model.args, "detect"
        peer.model = network
        exported = peer.export(
            format="openvino", quantize=8, imgsz=(384, 640), data=str(data), **options
        )
        shutil.move(exported, target)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))

"""Trains a peer from scratch: train.py ARCHITECTURE DATA_YAML SIZE SECONDS.

Prints its images a second. Whole frames without mosaic or square padding are its fastest settings.
"""

import sys
import time

replies, sys.stdout = sys.stdout, sys.stderr

import os  # noqa: E402

import torch  # noqa: E402
from ultralytics import YOLO  # noqa: E402

BATCH, WARM_UP = 16, 2
architecture, data, size, seconds = sys.argv[1:]
ends: list[float] = []


def on_batch_end(trainer: object) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))  # it would leave a core idle
    ends.append(time.perf_counter())
    timed = ends[WARM_UP - 1 :]
    if len(timed) > 2 and timed[-1] - timed[0] > float(seconds):
        print(BATCH * (len(timed) - 1) / (timed[-1] - timed[0]), file=replies, flush=True)
        os._exit(0)


peer = YOLO(architecture)
peer.add_callback("on_train_batch_end", on_batch_end)
fastest = {"rect": True, "mosaic": 0, "cache": "ram", "amp": False, "plots": False, "val": False}
peer.train(data=data, imgsz=int(size), batch=BATCH, device="cpu", pretrained=False, **fastest)

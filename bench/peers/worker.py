"""Times the peers' `predict` on request, in their own environment.

Each line in is JSON: [model folder, torch threads, image files]. Each line out is the
milliseconds for each image.
"""

import json
import os
import sys
import time
from functools import cache

replies, sys.stdout = sys.stdout, sys.stderr

import cv2  # noqa: E402
import torch  # noqa: E402
from ultralytics import YOLO  # noqa: E402

clock = getattr(time, os.environ.get("BENCH_CLOCK", "perf_counter"))
load = cache(lambda folder: YOLO(folder, task="detect"))
read = cache(cv2.imread)

for line in sys.stdin:
    folder, threads, files = json.loads(line)
    peer, frames, times = load(folder), [read(file) for file in files], []
    for frame in frames:
        torch.set_num_threads(threads)
        start = clock()
        peer.predict(frame, imgsz=(384, 640), verbose=False)
        times.append(1000 * (clock() - start))
    print(json.dumps(times), file=replies, flush=True)

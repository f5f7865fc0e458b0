"""CPU time that the simulator takes for one 720p frame, with about 20 lumps moving through view."""

import itertools
import time

import cv2
import numpy as np

from gangue_sim.camera import Camera
from gangue_sim.lumps import LumpSettings, feed
from gangue_sim.rendering import Look, Renderer

LUMPS_PER_METRE = 8.5
METRES_PER_FRAME = 0.6 / 30


def main() -> None:
    cv2.setNumThreads(1)
    camera = Camera()
    times, counts = [], []
    for seed in range(8):
        lumps = list(itertools.islice(feed(LumpSettings(), LUMPS_PER_METRE, seed, start_x=1.5), 70))
        renderer = Renderer(camera, Look.from_seed(seed))
        counts.append(len(renderer.boxes(lumps, 0.0)))
        for frame in range(100):
            start = time.process_time()
            renderer.render(lumps, frame * METRES_PER_FRAME)
            times.append(1000 * (time.process_time() - start))
    print(
        f"{np.mean(counts):.0f} lumps in view: mean {np.mean(times):.1f} ms, "
        f"p99 {np.percentile(times, 99):.1f} ms, longest {max(times):.1f} ms"
    )


if __name__ == "__main__":
    main()

"""Times `Detector.detect` beside the peers' `predict`, and over the range of users' inputs.

    python -m venv ../peers && ../peers/bin/pip install -r bench/peers/requirements.txt
    python bench/detect.py --peers ../peers

All contenders take turns on the same cores and simulated frames, so a drifting machine affects
them alike. These are wall times, so use a quiet machine. On a busy one, use one core's CPU time:

    BENCH_CLOCK=process_time taskset -c 0 python bench/detect.py --peers ../peers
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from peers import environment

from gangue_perception import Detector
from gangue_perception.decoding import decode_compressed, decode_raw
from gangue_perception.model_file import shipped_models
from gangue_sim.camera import Camera, CameraSettings
from gangue_sim.lumps import LumpSettings, feed, random_lump
from gangue_sim.rendering import Look, Renderer

clock = getattr(time, os.environ.get("BENCH_CLOCK", "perf_counter"))
FRAMES = 12
PASSES = 3  # over the frames, in a turn against the peers
WARM_UP = 3  # the first calls of each turn refill the caches, and are not counted
# A child's peak memory starts from its parent's, so a small parent does the measuring.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{wall:9.2f}{used.ru_utime + used.ru_stime:9.2f}{used.ru_maxrss / 1024:9.0f}")
sys.exit(status)
"""
Turn = Callable[[], list[float]]


def belt_frames() -> list[np.ndarray]:
    renderer = Renderer(Camera(CameraSettings()), Look.from_seed(1))
    lumps = list(itertools.islice(feed(LumpSettings(), 8, seed=1), 60))
    return [renderer.render(lumps, 1.5 + 0.2 * index) for index in range(FRAMES)]


def frame_of(count: int) -> np.ndarray:
    """Small lumps on a grid, so that 300 lie apart."""
    settings = LumpSettings(median_length=0.06, length_sigma=0)
    places = itertools.product(np.linspace(-0.8, 1.0, 25), np.linspace(-0.44, 0.44, 12))
    rng = np.random.default_rng(1)
    lumps = [
        replace(random_lump(settings, rng, index), x=x, y=y)
        for index, (x, y) in enumerate(rng.permutation(list(places))[:count])
    ]
    return Renderer(Camera(CameraSettings()), Look.from_seed(1)).render(lumps, 0.0)


def turn_of(work: Callable[[Any], object], inputs: list[Any]) -> Turn:
    def turn() -> list[float]:
        times = []
        for item in inputs:
            start = clock()
            work(item)
            times.append(1000 * (clock() - start))
        return times

    return turn


def interleave(turns: dict[str, Turn], rounds: int) -> dict[str, list[float]]:
    """The median and the 99th percentile of each contender, in milliseconds."""
    times: dict[str, list[float]] = {name: [] for name in turns}
    for _ in range(rounds):
        for name, turn in turns.items():
            time.sleep(0.25)  # the last contender's threads spin for a while before they sleep
            times[name] += turn()[WARM_UP:]
    return {name: np.percentile(values, (50, 99)).tolist() for name, values in times.items()}


def save_frames(frames: list[np.ndarray], folder: Path, suffix: str) -> list[str]:
    folder.mkdir(parents=True)
    files = [str(folder / f"{index}{suffix}") for index in range(len(frames))]
    for file, frame in zip(files, frames, strict=True):
        cv2.imwrite(file, frame)
    return files


@contextmanager
def peer_turns(home: Path, frames: list[np.ndarray], scratch: Path) -> Iterator[dict[str, Turn]]:
    """Each peer with one torch thread and with all. They run without a network."""
    files = save_frames(frames, scratch / "peers", ".png") * PASSES
    exported = home / "exported"
    exported.mkdir(exist_ok=True)
    environment.run(home, scratch, "export.py", scratch / "peers", exported)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with environment.start(home, scratch, "worker.py", **pipes) as peer:

        def ask(folder: Path, threads: int) -> list[float]:
            print(json.dumps([str(folder), threads, files]), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        yield {
            f"{folder.name.split('_')[0]}, torch threads {threads}": partial(ask, folder, threads)
            for folder in sorted(exported.iterdir())
            for threads in sorted({1, len(os.sched_getaffinity(0))})
        }


def width_turns(detector: Detector, frames: list[np.ndarray]) -> dict[str, Turn]:
    detect = detector.detect
    turns = {
        "720p": turn_of(detect, frames),
        "720p, the network alone": turn_of(lambda _: detector._runtime.run(), frames),
    }
    for name, size in {"480p": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}.items():
        turns[name] = turn_of(detect, [cv2.resize(frame, size) for frame in frames])
    jpegs = [cv2.imencode(".jpg", frame)[1] for frame in frames]
    turns["720p JPEG"] = turn_of(lambda data: detect(decode_compressed(data, "jpeg")), jpegs)
    rggb = np.tile([[2, 1], [1, 0]], (360, 640))[..., None]
    mosaics = [np.take_along_axis(frame, rggb, axis=2) for frame in frames]
    turns["720p Bayer"] = turn_of(
        lambda data: detect(decode_raw(data, 1280, 720, 1280, "bayer_rggb8")), mosaics
    )
    for count in (1, 300):
        frame = frame_of(count)
        turns[f"lumps: {count} ({len(detect(frame))} found)"] = turn_of(detect, [frame] * FRAMES)
    turns["720p on ort-cpu"] = turn_of(Detector(detector.path, "ort-cpu").detect, frames)
    nir = frames[0][..., 2].copy()
    for name, path in shipped_models().items():
        if path != detector.path:
            turns[f"720p, {name}"] = turn_of(partial(Detector(path).detect, nir=nir), frames)
    return turns


def time_commands(
    model: str, frames: list[np.ndarray], data: Path | None, renames: list[str], scratch: Path
) -> None:
    """Whole commands, start-up included."""
    files = save_frames(frames, scratch / "many", ".jpg")
    for index in range(len(files), 1000):
        os.link(files[index % len(files)], scratch / "many" / f"{index}.jpg")
    commands: dict[str, list[Any]] = {
        "--help": ["--help"],
        "detect, 1 file": ["detect", files[0], "--model", model],
        "detect, 1,000 files": ["detect", scratch / "many", "--model", model],
    }
    if data:
        large = tenfold(data, scratch / "tenfold")
        commands["dataset check, ten times the data"] = ["dataset", "check", large]
        scoring = ["eval", "--data", large, "--model", model]
        commands["eval, ten times the data"] = scoring + [f"--rename={pair}" for pair in renames]
    print(f"\n{'gangue':<40}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}")
    for name, arguments in commands.items():
        command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "gangue_cli", *arguments]
        run = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
        print(f"{name:<40}{run.stdout.rstrip()}  {run.stderr.strip() if run.returncode else ''}")


def tenfold(data: Path, out: Path) -> Path:
    """Ten linked copies of a YOLO set that is laid out as images/SPLIT and labels/SPLIT."""
    for folder in (*data.glob("images/*"), *data.glob("labels/*")):
        for copy in range(10):
            target = out / folder.relative_to(data) / str(copy)
            shutil.copytree(folder, target, copy_function=os.symlink)
    shutil.copy(data / "data.yaml", out)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--model", default="belt")
    parser.add_argument("--peers", type=Path, help="the peers' virtual environment")
    parser.add_argument("--data", type=Path, help="a YOLO set, to time tenfold")
    parser.add_argument("--rename", action="append", default=[], help="OLD=NEW, for `eval`")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--only", choices=("peers", "width", "commands"))
    options = parser.parse_args()
    detector, frames = Detector(options.model), belt_frames()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.peers and options.only in (None, "peers"):
            with peer_turns(options.peers.resolve(), frames, scratch) as peers:
                results = interleave(
                    {"gangue": turn_of(detector.detect, frames * PASSES)} | peers, options.rounds
                )
            print_times("A 720p frame to boxes", results)
            best = min(peers, key=lambda name: results[name][0])
            ratio = results[best][0] / results["gangue"][0]
            print(f"gangue is {ratio:.1f}x as fast as the fastest peer ({best}).")
        if options.only in (None, "width"):
            print_times(
                detector.info.name, interleave(width_turns(detector, frames), options.rounds)
            )
        if options.only in (None, "commands"):
            time_commands(
                str(detector.path.resolve()),
                frames,
                options.data and options.data.resolve(),
                options.rename,
                scratch,
            )


def print_times(title: str, results: dict[str, list[float]]) -> None:
    """Ratios are to the first row."""
    first = next(iter(results.values()))[0]
    print(f"\n{title:<40}{'p50 ms':>9}{'p99 ms':>9}{'ratio':>9}")
    for name, (median, slow) in results.items():
        print(f"{name:<40}{median:9.2f}{slow:9.2f}{median / first:9.2f}")


if __name__ == "__main__":
    main()

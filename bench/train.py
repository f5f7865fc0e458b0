"""Images a second in training, loading and augmentation included, beside the peers.

    python bench/train.py --peers ../peers

All train on whole simulated frames of one size, in batches of 16, from memory. The crops that
`gangue train` normally takes are several times cheaper, but would not be the same images.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from peers import environment

from gangue_base.files import read_yaml, write_yaml
from gangue_perception.datasets import load_dataset
from gangue_perception.training.compute import computing_on
from gangue_perception.training.schedule import RunState
from gangue_perception.training.settings import training_settings
from gangue_perception.training.starting_point import SCRATCH, starting_point
from gangue_perception.training.trainer import train
from gangue_sim.dataset import write_dataset

PEERS = ("yolov8n.yaml", "yolo11n.yaml", "yolo26n.yaml")
FRAMES = 96


def our_rate(data: Path, size: int, seconds: float, out: Path) -> float:
    given = {"size": size, "crop": size, "minutes": seconds / 60, "validations": 1}
    dataset, settings, steps = load_dataset(data), training_settings("fast", given), []

    def note(state: RunState, progress: float) -> None:
        if state.samples >= FRAMES and progress < 1:  # the cache is full, and nothing is validated
            steps.append((time.perf_counter(), state.samples))

    with computing_on("cpu") as compute:
        start = starting_point(dataset, settings, "belt", SCRATCH)
        train(start, dataset, settings, out, compute, observer=note)
    return (steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peers", type=Path, required=True, help="their virtual environment")
    parser.add_argument("--size", type=int, default=640)
    parser.add_argument("--seconds", type=float, default=10, help="for each turn")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        data = scratch / "frames" / "data.yaml"
        write_dataset(data.parent, {"train": FRAMES, "val": 4}, seed=1, size=(640, 360))
        write_yaml(data, read_yaml(data) | {"path": str(data.parent)})
        for peer in PEERS:
            ours = our_rate(data.parent, options.size, options.seconds, scratch / f"run-{peer}")
            arguments = peer, data, options.size, options.seconds
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            run = environment.start(options.peers, scratch, "train.py", *arguments, **pipes)
            theirs = float(run.communicate()[0].split()[-1])
            print(
                f"gangue {ours:.1f}, {peer} {theirs:.1f} images/s: {ours / theirs:.1f}x", flush=True
            )


if __name__ == "__main__":
    main()

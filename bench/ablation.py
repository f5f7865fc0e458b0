"""Both papers' ablation tables, and the same ideas in `belt`, as Markdown.

Without --data it gives sizes and latencies only. With it, every row is trained from scratch on
the same budget. Repeat the command to resume.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gangue_base.errors import UserError
from gangue_base.files import read_yaml
from gangue_perception.datasets import Dataset, load_dataset
from gangue_perception.detector import Detector
from gangue_perception.model_file import write_model
from gangue_perception.networks.architecture import parse_architecture
from gangue_perception.networks.network import Network
from gangue_perception.training.checkpoints import Checkpoint, Record, load_checkpoint
from gangue_perception.training.compute import computing_on
from gangue_perception.training.export import describe, onnx_graph
from gangue_perception.training.pruning import PruningSettings
from gangue_perception.training.pruning_run import cut_network
from gangue_perception.training.quantisation import quantised
from gangue_perception.training.schedule import Validation
from gangue_perception.training.settings import training_settings
from gangue_perception.training.starting_point import SCRATCH, starting_point
from gangue_perception.training.trainer import train

PRUNED = "-pruned"
INPUT_SIZE = (640, 384)
# Each row with what its paper prints: millions of parameters, GFLOPs and mAP in percent.
TABLES: dict[str, dict[str, tuple[float | None, ...]]] = {
    "yolov5s": {
        "yolov5s": (7.02, 16.0, 83.7),
        "yolov5s+convnext": (None, 16.7, 84.6),
        "yolov5s+bifpn": (None, 16.5, 83.8),
        "yolov5s+esiou": (None, 16.1, 84.2),
        "yolov5s+convnext+bifpn": (None, 17.2, 84.8),
        "yolov5s-gangue": (None, 17.3, 85.6),
        "yolov5s-gangue-pruned": (4.24, 9.7, 85.5),
    },
    "yolov7-tiny": {
        "yolov7-tiny": (6.03, 13.28, 92.0),
        "yolov7-tiny+coordinate-attention": (6.04, 13.32, 92.4),
        "yolov7-tiny+cot": (6.61, 13.74, 92.9),
        "yolov7-tiny+bi-elan": (6.03, 13.28, 92.6),
        "yolov7-tiny+focal-eiou": (6.03, 13.28, 92.7),
        "yolov7-tiny+coordinate-attention+bi-elan+focal-eiou": (6.04, 13.32, 92.9),
        "yolov7-tiny+cot+bi-elan+focal-eiou": (6.61, 13.74, 93.1),
        "yolov7-tiny-gangue": (6.62, 13.78, 93.2),
    },
    "belt": dict.fromkeys(
        ["belt"]
        + [f"belt+{idea}" for idea in ("bifpn", "esiou", "focal-eiou", "coordinate-attention")]
        + ["belt+convnext", "belt+cot", "belt-pruned"],
        (None, None, None),
    ),
}
HEADINGS = [
    "Row",
    "M parameters",
    "GFLOPs",
    "INT8 ms",
    "mAP50",
    "mAP50-95",
    "Paper: M",
    "Paper: GFLOPs",
    "Paper: mAP, %",
]


def untrained(row: str) -> Checkpoint | None:
    """A pruned network's shape depends on its data, so only a shipped one can be shown."""
    if row.endswith(PRUNED):
        return load_checkpoint(row) if row == "yolov5s-gangue-pruned" else None
    architecture = parse_architecture(row)
    record = Record(
        architecture=row,
        class_names=("coal", "gangue"),
        channels=architecture.usual_channels,
        input_size=INPUT_SIZE,
        training_source="nothing",
        simulation_only=True,
    )
    return Checkpoint(Network(architecture, record.channels, 2), record)


def trained(
    row: str, dataset: Dataset, options: argparse.Namespace
) -> tuple[Checkpoint, Validation]:
    """A pruned row is its parent's network, cut, and fine-tuned on the same budget again."""
    given = {key: getattr(options, key) for key in ("epochs", "minutes", "seed", "validations")}
    from_file = read_yaml(options.settings) if options.settings else {}
    settings, folder = training_settings(options.preset, from_file, given), options.out / row
    if row.endswith(PRUNED):
        start = trained(row.removesuffix(PRUNED), dataset, options)[0]
    else:
        start = starting_point(dataset, settings, row, SCRATCH)
    with computing_on() as compute:
        if row.endswith(PRUNED):
            pruning = PruningSettings(keep_flops=0.56, keep_parameters=0.53, probe_samples=16)
            start = cut_network(start, dataset, pruning, settings, folder, compute)[0]
        state = train(start, dataset, settings, folder, compute)
    return load_checkpoint(folder), state.best


def latency_ms(checkpoint: Checkpoint, threads: int) -> float:
    """The median time of `Detector.candidates` on a 720p frame, in INT8."""
    rng = np.random.default_rng(0)
    (width, height), channels = checkpoint.record.input_size, checkpoint.record.channels
    noise = rng.integers(0, 256, (2, height, width, channels), np.uint8)
    graph = quantised(onnx_graph(checkpoint.network, (width, height)), list(noise))
    with tempfile.TemporaryDirectory() as folder:
        write_model(path := Path(folder) / "row.onnx", graph, describe(checkpoint, "row", "int8"))
        detector = Detector(path, threads=threads)
    bgr = rng.integers(0, 256, (720, 1280, 3), np.uint8)
    nir, times = bgr[..., 0].copy(), []
    for _ in range(50):
        started = time.perf_counter()
        detector.candidates(bgr, nir)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rows", nargs="+", help="only these rows")
    parser.add_argument("--data", type=Path, help="train every row on this data set")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--settings", type=Path, help="as for gangue train")
    parser.add_argument("--epochs", type=int, help="for each row")
    parser.add_argument("--minutes", type=float, help="for each row")
    parser.add_argument("--validations", type=int, default=1, help="1 chooses no checkpoint")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/ablation"))
    parser.add_argument("--threads", type=int, default=2, help="for the latency")
    parser.add_argument("--no-latency", action="store_true")
    options = parser.parse_args()
    dataset = load_dataset(options.data) if options.data else None
    latencies: dict[object, str] = {}  # rows that differ only in their loss are one network
    for table in options.tables:
        print(f"\n| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
        for row, paper in TABLES[table].items():
            if options.rows and row not in options.rows:
                continue
            checkpoint, best = trained(row, dataset, options) if dataset else (untrained(row), None)
            if checkpoint is None:
                continue
            network = checkpoint.network
            shape = table, network.architecture.blocks, checkpoint.record.pruned
            if shape not in latencies and not options.no_latency:
                latencies[shape] = f"{latency_ms(checkpoint, options.threads):.1f}"
            cells = [
                f"`{row}`",
                f"{network.parameter_count() / 1e6:.2f}",
                f"{network.gflops():.2f}",
                latencies.get(shape, ""),
                *([f"{best.map50:.3f}", f"{best.map50_95:.3f}"] if best else ["", ""]),
                *(str(figure or "") for figure in paper),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")

"""The whole calibration on simulated cells, against their truth. Arguments: the seeds."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from gangue_bags.bag import Bag
from gangue_calibration.arm import fit_arm, parked_marks
from gangue_calibration.belt import fit_belt
from gangue_calibration.board import parse_size, pattern
from gangue_calibration.comparison import compare
from gangue_calibration.corners import target
from gangue_calibration.lens import fit_lens
from gangue_calibration.recording import Recording
from gangue_calibration.sources import read_bag, read_folder
from gangue_calibration.touches import read_touches
from gangue_sim.practice import ARM, PracticeCell
from gangue_sim.practice_files import write_practice

COLUMNS = ("focal %", "belt mm", "scale %", "delay ms", "pick mm")


def errors(seed: int, folder: Path) -> list[float]:
    cell = PracticeCell(pattern(), seed)
    write_practice(folder, cell)
    held, riding, parking = Recording(), Recording(), Recording()
    read_folder(folder / "lens", held, lambda: None)
    read_bag(Bag(folder / "belt"), riding, "", "", lambda: None)
    read_bag(Bag(folder / ARM), parking, "", "", lambda: None)

    size = parse_size(cell.board_mm)
    lens = fit_lens([each.corners for each in held.sightings], target()[1], held.size).lens
    fit = fit_belt(riding, size, lens)
    assert not fit.refusal, fit.refusal
    marks = parked_marks(parking, fit.calibration, size)
    base = fit_arm(marks, read_touches(folder / f"{ARM}-touches.txt"), "base").base
    apart = compare(fit.calibration.model_copy(update={"arms": {ARM: base}}), cell.truth, 1.0)
    focal = 100 * (lens.fx / cell.camera.focal - 1)
    return [
        focal,
        apart["belt_mm"],
        apart["scale_percent"],
        apart["delay_ms"],
        apart["arms_mm"][ARM],
    ]


def main() -> None:
    def show(name: object, values: list[float]) -> None:
        print(f"{name:>8}", *(f"{value:9.3f}" for value in values), flush=True)

    print(f"{'seed':>8}", *(f"{column:>9}" for column in COLUMNS))
    rows = []
    for seed in map(int, sys.argv[1:]) if sys.argv[1:] else range(100, 112):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(errors(seed, Path(folder)))
        show(seed, rows[-1])
    show("median", np.median(np.abs(rows), axis=0))
    show("worst", np.abs(rows).max(axis=0))


if __name__ == "__main__":
    main()

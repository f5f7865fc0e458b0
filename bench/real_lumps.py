"""How a model does on real lumps: in labelled photos, and cut out and laid on a dark frame."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from gangue_perception.datasets import load_dataset
from gangue_perception.detector import Detector
from gangue_perception.evaluation.scoring import match_boxes

CUT_OUT_LENGTH = 180  # px, in a 720p frame
GROUND = 30


def score_photos(detector: Detector, folder: Path) -> None:
    lumps = boxes = hits = 0
    for sample in load_dataset(folder).samples:
        found = detector.detect(sample.load())
        hits += (match_boxes(found.boxes, sample.labels.boxes, np.array([0.5])) >= 0).sum()
        lumps, boxes = lumps + len(sample.labels.boxes), boxes + len(found.boxes)
    print(f"{folder}: {hits} of {lumps} lumps found with {boxes} boxes, at IoU 0.5, any class")


def laid_on_frame(path: Path) -> np.ndarray:
    lump = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert lump is not None, f"cannot read {path}"
    scale = CUT_OUT_LENGTH / max(lump.shape[:2])
    lump = cv2.resize(lump, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    frame, cover = np.full((720, 1280, 3), GROUND, np.uint8), lump[..., 3:] / 255
    place = frame[270 : 270 + lump.shape[0], 550 : 550 + lump.shape[1]]
    place[:] = cover * lump[..., :3] + (1 - cover) * GROUND
    return frame


def score_cut_outs(detector: Detector, folder: Path) -> None:
    for name in detector.info.class_names:
        paths = sorted((folder / name).glob("*.png"))
        best = (next(iter(detector.detect(laid_on_frame(path))), None) for path in paths)
        right = sum(box is not None and box.class_name == name for box in best)
        print(f"{folder / name}: the best box has the right class for {right} of {len(paths)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="belt")
    parser.add_argument("--photos", type=Path, nargs="*", default=[], help="labelled data sets")
    parser.add_argument("--cut-outs", type=Path, help="a folder of transparent PNGs for each class")
    options = parser.parse_args()
    detector = Detector(options.model)
    for folder in options.photos:
        score_photos(detector, folder)
    if options.cut_outs:
        score_cut_outs(detector, options.cut_outs)


if __name__ == "__main__":
    main()

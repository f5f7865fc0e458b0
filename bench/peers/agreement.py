"""Holds our boxes from Ultralytics' ONNX exports against those of its own `predict`.

python -m venv ../peers && ../peers/bin/pip install -r bench/peers/requirements.txt
python bench/peers/agreement.py ../peers
"""

import json
import sys
import tempfile
from pathlib import Path

import cv2
import environment
import numpy as np

from gangue_perception import Detector

SIZES = ((1280, 720), (333, 501), (200, 150))
MAX_PIXELS, MAX_SCORE = 0.5, 0.005
PEER_LIMIT = 300  # boxes in an image


def blotches(size: tuple[int, int]) -> np.ndarray:
    """No two places are alike, so scores tie only where a cell sees nothing but padding."""
    coarse = np.random.default_rng(size).integers(0, 256, (24, 32, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def compare(model: Path, device: str, frames: Path) -> None:
    detector = Detector(model, device)
    ours = theirs = same = 0
    furthest = 0.0
    for frame, rows in json.loads(model.with_suffix(".json").read_text()).items():
        found = detector.detect(cv2.imread(str(frames / frame)))
        # Ultralytics keeps a box that lies wholly in the padding, as a line on the image's edge.
        expected = [row for row in rows if row[2][0] < row[2][2] and row[2][1] < row[2][3]]
        if len(rows) == PEER_LIMIT:
            found = found[: len(expected)]
        ours, theirs = ours + len(found), theirs + len(expected)
        for name, score, box in expected:
            alike = [row.box for row in found if row[0] == name and abs(row[1] - score) < MAX_SCORE]
            distance = min((np.abs(np.subtract(other, box)).max() for other in alike), default=99)
            if distance <= MAX_PIXELS:
                same, furthest = same + 1, max(furthest, distance)
    print(f"{model.stem:<24}{device:<9}{theirs:>7}{ours:>7}{same:>7}{furthest:>10.3f}")


def main(home: Path) -> None:
    exported = home.resolve() / "onnx"
    exported.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        frames = Path(folder)
        for size in SIZES:
            cv2.imwrite(str(frames / "{}x{}.png".format(*size)), blotches(size))
        environment.run(home, frames, "export_onnx.py", frames, exported)
        print(f"{'export':<24}{'device':<9} theirs   ours   same  worst px")
        for model in sorted(exported.glob("*.onnx")):
            for device in ("cpu", "ort-cpu"):
                compare(model, device, frames)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

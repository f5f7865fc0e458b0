"""A data set that a network learns in seconds: blue 'coal' and red 'gangue' rectangles."""

import cv2
import numpy as np

SIDE = 64
COLOURS = [(220, 60, 40), (40, 60, 220)]


def write_painted_frames(root, names=("coal", "gangue"), *, nir=False, simulated=True):
    rng = np.random.default_rng(0)
    for split, count in (("train", 32), ("val", 12)):
        for kind in ("images", "labels", "nir")[: 2 + nir]:
            (root / kind / split).mkdir(parents=True)
        for index in range(count):
            image, rows = rng.integers(10, 40, (SIDE, SIDE, 3), np.uint8), []
            for left in (0, SIDE // 2):
                class_id, width, height = rng.integers(2), *rng.integers(14, 28, 2)
                x, y = left + rng.integers(1, 31 - width), rng.integers(1, SIDE - height)
                image[y : y + height, x : x + width] = COLOURS[class_id]
                box = np.array([x + width / 2, y + height / 2, width, height]) / SIDE
                rows.append(" ".join(map(str, [class_id, *box])))
            cv2.imwrite(str(root / "images" / split / f"{index}.png"), image)
            (root / "labels" / split / f"{index}.txt").write_text("\n".join(rows))
            if nir:
                cv2.imwrite(str(root / "nir" / split / f"{index}.png"), image[..., 2])
    (root / "data.yaml").write_text(
        f"train: images/train\nval: images/val\nnames: {list(names)}\nsimulated: {simulated}\n"
    )
    return root

"""Labelme: a JSON file for each image, with shapes in pixels, and perhaps the image itself."""

import base64
import math
from pathlib import Path, PureWindowsPath
from typing import Any

from gangue_perception.datasets.source import Entry, Label, Source, read_json, stated_size

MODEL_LABELLED = "model-labelled"  # a flag, to be unticked once the boxes are corrected
_OUTLINES = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle")


def read(source: Source) -> list[Entry]:
    entries, orphans, unchecked = [], [], []
    for path in source.with_suffix(".json"):
        with source.reading(path):
            document = read_json(path)
            if not isinstance(document, dict) or "shapes" not in document:
                continue
            stated = PureWindowsPath(document.get("imagePath") or "")
            image = source.find_image(path, stated.parent / path.name, stated)
            if not image and not document.get("imageData"):
                orphans.append(path)
                continue
            shapes = enumerate(document["shapes"], start=1)
            labels = [_parse_shape(shape, f"shape {number}") for number, shape in shapes]
            size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
            entries.append(Entry(image or path, path, labels, size))
            if (document.get("flags") or {}).get(MODEL_LABELLED):
                unchecked.append(path)
    source.note(unchecked, f"Files still flagged {MODEL_LABELLED}, which hold a model's guesses")
    source.note(orphans, "Label files without an image")
    return source.with_background(entries)


def embedded_image(path: Path) -> bytes:
    return base64.b64decode(read_json(path)["imageData"])


def _parse_shape(shape: dict[str, Any], place: str) -> Label:
    kind, points = shape.get("shape_type") or "polygon", shape["points"]
    if kind not in (*_OUTLINES, "circle") or len(points) < 2:
        raise ValueError(f"{place} is a {kind} with no area. Draw a rectangle or a polygon")
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        points = [(x - radius, y - radius), (x + radius, y + radius)]
    xs, ys = zip(*points, strict=True)
    return Label.around(shape["label"], xs, ys, place)

"""Boxes and heat maps drawn on a frame."""

import cv2
import numpy as np

from gangue_perception.detections import Detections

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which the colour-blind can tell apart, as BGR.
_NAMED: dict[str, Colour] = {"coal": (233, 180, 86), "gangue": (0, 159, 230)}
_OTHERS: list[Colour] = [(66, 228, 240), (115, 158, 0), (167, 121, 204), (0, 94, 213)]
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_detections(bgr: np.ndarray, detections: Detections, labels: bool = True) -> np.ndarray:
    """A copy of the frame, with each box, and with `labels` its class and its score."""
    picture = bgr.copy()
    for (name, score, box), class_id in zip(detections, detections.class_ids, strict=True):
        colour = _NAMED.get(name.lower(), _OTHERS[class_id % len(_OTHERS)])
        draw_box(picture, box, colour, f"{printable(name, class_id)} {score:.2f}" if labels else "")
    return picture


def draw_heat_map(bgr: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The frame under a bell for each candidate box, as high as its score: red is 1, blue is 0."""
    height, width = bgr.shape[:2]
    cell = max(1, max(width, height) // 320)
    heat = np.zeros((-(-height // cell), -(-width // cell)), np.float32)
    best = scores.max(axis=1)
    for index in np.flatnonzero((best >= 0.02) & np.isfinite(boxes).all(axis=1)):
        x0, y0, x1, y1 = boxes[index] / cell
        (top, down), (left, across) = _bell(y0, y1, heat.shape[0]), _bell(x0, x1, heat.shape[1])
        patch = heat[top : top + len(down), left : left + len(across)]
        np.maximum(patch, best[index] * np.outer(down, across), out=patch)
    levels = cv2.resize(cv2.convertScaleAbs(heat, alpha=255), (width, height))
    return cv2.addWeighted(bgr, 0.55, cv2.applyColorMap(levels, cv2.COLORMAP_JET), 0.45, 0)


def _bell(start: float, end: float, length: int) -> tuple[int, np.ndarray]:
    """The first cell that it covers, and its heights from there."""
    centre, spread = (start + end) / 2, max((end - start) / 3, 0.5)
    first, last = max(0, int(centre - 3 * spread)), min(length, int(centre + 3 * spread) + 1)
    return first, np.exp(-0.5 * ((np.arange(first, last) + 0.5 - centre) / spread) ** 2)


def printable(name: str, class_id: int) -> str:
    """OpenCV 4 draws only ASCII, so any other name is drawn as its index."""
    return name if name.isascii() else f"class {class_id}"


def draw_box(picture: np.ndarray, box: tuple[float, ...], colour: Colour, text: str = "") -> None:
    scale = max(0.4, max(picture.shape[:2]) / 2600)
    x0, y0, x1, y1 = map(round, box)
    cv2.rectangle(picture, (x0, y0), (x1 - 1, y1 - 1), colour, max(1, round(4 * scale)))
    if text:
        weight = max(1, round(2 * scale))
        (width, height), descent = cv2.getTextSize(text, _FONT, scale, weight)
        left = max(0, min(x0, picture.shape[1] - width - 2))
        bottom = max(y0, height + descent + 2)
        top = bottom - height - descent - 2
        cv2.rectangle(picture, (left, top), (left + width + 2, bottom), colour, cv2.FILLED)
        origin = left + 1, bottom - descent
        cv2.putText(picture, text, origin, _FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)

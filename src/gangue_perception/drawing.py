"""Boxes drawn on a frame."""

import cv2
import numpy as np

from gangue_perception.detections import Detections

Colour = tuple[int, int, int]

# Okabe and Ito's colours, which the colour-blind can tell apart, as BGR.
_NAMED: dict[str, Colour] = {"coal": (233, 180, 86), "gangue": (0, 159, 230)}
_OTHERS: list[Colour] = [(66, 228, 240), (115, 158, 0), (167, 121, 204), (0, 94, 213)]
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_detections(bgr: np.ndarray, detections: Detections) -> np.ndarray:
    """A copy of the frame, with each box, its class and its score."""
    picture = bgr.copy()
    for (name, score, box), class_id in zip(detections, detections.class_ids, strict=True):
        colour = _NAMED.get(name.lower(), _OTHERS[class_id % len(_OTHERS)])
        draw_box(picture, box, colour, f"{printable(name, class_id)} {score:.2f}")
    return picture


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

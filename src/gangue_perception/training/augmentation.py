"""Random views of labelled frames. Sizes are (width, height)."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from gangue_perception.detections import box_area
from gangue_perception.preprocessing import PAD_VALUE
from gangue_perception.training.settings import AugmentationSettings

UNSCALED_SHARE = 0.3  # resampling softens texture, so some views keep the camera's own pixels
ON_A_BOX_SHARE = 0.7
GREY_SHARE = 0.15
MIN_VISIBLE_SHARE = 0.15
MIN_SIDE = 3  # px


class View(NamedTuple):
    image: np.ndarray
    boxes: np.ndarray
    classes: np.ndarray


def random_view(
    frame: View, size: tuple[int, int], settings: AugmentationSettings, rng: np.random.Generator
) -> View:
    linear = random_linear(settings, size[0] == size[1], rng)
    extent = np.array(size) / np.linalg.norm(linear[:2, :2], axis=0)
    linear[2, :2] = settings.perspective * rng.uniform(-1, 1, 2) / extent
    return warped(frame, linear, _random_focus(frame, extent, settings.shift, rng), size)


def warped(frame: View, linear: np.ndarray, focus: np.ndarray, size: tuple[int, int]) -> View:
    """The view whose middle is the frame's point `focus`."""
    matrix = _moved(size[0] // 2, size[1] // 2) @ linear @ _moved(*-focus.round())
    border = (PAD_VALUE,) * 4
    # OpenCV counts from pixels' centres, and boxes from their corners.
    centred = _moved(-0.5, -0.5) @ matrix @ _moved(0.5, 0.5)
    if linear[2, :2].any():
        image = cv2.warpPerspective(frame.image, centred, size, borderValue=border)
    else:
        image = cv2.warpAffine(frame.image, centred[:2], size, borderValue=border)
    corners = frame.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    corners = corners @ matrix[:, :2].T + matrix[:, 2]
    corners = corners[..., :2] / corners[..., 2:].clip(1e-3)
    whole = np.hstack([corners.min(1), corners.max(1)])
    boxes = whole.clip(0, size * 2)
    kept = box_area(boxes) >= MIN_VISIBLE_SHARE * box_area(whole)
    kept &= (boxes[:, 2:] - boxes[:, :2]).min(1) >= MIN_SIDE
    return View(image, boxes[kept].astype(np.float32), frame.classes[kept])


def mosaic(
    frames: Sequence[View],
    size: tuple[int, int],
    settings: AugmentationSettings,
    rng: np.random.Generator,
) -> View:
    """Views of four frames that meet at a random point."""
    width, height = size
    x, y = (int(side * rng.uniform(0.3, 0.7)) for side in size)
    tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
    image = np.empty((height, width, frames[0].image.shape[2]), np.uint8)
    boxes, classes = [], []
    for frame, (left, top, right, bottom) in zip(frames, tiles, strict=True):
        view = random_view(frame, (right - left, bottom - top), settings, rng)
        image[top:bottom, left:right] = view.image
        boxes.append(view.boxes + np.array([left, top] * 2, np.float32))
        classes.append(view.classes)
    return View(image, np.concatenate(boxes), np.concatenate(classes))


def _moved(x: float, y: float) -> np.ndarray:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _factor(largest: float, rng: np.random.Generator) -> float:
    return float(largest ** rng.uniform(-1, 1))


def random_linear(
    settings: AugmentationSettings, may_turn: bool, rng: np.random.Generator
) -> np.ndarray:
    """Scaling, rotation and flips about the origin."""
    scale, stretch = _factor(settings.scale, rng), _factor(settings.stretch, rng) ** 0.5
    sides = (1.0, 1.0) if rng.random() < UNSCALED_SHARE else (scale * stretch, scale / stretch)
    angle = math.radians(settings.rotation * rng.uniform(-1, 1))
    cos, sin = math.cos(angle), math.sin(angle)
    may_flip = np.array([settings.flips != "none", settings.flips == "all"])
    linear = np.eye(3)
    linear[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * sides
    linear[:2] *= np.where(may_flip & (rng.random(2) < 0.5), -1, 1)[:, None]
    return linear[[1, 0, 2]] if may_flip.all() and may_turn and rng.random() < 0.5 else linear


def _random_focus(
    frame: View, extent: np.ndarray, shift: float, rng: np.random.Generator
) -> np.ndarray:
    """The middle of a view of `extent` frame pixels, which mostly stays on the frame."""
    ends = np.array([extent / 2, np.array(frame.image.shape[1::-1]) - extent / 2])
    margin = shift * extent * rng.random(2)
    low, high = ends.min(0) - margin, ends.max(0) + margin
    if len(frame.boxes) and rng.random() < ON_A_BOX_SHARE:
        box = frame.boxes[rng.integers(len(frame.boxes))]
        return np.clip((box[:2] + box[2:]) / 2 + extent * rng.uniform(-0.4, 0.4, 2), low, high)
    return rng.uniform(low, high)


@cache
def _unit_noise(count: int) -> np.ndarray:
    return (np.random.default_rng(0).standard_normal(count) * 32).clip(-127, 127).astype(np.int8)


def relit(
    image: np.ndarray, settings: AugmentationSettings, rng: np.random.Generator
) -> np.ndarray:
    channels = image.shape[2]
    if settings.colour and rng.random() < 0.5:
        saturation = 0 if rng.random() < 2 * GREY_SHARE else _factor(1 + 2 * settings.colour, rng)
        mixing = np.eye(channels)
        mixing[:3, :3] = saturation * np.eye(3) + (1 - saturation) / 3
        image = cv2.transform(image, mixing)
    if rng.random() < settings.sharpness:
        amount = rng.uniform(-1, 1)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    mean = image[::8, ::8].mean() / 255
    levels = np.linspace(0, 1, 256)[:, None]
    levels = ((levels - mean) * _factor(settings.contrast, rng) + mean).clip(0, 1)
    levels = levels ** _factor(settings.contrast, rng) * _factor(settings.brightness, rng)
    levels = levels * (1 + 0.2 * settings.colour * rng.random() * rng.uniform(-1, 1, channels))
    image = cv2.LUT(image, (255 * levels.clip(0, 1)).round().astype(np.uint8)[None])
    if settings.noise and rng.random() < 0.3:
        bank = _unit_noise(2 << image.size.bit_length())
        noise = bank[rng.integers(len(bank) // 2) :][: image.size].reshape(image.shape)
        deviation = settings.noise * rng.random()
        image = cv2.addWeighted(image, 1, noise, deviation / 32, 0, dtype=cv2.CV_8U)
    return image

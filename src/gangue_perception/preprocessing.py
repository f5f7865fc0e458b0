"""Fitting a frame into a network's input, the same way for training and for every device."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

PAD_VALUE = 114
# From this reduction on, bilinear sampling skips whole pixels, and fine texture turns to noise.
_ALIASING_REDUCTION = 3


@dataclass(frozen=True)
class Letterbox:
    """Where a source image lies in the input: scaled to fit, and centred. Sizes are (w, h)."""

    source_size: tuple[int, int]
    scaled_size: tuple[int, int]
    offset: tuple[int, int]
    input_size: tuple[int, int]

    @classmethod
    def fit(
        cls, source_size: tuple[int, int], input_size: tuple[int, int], step: int | None = None
    ) -> "Letterbox":
        """With a `step`, the input shrinks by as many steps as it has only padding in."""
        scale = min(input_size[0] / source_size[0], input_size[1] / source_size[1])
        width, height = (max(1, round(side * scale)) for side in source_size)
        if step:
            spare = input_size[0] - width, input_size[1] - height
            input_size = width + spare[0] % step, height + spare[1] % step
        offset = (input_size[0] - width) // 2, (input_size[1] - height) // 2
        return cls(source_size, (width, height), offset, input_size)

    def window(self, canvas: np.ndarray) -> np.ndarray:
        """The view of `canvas` that the image covers."""
        (left, top), (width, height) = self.offset, self.scaled_size
        return canvas[top : top + height, left : left + width]

    def to_input(self, boxes: np.ndarray) -> np.ndarray:
        offset, reduction, _ = self._as_boxes
        return boxes / reduction + offset

    def to_source(self, boxes: np.ndarray) -> np.ndarray:
        """Clipped to the source image."""
        offset, reduction, limit = self._as_boxes
        return np.minimum(np.maximum((boxes - offset) * reduction, 0), limit)

    @cached_property
    def _as_boxes(self) -> tuple[np.ndarray, ...]:
        reduction = np.divide(self.source_size, self.scaled_size)
        return tuple(np.tile([self.offset, reduction, self.source_size], 2).astype(np.float32))


def same_view(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether images of these sizes can be one view at two resolutions."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= 0.01


def resize(
    image: np.ndarray, size: tuple[int, int], out: np.ndarray | None = None, antialias: bool = True
) -> np.ndarray:
    """Bilinear, written straight into `out` if that is given."""
    if antialias and image.shape[1] >= _ALIASING_REDUCTION * size[0]:
        # One of the two steps is an exact halving, which OpenCV does several times as fast.
        half = image.shape[1] // 2, max(1, image.shape[0] // 2)
        image = cv2.resize(image, min(half, (2 * size[0], 2 * size[1])))
    return cv2.resize(image, size, dst=out)


def letterbox(image: np.ndarray, input_size: tuple[int, int]) -> tuple[np.ndarray, Letterbox]:
    """A new (height, width, channels) input that holds `image`, and where it lies."""
    height, width, channels = image.shape
    placement = Letterbox.fit((width, height), input_size)
    canvas = np.full((input_size[1], input_size[0], channels), PAD_VALUE, np.uint8)
    resize(image, placement.scaled_size, placement.window(canvas))
    return canvas, placement

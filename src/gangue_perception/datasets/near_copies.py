"""Images that recur across splits, also resaved, resized, brightened or mirrored."""

from collections.abc import Iterator

import cv2
import numpy as np

THUMBNAIL_SIZE = (64, 48)
# In standard deviations of a thumbnail. One lump that is in only one of two frames exceeds it,
# however alike the fixed camera makes the rest.
MAX_LOCAL_DIFFERENCE = 0.6
_MIRRORS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
_BLOCK = 256


def thumbnail(image: np.ndarray) -> np.ndarray:
    # Two steps, since INTER_AREA is quick only for whole ratios.
    width, height = THUMBNAIL_SIZE
    green = cv2.resize(cv2.extractChannel(image, 1), (6 * width, 6 * height))
    return cv2.resize(green, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)


def find_near_copies(
    queries: list[np.ndarray], others: list[np.ndarray]
) -> Iterator[tuple[int, int]]:
    """For each thumbnail of `queries` that has a near-copy in `others`, the indices of both."""
    if not others:
        return
    known = np.array([_outline(other).ravel() for other in others])
    for start in range(0, len(queries), _BLOCK):
        block = queries[start : start + _BLOCK]
        outlines = np.array([_outline(query) for query in block])
        mirrored = [outlines[:, ::dy, ::dx].reshape(len(block), -1) for dy, dx in _MIRRORS]
        nearest = np.column_stack([(rows @ known.T).argmax(axis=1) for rows in mirrored])
        for index, query in enumerate(map(_standardised, block)):
            for (dy, dx), other in zip(_MIRRORS, nearest[index].tolist(), strict=True):
                difference = query[::dy, ::dx] - _standardised(others[other])
                if np.abs(difference).max() <= MAX_LOCAL_DIFFERENCE:
                    yield start + index, other
                    break


def _outline(small: np.ndarray) -> np.ndarray:
    """Smaller still, so that comparing all pairs is one quick matrix product."""
    return _standardised(
        cv2.resize(small.astype(np.float32), (16, 12), interpolation=cv2.INTER_AREA)
    )


def _standardised(small: np.ndarray) -> np.ndarray:
    mean, deviation = (value.item() for value in cv2.meanStdDev(small))
    return (small.astype(np.float32) - mean) / max(deviation, 1e-3)

"""Notices a camera that sends frames but shows nothing: dark, covered or frozen."""

import cv2
import numpy as np

DARK_LEVEL = 20  # of 255: so little light hides the glints that mark coal
FEATURELESS_LEVELS = 1.5  # the most by which a patch differs from its neighbours
PATIENCE = 0.5  # s


def is_dark(bgr: np.ndarray) -> bool:
    step = max(bgr.shape[1] // 80, 1)
    sample = bgr[::step, ::step]
    return bool(np.count_nonzero(sample > DARK_LEVEL) < 0.005 * sample.size)


class ViewWatch:
    """Show it the newest frame a few times a second."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}
        self._last: np.ndarray | None = None
        self._since: dict[str, float] = {}

    def look(self, bgr: np.ndarray, now: float) -> None:
        step = max(bgr.shape[1] // 640, 1)
        green = np.ascontiguousarray(bgr[::step, ::step, 1])
        found = {}
        if is_dark(bgr):
            found["dark"] = (
                "The picture is dark, so nothing is detected. Check the lamps, the lens cap and "
                "the exposure."
            )
        elif _is_featureless(green):
            found["covered"] = (
                "The picture shows no detail. Check whether the lens is covered, misted or dazzled."
            )
        elif self._last is not None and np.array_equal(green, self._last):
            found["frozen"] = "The camera is frozen on one picture. Restart it, or its driver."
        self._last = green
        self._since = {code: self._since.get(code, now) for code in found}
        self.problems = {c: text for c, text in found.items() if now - self._since[c] >= PATIENCE}


def _is_featureless(grey: np.ndarray) -> bool:
    """Patches average the sensor's noise away, and a blur leaves out slow changes of light."""
    patches = cv2.resize(grey.astype(np.float32), (40, 24), interpolation=cv2.INTER_AREA)
    detail = (patches - cv2.blur(patches, (3, 3)))[1:-1, 1:-1]
    return bool(np.abs(detail).max() < FEATURELESS_LEVELS)

"""Finds errors of a few percent in the belt's travel, which the tracker takes for height.

If the belt runs 1% further than measured, every lump seems taller by 1% of the camera's height.
So the scale is wrong if lumps seem to lie below the belt or to be taller than they are long, or
if their heights do not go to zero with their size. The encoder slips if they all seem to change
their shape at once.

An error here is true travel over measured, less 1.
"""

import math

import numpy as np

LATEST_LUMPS = 25
LEAST_LUMPS = 3
FIRST_LUMPS = 5
OUTLIER = 3.0  # spreads from the middle
FITTED_LUMPS = 300
PAST_LUMPS = 2000
SCALE_FAULT = 0.007  # beyond what any shape of lump explains
SCALE_WARNING = 0.015  # from the usual shape
SLIP_FAULT = 0.009  # from this belt's own past
SURE = 5.5  # standard errors
CLEARED = 0.6  # of a limit, so that the fault does not flicker
# The columns of a lump's row: the error if it has the usual shape, the spread of that for lumps
# of its size, and the least error if it has any shape from flat to as tall as it is long.
USUAL, SPREAD, LEAST = range(3)


class ScaleCheck:
    def __init__(self) -> None:
        self.error = 0.0  # if the lumps have the usual shape
        self._crossed = np.zeros((0, 3))
        self._past = self._past_weight = 0.0
        self._past_count = 0
        self._variety = 1.0  # the variance of this belt's shapes, over the usual one
        self._wrong = self._slipping = False

    @property
    def is_wrong(self) -> bool:
        return self._wrong or self._slipping

    @property
    def is_doubtful(self) -> bool:
        return len(self._crossed) >= LATEST_LUMPS and abs(self.error) > SCALE_WARNING

    def add(self, lumps: np.ndarray) -> None:
        """Takes lumps that have just crossed the view."""
        if not len(lumps):
            return
        self._crossed = crossed = np.concatenate([self._crossed, lumps])[-FITTED_LUMPS:]
        latest, slack = crossed[-LATEST_LUMPS:], CLEARED if self._wrong else 1.0
        if len(latest) < FIRST_LUMPS:
            return
        self.error, _ = _estimate(latest)
        self._wrong = (
            abs(_middle(latest[:, LEAST])) > SCALE_FAULT * slack
            or self._has_changed(latest, slack)
            or (abs(self.error) > SLIP_FAULT * slack and _ignores_size(crossed, slack))
        )
        if not self.is_wrong:
            new = _lying_flat(latest)[-len(lumps) :] if self._past_count else _lying_flat(latest)
            for error, spread, _ in latest[-len(new) :][new].tolist():
                self._remember(error, spread)

    def glance(self, in_view: np.ndarray) -> None:
        """Takes the lumps that are on their way across, which show a slip as it begins."""
        if len(in_view) >= LEAST_LUMPS:
            self._slipping = self._has_changed(in_view, CLEARED if self._slipping else 1.0)
            if self._slipping:
                self.error, _ = _estimate(in_view)

    def _has_changed(self, lumps: np.ndarray, slack: float) -> bool:
        if self._past_count < LEAST_LUMPS:
            return False
        error, variance = _estimate(lumps)
        variance += 1 / (self._past_weight * self._past_count)
        doubt = math.sqrt(variance * max(self._variety, 1.0))
        return abs(error - self._past) > max(SLIP_FAULT, SURE * doubt) * slack

    def _remember(self, error: float, spread: float) -> None:
        self._past_count = count = min(self._past_count + 1, PAST_LUMPS)
        self._past_weight += (spread**-2 - self._past_weight) / count
        self._past += (error - self._past) / (spread**2 * self._past_weight * count)
        surprise = min(((error - self._past) / spread) ** 2, 9 * self._variety)
        self._variety += (surprise - self._variety) / (count + LATEST_LUMPS)


def _middle(errors: np.ndarray) -> float:
    """The lower median, since a lump that lies on a hidden one seems too tall."""
    return float(np.sort(errors)[(len(errors) - 1) // 2])


def _lying_flat(lumps: np.ndarray) -> np.ndarray:
    """Which of them agree with most, unlike one that lies on another or has rolled."""
    errors = lumps[:, USUAL]
    return np.abs(errors - _middle(errors)) <= OUTLIER * lumps[:, SPREAD]


def _estimate(lumps: np.ndarray) -> tuple[float, float]:
    """The error, and its variance, which is endless if too few lumps agree."""
    errors, spreads, _ = lumps[_lying_flat(lumps)].T
    weights = spreads**-2
    variance = float(1 / weights.sum()) if len(errors) >= LEAST_LUMPS else math.inf
    return float(errors @ weights / weights.sum()), variance


def _ignores_size(lumps: np.ndarray, slack: float) -> bool:
    """An odd shape mimics an error that grows with a lump's size, and a true one does not."""
    errors, spreads, _ = lumps.T
    if len(errors) < LATEST_LUMPS // 2 or spreads.std() < 0.1 * spreads.mean():
        return False
    (_, at_zero), covariance = np.polyfit(spreads, errors, 1, w=1 / spreads, cov=True)
    return abs(at_zero) > max(SCALE_FAULT, 3 * math.sqrt(covariance[1, 1])) * slack

"""The encoder's scale and the camera's delay, from where the board was and when.

In each ride, place = start + scale * encoder(stamp + offset). At a steady speed a change of the
offset is the same as a change of the start, so only a change of speed shows the offset.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from gangue_base.errors import UserError
from gangue_calibration.encoder import Encoder

SEARCH, SEARCH_STEP = 0.5, 0.01  # s, to either side of the rough offset
MIN_SIGHTINGS = 12
MIN_SPEED_CHANGE = 0.1  # m/s within one ride
MAX_OFFSET_UNCERTAINTY = 0.002  # s
MAX_SCALE_UNCERTAINTY = 0.002
_LEAST_ERROR = 0.0001  # m: what is below this repeats from ride to ride, and does not average out


class Timing(NamedTuple):
    """Uncertainties are two standard deviations."""

    scale: float
    scale_uncertainty: float  # as a share
    offset: float  # the best fit, which means nothing unless `shows_offset`
    offset_uncertainty: float
    speed_change: float
    error: float  # m: the 95th percentile of the board's distance from where the encoder has it

    @property
    def shows_offset(self) -> bool:
        is_sure = self.offset_uncertainty <= MAX_OFFSET_UNCERTAINTY
        return is_sure and self.speed_change >= MIN_SPEED_CHANGE


def fit_timing(
    stamps: Sequence[np.ndarray], places: Sequence[np.ndarray], encoder: Encoder, rough: float
) -> Timing:
    """`stamps` and `places` have an array for each ride."""
    ride = np.repeat(np.arange(len(stamps)), [len(each) for each in stamps])
    times, place = np.concatenate(stamps) + rough, np.concatenate(places)
    covered = encoder.covers(times, SEARCH)
    if covered.sum() < MIN_SIGHTINGS:
        raise UserError(
            f"Only {covered.sum()} pictures of the riding board have encoder readings around "
            f"them, and {MIN_SIGHTINGS} are needed. Record both from before the first ride until "
            "after the last."
        )
    times, place = times[covered], place[covered]
    ride = np.unique(ride[covered], return_inverse=True)[1]

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(ride, values) / np.bincount(ride))[ride]

    def unexplained(values: np.ndarray, by: np.ndarray) -> tuple[np.ndarray, float]:
        values, by = centred(values), centred(by)
        slope = values @ by / (by @ by) if by.any() else 0.0
        return values - slope * by, float(slope)

    def cost(shift: float) -> float:
        return float(np.mean(unexplained(place, encoder.at(times + shift))[0] ** 2))

    near = min(np.arange(-SEARCH, SEARCH, SEARCH_STEP), key=cost)
    shift = minimize_scalar(cost, bounds=(near - SEARCH_STEP, near + SEARCH_STEP)).x
    errors, scale = unexplained(place, encoder.at(times + shift))
    speeds = scale * encoder.rate(times + shift)

    # Neighbouring errors are alike, so they count as fewer.
    power = errors @ errors + len(errors) * _LEAST_ERROR**2
    likeness = np.clip(1 - np.sum(np.diff(errors) ** 2) / (2 * power), 0, 1)
    independent = max(1, len(errors) * (1 - likeness) / (1 + likeness))

    def uncertainty(effect: np.ndarray, rival: np.ndarray) -> float:
        own = unexplained(effect, rival)[0]
        return float(2 * np.sqrt(power / independent / max(own @ own, 1e-12)))

    speed_change = max(float(np.ptp(speeds[ride == each])) for each in range(ride.max() + 1))
    return Timing(
        scale,
        uncertainty(place, speeds),
        float(rough + shift),
        uncertainty(speeds, place),
        speed_change,
        float(np.percentile(np.abs(errors), 95)),
    )


def travel_errors(
    stamps: Sequence[np.ndarray], encoder: Encoder, offset: float
) -> Callable[[Sequence[np.ndarray]], np.ndarray]:
    """From the rides' places, what no scale, starts and small change of `offset` explain."""
    times = np.concatenate(stamps) + offset
    starts = np.eye(len(stamps)).repeat([len(each) for each in stamps], axis=0)
    covered = encoder.covers(times, SEARCH)
    causes = np.column_stack([encoder.at(times), encoder.rate(times), starts])[covered]

    def errors(places: Sequence[np.ndarray]) -> np.ndarray:
        place = np.concatenate(places)[covered]
        return place - causes @ np.linalg.lstsq(causes, place, rcond=None)[0]

    return errors

"""The encoder's position at any time of a recording."""

from collections.abc import Sequence

import numpy as np

from gangue_base.errors import UserError
from gangue_calibration.recording import Reading, Sighting

SPEED_WINDOW = 0.2  # s
SUSTAINED = 3  # readings
JUMP = 3  # times the largest sustained step


class Encoder:
    """`jumps` are the steps, now bridged, at which the counter wrapped or was reset."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        positions, stamps, arrivals = np.array(readings).T
        self.stamps, first = np.unique(stamps, return_index=True)
        if len(self.stamps) < max(2, len(stamps) / 2):
            raise UserError(
                "The encoder's readings have no stamps of their own. Make its driver stamp each."
            )
        self._arrivals = np.maximum.accumulate(arrivals[first])
        steps, periods = np.diff(positions[first]), np.diff(self.stamps)
        if not (fastest := _largest_sustained(steps[steps != 0])) > 0:
            raise UserError(
                "The encoder does not count while the belt runs. Check its wheel and cable, and "
                "that --joint names it."
            )
        jumped = np.abs(steps) > JUMP * fastest * np.maximum(periods / np.median(periods), 1)
        self.jumps = steps[jumped]
        rates = np.interp(self.stamps[1:], self.stamps[1:][~jumped], (steps / periods)[~jumped])
        self._positions = np.append(0, np.where(jumped, rates * periods, steps).cumsum())

    def at(self, times: np.ndarray) -> np.ndarray:
        """Counted from the first reading."""
        return np.interp(times, self.stamps, self._positions)

    def rate(self, times: np.ndarray, window: float = SPEED_WINDOW) -> np.ndarray:
        return (self.at(times + window / 2) - self.at(times - window / 2)) / window

    def covers(self, times: np.ndarray, margin: float = 0.0) -> np.ndarray:
        return (self.stamps[0] <= times - margin) & (times + margin <= self.stamps[-1])

    def rough_offset(self, sightings: Sequence[Sighting]) -> float:
        """From the camera's clock to the encoder's, if both streams took equally long to arrive."""
        stamps = np.array([each.stamp for each in sightings])
        if len(np.unique(stamps)) < len(stamps) / 2 or not stamps.any():
            raise UserError(
                "The images have no stamps of their own. Make the camera's driver stamp each."
            )
        arrivals = np.array([each.arrival for each in sightings])
        nearest = np.searchsorted(self._arrivals, arrivals).clip(max=len(self.stamps) - 1)
        return float(np.median(self.stamps[nearest] + arrivals - self._arrivals[nearest] - stamps))


def _largest_sustained(steps: np.ndarray) -> float:
    """The largest step that the encoder makes several times running in one direction."""
    if len(steps) < SUSTAINED:
        return 0.0
    runs = np.lib.stride_tricks.sliding_window_view(steps, SUSTAINED)
    return float(max(runs.min(axis=1).max(), (-runs).min(axis=1).max()))

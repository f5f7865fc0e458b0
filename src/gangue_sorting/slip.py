"""Whether the belt in the picture moves as far as its measured travel says."""

import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from gangue_sorting.camera import Camera
from gangue_sorting.sightings import Sightings, likely_centre_height

CHECK_PERIOD = 0.25  # s, while nothing looks wrong
BASELINE = 0.4  # s between the frames that are compared
MAX_BOXES = 32  # the largest in a frame
TOLERANCE = 0.07  # of the travel: unknown heights explain this much
STRIKES = 3  # frames in a row, so that one bad stamp is not a fault
MOVING = 0.05  # m between the frames

SCALE_LUMPS = 25  # the latest, whose median is judged
LEAST_SCALE_LUMPS = 5
SCALE_FAULT = 0.007  # beyond any shape that a lump can have
SCALE_WARNING = 0.015  # from the usual shape
SLIP_FAULT = 0.01  # from this belt's own past
PAST_LUMPS = 2000


class Mismatch(NamedTuple):
    seen_speed: float
    measured_speed: float


class MotionCheck:
    """Finds gross errors within a few frames, without the tracker, which they would defeat.

    It pairs boxes of like size and lane in two frames, and takes the shift that most agree on.
    """

    def __init__(self, camera: Camera) -> None:
        self.mismatch: Mismatch | None = None
        self._camera = camera
        self._recent: deque[tuple[float, Sightings]] = deque()
        self._checked = -math.inf
        self._strikes = 0
        self._noise = 8 * camera.pixel_size

    def add(self, stamp: float, seen: Sightings, suspicious: bool) -> None:
        recent = self._recent
        reach = (self._camera.view[1] - self._camera.view[0]) / 3
        while recent and (
            stamp - recent[0][0] > 2 * BASELINE
            or (len(recent) > 1 and stamp - recent[1][0] >= BASELINE)
            or (len(recent) > 1 and abs(seen.travel - recent[0][1].travel) > reach)
        ):
            recent.popleft()
        if recent and (suspicious or self._strikes or stamp - self._checked >= CHECK_PERIOD):
            self._checked = stamp
            then, before = recent[0]
            self._compare(before, seen, stamp - then)
        recent.append((stamp, seen))

    def forget_frames(self) -> None:
        self._recent.clear()
        self._checked = -math.inf

    def _compare(self, before: Sightings, after: Sightings, elapsed: float) -> None:
        (old, old_halves), (new, new_halves) = self._largest(before), self._largest(after)
        moves = new[:, None] - old
        resized = np.abs(new_halves[:, None] - old_halves).max(axis=2)
        alike = resized < self._noise / 2 + 0.08 * new_halves.max(axis=1, keepdims=True)
        shifts = moves.real[alike & (np.abs(moves.imag) < self._noise)]
        if not len(shifts):
            return
        travel = after.travel - before.travel
        agreeing = np.count_nonzero(np.abs(shifts - travel) < self._noise + TOLERANCE * abs(travel))
        together = np.abs(shifts[:, None] - shifts) < self._noise
        support = together.sum(axis=1)
        best = support.argmax()
        enough = max(2, min(len(old), len(new)) / 3)
        if support[best] >= enough and support[best] > 2 * agreeing:
            self._strikes += 1
            if self._strikes >= STRIKES:
                shift = float(shifts[together[best]].mean())
                self.mismatch = Mismatch(shift / elapsed, travel / elapsed)
        elif agreeing >= support[best]:
            self._strikes = 0
            # A dead encoder agrees with a standing belt.
            if abs(travel) > MOVING and agreeing >= 2:
                self.mismatch = None

    def _largest(self, seen: Sightings) -> tuple[np.ndarray, np.ndarray]:
        heights = likely_centre_height(seen.halves, self._camera)
        largest = np.argsort(-heights)[:MAX_BOXES]
        return self._camera.lift(seen.centres[largest], heights[largest]), seen.halves[largest]


class ScaleCheck:
    """Finds errors of a few percent, which the tracker takes for height.

    If the belt runs 1% further than measured, every lump seems 1% of the camera's height taller.
    So the scale is wrong if lumps seem to lie below the belt or to be taller than they are long,
    and the encoder slips if they all seem to change their shape at once.
    """

    def __init__(self) -> None:
        self.error = 0.0  # true travel over measured, less 1, if the lumps have the usual shape
        self.is_wrong = False
        self._usual: deque[float] = deque(maxlen=SCALE_LUMPS)
        self._impossible: deque[float] = deque(maxlen=SCALE_LUMPS)
        self._past = 0.0
        self._past_count = 0

    @property
    def is_doubtful(self) -> bool:
        return len(self._usual) == SCALE_LUMPS and abs(self.error) > SCALE_WARNING

    def add(self, from_usual: float, beyond_possible: float) -> None:
        """Takes the scale errors that one lump's measured height would mean."""
        self._usual.append(from_usual)
        self._impossible.append(beyond_possible)
        if len(self._usual) < LEAST_SCALE_LUMPS:
            return
        self.error = statistics.median(self._usual)
        slack = 0.7 if self.is_wrong else 1.0  # so that the fault does not flicker
        impossible = abs(statistics.median(self._impossible)) > SCALE_FAULT * slack
        changed = abs(self.error - self._past) > SLIP_FAULT * slack
        self.is_wrong = impossible or (changed and self._past_count >= 2 * SCALE_LUMPS)
        if not self.is_wrong:
            self._past_count = min(self._past_count + 1, PAST_LUMPS)
            self._past += (self.error - self._past) / self._past_count

"""Whether the belt in the picture moves as far as its measured travel says."""

import math
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from gangue_sorting.boxes import Boxes
from gangue_sorting.camera import Camera
from gangue_sorting.sightings import Sightings, likely_centre_height

CHECK_PERIOD = 0.25  # s, while nothing looks wrong
BASELINE = 0.4  # s between the frames that are compared
MAX_BOXES = 32  # the largest in a frame
TOLERANCE = 0.07  # of the travel: unknown heights explain this much
STRIKES = 3  # frames in a row, so that one bad stamp is not a fault
MOVING = 0.05  # m between the frames
FROZEN_TIME = 0.3  # s of the very same boxes, over
FROZEN_TRAVEL = 0.02  # m
STILL = 0.002  # m
LAG_FRAMES = 30
LAG_STEP = 0.02  # s


class Mismatch(NamedTuple):
    seen_speed: float
    measured_speed: float


class FreezeCheck:
    """Finds a camera that sends one picture again and again, even a picture of a single lump."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._picture = b""
        self._first = (0.0, 0.0)  # its stamp and travel

    def is_stale(self, stamp: float, boxes: Boxes, travel: float) -> bool:
        """Whether these boxes are those of an earlier frame, since which the belt has moved."""
        picture = boxes.edges.tobytes() + boxes.scores.tobytes()
        if not picture or picture != self._picture:
            self._picture, self._first, self.is_frozen = picture, (stamp, travel), False
            return False
        moved = abs(travel - self._first[1])
        self.is_frozen |= moved > FROZEN_TRAVEL and abs(stamp - self._first[0]) > FROZEN_TIME
        return self.is_frozen or moved > STILL


class LagCheck:
    """Finds a small step of the camera's clock, after which every lump would be misplaced.

    A busy computer makes frames older too, but only a wrong stamp also displaces the lumps.
    """

    def __init__(self) -> None:
        self.step = 0.0  # how much older frames have seemed since lumps were displaced
        self._lags: deque[float] = deque(maxlen=LAG_FRAMES)
        self._usual = 0.0

    def add(self, lag: float, displaced: bool) -> None:
        """`lag` is how much older than an encoder reading the frame was when it arrived."""
        lags = self._lags
        lags.append(lag)
        if self.step:
            if abs(statistics.median(list(lags)[-5:]) - self._usual) < abs(self.step) / 2:
                self.step = 0.0
                lags.clear()
        elif displaced:
            self._usual = statistics.median(lags)
            steps = [each - self._usual for each in list(lags)[-2:]]
            if min(steps) > LAG_STEP or max(steps) < -LAG_STEP:
                self.step = steps[-1]
                lags.extend([lag] * 3)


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

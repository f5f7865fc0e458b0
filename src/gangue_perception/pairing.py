"""Pairs colour and near-infrared frames by stamp."""

from collections import deque
from typing import Generic, TypeVar

FrameT = TypeVar("FrameT")

_WAITING_FRAMES = 8


class FramePairer(Generic[FrameT]):
    """`unpaired` counts the frames that were given up on."""

    def __init__(self, tolerance: float) -> None:
        self.unpaired = 0
        self._tolerance = tolerance
        self._colour: deque[tuple[float, FrameT]] = deque()
        self._nir: deque[tuple[float, FrameT]] = deque()

    def add_colour(self, stamp: float, frame: FrameT) -> FrameT | None:
        """The frame's partner, if it has already come."""
        return self._add(stamp, frame, self._colour, self._nir)

    def add_nir(self, stamp: float, frame: FrameT) -> FrameT | None:
        """The frame's partner, if it has already come."""
        return self._add(stamp, frame, self._nir, self._colour)

    def _add(
        self,
        stamp: float,
        frame: FrameT,
        own: deque[tuple[float, FrameT]],
        other: deque[tuple[float, FrameT]],
    ) -> FrameT | None:
        gaps = [abs(stamp - waiting) for waiting, _ in other]
        if gaps and min(gaps) <= self._tolerance:
            older = gaps.index(min(gaps))
            # Each stream comes in order, so whatever waits from before this pair has no partner.
            self.unpaired += older + len(own)
            own.clear()
            return [other.popleft() for _ in range(older + 1)][-1][1]
        own.append((stamp, frame))
        if len(own) > _WAITING_FRAMES:
            own.popleft()
            self.unpaired += 1
        return None

"""What is kept of a stream: the board's corners in each frame, and the encoder's readings."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gangue_base.errors import UserError
from gangue_calibration.corners import Corners, Finder, find_charuco
from gangue_perception.decoding import ScaleWatch
from gangue_sorting.values import CameraInfo


class Sighting(NamedTuple):
    corners: Corners
    stamp: float  # NaN for a picture from a folder
    arrival: float  # on the recorder's clock


class Reading(NamedTuple):
    position: float
    stamp: float
    arrival: float


@dataclass
class Recording:
    find: Finder = find_charuco
    bit_depth: int = 16
    frames: int = 0
    size: tuple[int, int] = (0, 0)
    camera_info: CameraInfo | None = None
    picture: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.uint8))  # to draw on
    sightings: list[Sighting] = field(default_factory=list)
    readings: dict[str, list[Reading]] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    watch: ScaleWatch = field(default_factory=ScaleWatch)

    def add_picture(self, grey: np.ndarray, stamp: float = math.nan, arrival: float = 0) -> None:
        height, width = grey.shape
        if self.frames and self.size != (width, height):
            raise UserError(
                f"Picture {self.frames + 1} is {width}x{height}, and those before it are "
                "{}x{}. Use one camera in one mode.".format(*self.size)
            )
        self.frames, self.size = self.frames + 1, (width, height)
        if corners := self.find(grey):
            self.picture = grey
            self.sightings.append(Sighting(corners, stamp, arrival))

    def require_board(self) -> None:
        if self.sightings:
            return
        if not self.frames:
            causes = [cause for cause, _ in self.dropped.most_common(1)]
            raise UserError(" ".join(["There is no usable picture.", *causes]))
        cure = self.watch.problem or (
            "Check that it is sharp and free of glare, that a square spans 25 pixels or more, and "
            "that the camera does not mirror its picture."
        )
        raise UserError(f"The board is in none of the {self.frames} pictures. {cure}")

    def choose_joint(self, wanted: str) -> str | None:
        """The encoder's joint, or None if nothing was heard and nothing is wanted."""
        if not wanted and len(self.readings) < 2:
            return next(iter(self.readings), None)
        if (joint := wanted or "belt") not in self.readings:
            raise UserError(
                f"There are no encoder readings of the joint '{joint}'. The joints that have "
                f"readings: {', '.join(self.readings) or 'none'}. Check --joint and "
                "--encoder-topic."
            )
        return joint

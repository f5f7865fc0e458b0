"""How far the belt has run, at any recent time."""

import math
from bisect import bisect_left

from gangue_sorting.settings import EncoderSettings

HISTORY = 3.0  # s, beyond the camera's timeout
SPEED_WINDOW = 0.2  # s
JUMP_DISTANCE = 0.02  # m that a reading may be off, beyond a change of speed of
JUMP_SPEED = 2.0  # m/s
BRIDGE_TIME = 0.1  # s for which travel may be guessed from the speed
BRIDGE_ERROR = 0.03  # m
STAMP_JITTER = 0.05  # s at most. An encoder with steadier stamps is held to those:
UNSTEADY = 6  # times its usual surprise, over
STEADINESS_READINGS = 50
HALT_DISTANCE = 0.025  # m that were expected, and not counted
HALT_SPEED = 0.15  # m/s just before, where a belt that ramps down has far less
CREEP = 0.01  # m/s, below which the belt stands
SETTLING_TIME = 5.0  # s after which a lower speed is the usual one


class Travel:
    """Belt travel from an encoder, unbroken by a counter's wrap or reset.

    `jumps` counts the readings that made no sense, and `breaks` the times that the link with
    earlier travel was lost, so that surface coordinates from before mean nothing. `lurched` says
    that the newest reading is possible, but that a belt seldom stops or starts so hard.
    """

    def __init__(self, settings: EncoderSettings, frame_age: float) -> None:
        self._settings = settings
        self._history = HISTORY + frame_age
        self._stamps: list[float] = []
        self._travels: list[float] = []
        self._position = math.nan
        self._jumps_in_a_row = 0
        self._slower_since = (0.0, 0.0)  # when, and at what speed
        self.speed = 0.0
        self.usual_speed = 0.0  # what a slow or standing belt may return to
        self.jumps = 0
        self.breaks = 0
        self._whole_since = -math.inf  # the stamp of the last break
        self._usual_surprise = BRIDGE_ERROR
        self.lurched = False
        self._last_count = (0.0, 0.0)  # when the reading last changed, and the speed then

    @property
    def newest_stamp(self) -> float:
        return self._stamps[-1] if self._stamps else -math.inf

    def add(self, stamp: float, position: float) -> None:
        """Takes a reading that is newer than the last."""
        stamps, travels = self._stamps, self._travels
        travel = position * self._settings.scale
        if stamps:
            elapsed = stamp - stamps[-1]
            breaks = self.breaks
            travel = travels[-1] + self._advance(position, elapsed)
            if self.breaks > breaks:
                self._whole_since = stamp
            self.lurched = len(stamps) > 1 and self._lurches(stamp, travel - travels[-1], elapsed)
        elif abs(travel) > 1e9:  # too far for a float to hold millimetres in the tracker's sums
            travel = 0.0
        stamps.append(stamp)
        travels.append(travel)
        self._position = position
        if stamps[0] < stamp - 2 * self._history:
            old = bisect_left(stamps, stamp - self._history)
            del stamps[:old], travels[:old]
        window = min(SPEED_WINDOW, stamp - stamps[0])
        if window > 0:
            speed = (travel - self.at(stamp - window)) / window
            self.speed = speed if abs(speed) > CREEP else 0.0
            self._follow_usual_speed(stamp)
            if travel != travels[-2]:
                self._last_count = (stamp, abs(speed))

    def at(self, time: float) -> float:
        stamps, travels = self._stamps, self._travels
        if not stamps:
            return 0.0
        if time >= stamps[-1]:
            return travels[-1] + self.speed * min(time - stamps[-1], self._settings.timeout)
        after = bisect_left(stamps, time)
        if after == 0:
            return travels[0]
        share = (stamps[after] - time) / (stamps[after] - stamps[after - 1])
        return travels[after] - share * (travels[after] - travels[after - 1])

    def covers(self, time: float) -> bool:
        """Whether travel at `time` is measured, or a short guess."""
        stamps = self._stamps
        if len(stamps) < 2:
            return False
        return max(stamps[0], self._whole_since) <= time <= stamps[-1] + BRIDGE_TIME

    def encoder_position(self, travel: float) -> float:
        """What the encoder will read at `travel`, if it does not wrap first."""
        return self._position + (travel - self._travels[-1]) / self._settings.scale

    def restart(self) -> None:
        """Forgets all readings, whose stamps mean nothing once the clock has gone back."""
        self._stamps.clear()
        self._travels.clear()
        self._whole_since = -math.inf
        self.speed = 0.0

    def _advance(self, position: float, elapsed: float) -> float:
        settings, counted = self._settings, position - self._position
        if settings.wraps:
            counted = math.remainder(counted, settings.wrap_period)
        moved, expected = counted * settings.scale, self.speed * elapsed
        surprise = abs(moved - expected)
        reach = JUMP_DISTANCE + settings.max_speed * elapsed
        possible = abs(moved) <= reach
        if elapsed > settings.timeout:
            # A reset during the silence looks like any other travel.
            self.breaks += surprise > BRIDGE_ERROR
            return moved if possible else expected
        speed_known = len(self._stamps) > 1 and self._jumps_in_a_row < 2
        if possible and not (speed_known and surprise > JUMP_DISTANCE + JUMP_SPEED * elapsed):
            self._jumps_in_a_row = 0
            return moved
        self.jumps += 1
        self._jumps_in_a_row += 1
        # A reading that stood still may have been stuck, and be catching up.
        stood = len(self._travels) < 2 or self._travels[-1] == self._travels[-2]
        zeroed = abs(position * settings.scale) <= reach
        unsure = self._jumps_in_a_row > 1 or elapsed > 1.5 * BRIDGE_TIME or (stood and not zeroed)
        self.breaks += unsure
        return expected

    def _lurches(self, stamp: float, moved: float, elapsed: float) -> bool:
        if moved:
            surprise, usual = abs(moved - self.speed * elapsed), self._usual_surprise
            limit = min(UNSTEADY * usual, BRIDGE_ERROR + STAMP_JITTER * abs(self.speed))
            self._usual_surprise += (min(surprise, BRIDGE_ERROR) - usual) / STEADINESS_READINGS
            return surprise > max(limit, BRIDGE_ERROR)
        since, speed = self._last_count
        running = speed > min(HALT_SPEED, self.usual_speed / 2)
        return running and speed * abs(stamp - since) > HALT_DISTANCE

    def _follow_usual_speed(self, stamp: float) -> None:
        since, steady_speed = self._slower_since
        if self.speed <= 0 or abs(self.speed - steady_speed) > 0.1 * steady_speed:
            self._slower_since = (stamp, self.speed)
        elif stamp - since > SETTLING_TIME:
            self.usual_speed = self.speed
        self.usual_speed = max(self.usual_speed, self.speed)


class ConfiguredTravel(Travel):
    """Belt travel for a belt that has no encoder: the configured speed times the time."""

    def __init__(self, settings: EncoderSettings, frame_age: float) -> None:
        super().__init__(settings, frame_age)
        self.speed = self.usual_speed = settings.configured_speed
        self._origin: float | None = None

    def at(self, time: float) -> float:
        if self._origin is None:
            self._origin = time
        return self.speed * (time - self._origin)

    def covers(self, time: float) -> bool:
        return True

    def encoder_position(self, travel: float) -> float:
        return math.nan

    def restart(self) -> None:
        self._origin = None

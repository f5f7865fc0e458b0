"""The sorter's inputs, checked before they are believed: encoder, camera and detections."""

import math
from collections import deque
from collections.abc import Sequence

from gangue_sorting.boxes import Boxes, BoxReader
from gangue_sorting.calibration import Calibration
from gangue_sorting.camera import Camera
from gangue_sorting.camera_info import Contradiction, is_calibrated, streamed_intrinsics
from gangue_sorting.gate import Gate, Stream
from gangue_sorting.settings import SortingSettings
from gangue_sorting.sightings import sight
from gangue_sorting.slip import FreezeCheck, LagCheck, Mismatch, MotionCheck
from gangue_sorting.tracker import Tracker
from gangue_sorting.travel import ConfiguredTravel, Travel
from gangue_sorting.values import CameraInfo, Frame

FAULT_HOLD = 0.6  # s that a passing fault stands: long enough for the picture to check the encoder
STANDING = 0.05  # m/s
WARNING_HOLD = 10.0  # s
WAITING_FRAMES = 16  # for the encoder's next reading
# Frames from nearly the same viewpoint repeat each other's errors, so a fast camera's are thinned.
VIEWPOINTS = 45  # along the view
LONGEST_SKIP = 0.09  # s
WITNESS_FRAMES = 3  # after a lurch or jump of the encoder, in which the picture must agree with it


class Senses:
    """`lost_count` grows whenever the tracks can no longer be trusted, and have been dropped."""

    def __init__(
        self, settings: SortingSettings, calibration: Calibration | None, gate: Gate
    ) -> None:
        self._settings, self._calibration = settings, calibration
        self._faults, self._warnings = gate.faults, gate.warnings
        self._has_encoder = settings.encoder.source == "encoder"
        travel = Travel if self._has_encoder else ConfiguredTravel
        self.travel = travel(settings.encoder, settings.camera.timeout)
        self.reader = BoxReader(settings.classes)
        self.camera: Camera | None = None
        self.tracker: Tracker | None = None
        self.frames = self.tracked_frames = self.lost_count = 0
        self.tracking_since: float | None = None  # the travel of the first frame since a loss
        self._dropped_boxes = 0
        self._freeze, self._lag = FreezeCheck(), LagCheck()
        self._read_at, self._reading_age = math.inf, 0.0
        self._lurch, self._witnesses_due = -math.inf, 0
        self._first_after_lurch = 0  # the serial of the first track that cannot vouch for it
        self._tracked = (-math.inf, 0.0)  # the last frame's stamp and travel
        self._waiting: deque[tuple[float, float, Boxes]] = deque(maxlen=WAITING_FRAMES)
        self._frames = Stream(
            "Detections",
            settings.camera.timeout,
            settings.camera.timeout,
            "No detections are arriving. Check that the camera and the perception node run.",
            "If the camera's clock is steadily off, set camera.stamp_offset to {offset:.2f}, plus "
            "the detector's latency.",
        )
        self._readings = Stream(
            "Encoder readings",
            settings.encoder.timeout,
            settings.encoder.timeout / 2,  # carried forward for longer, travel is off in a ramp
            "No encoder readings are arriving. Check the encoder's driver and encoder_topic, or "
            "set encoder.source to configured_speed if the belt has none.",
            "Synchronise the clocks of the two computers.",
        )
        if calibration:
            self._lens = calibration.intrinsics
            self._use(Camera(calibration))

    def is_sure(self, now: float) -> bool:
        """Whether travel is good enough for new picks, to which arms will tie their own encoders.

        A reading that stops dead may be stuck, and the picture takes a moment to show it.
        """
        return not (self._witnesses_due or self._pauses(now))

    def on_joints(
        self, stamp: float, names: Sequence[str], positions: Sequence[float], now: float
    ) -> None:
        joint = self._settings.encoder.joint
        if joint not in names:
            listed = ", ".join(names[:8])[:200] or "none"
            self._readings.refuse(
                f"The encoder's topic has no joint '{joint}'. Set encoder.joint to one of its "
                f"joints: {listed}.",
                now,
            )
            return
        index = names.index(joint)
        self.on_encoder(stamp, positions[index] if index < len(positions) else math.nan, now)

    def on_encoder(self, stamp: float, position: float, now: float) -> None:
        if not self._has_encoder:
            return
        if not abs(position) < 1e30:
            self._readings.refuse("The encoder's joint has no position. Check its driver.", now)
        elif self._readings.accepts(stamp, now):
            travel = self.travel
            jumps, breaks = travel.jumps, travel.breaks
            travel.add(stamp, position)
            paused, self._read_at = self._pauses(now), now
            self._reading_age = now - stamp
            if travel.jumps > jumps:
                self._faults.set(
                    "encoder_jump",
                    "The encoder's reading jumped. If its counter wraps, set encoder.wraps and "
                    "encoder.wrap_period. If not, check encoder.scale and the encoder's cable.",
                    now + FAULT_HOLD,
                )
            if travel.lurched or paused or travel.jumps > jumps:
                if self.tracker and not self._witnesses_due:
                    self._first_after_lurch = self.tracker.next_serial
                self._lurch, self._witnesses_due = stamp, WITNESS_FRAMES
            if travel.lurched or paused:
                self._warnings.set(
                    "encoder_lurch",
                    "The encoder's readings paused, lurched or stopped dead, so new picks wait "
                    "until they are steady. Unless the belt did that, check the encoder and its "
                    "stamps. For a slow one, raise encoder.timeout.",
                    now + FAULT_HOLD,
                )
            if travel.breaks > breaks:
                self.lose_tracks()
            self._track_waiting(now)

    def on_camera_info(self, info: CameraInfo) -> None:
        if self._calibration is None:
            return
        self._warnings.set(
            "camera_uncalibrated",
            ""
            if is_calibrated(info)
            else "camera_info is uncalibrated (its K is zero), so it is not used, and a change of "
            "lens would go unnoticed. Give the camera's driver its calibration.",
        )
        try:
            lens = streamed_intrinsics(self._calibration.intrinsics, info)
        except Contradiction as contradiction:
            self._faults.set("camera_info", str(contradiction))
            self.lose_tracks()
            return
        self._faults.set("camera_info", "")
        if lens != self._lens:
            self._lens = lens
            self._use(Camera(self._calibration.model_copy(update={"intrinsics": lens})))

    def on_frame(self, frame: Frame, now: float) -> None:
        self.frames += 1
        offset, limit = self._settings.camera.stamp_offset, self._settings.tracking.max_detections
        if not self._frames.accepts(frame.stamp, now, offset):
            return
        if len(frame.detections) > limit:
            self._faults.set(
                "too_many_detections",
                f"A frame has {len(frame.detections)} detections, and tracking.max_detections is "
                f"{limit}. Raise the detector's score threshold.",
                now + FAULT_HOLD,
            )
            return
        boxes = self.reader.read(frame.detections)
        self._report_flaws(boxes, now)
        if self.camera and "camera_info" not in self._faults and self._fits(frame, boxes, now):
            stamp = frame.stamp + offset
            self._waiting.append((stamp, now - stamp - self._reading_age, boxes))
            self._track_waiting(now)

    def check(self, now: float) -> None:
        self._faults.set("camera", self._frames.trouble(now))
        if self._has_encoder and (trouble := self._readings.trouble(now)):
            # It outlasts its cause, so that arms hear the true travel again before any pick.
            self._faults.set("encoder", trouble, now + FAULT_HOLD)

    def lose_tracks(self) -> None:
        if self.tracker and self.tracking_since is not None:
            self.tracker.clear()
            self.tracking_since = None
            self.lost_count += 1

    def clock_stepped(self, backward: bool) -> None:
        self._waiting.clear()
        if backward:
            self._tracked, self._lurch = (-math.inf, 0.0), -math.inf
            for part in (self._frames, self._readings, self.travel):
                part.restart()
        if backward or not self._has_encoder:
            self.lose_tracks()
        if self.camera:
            self._motion.forget_frames()

    def _pauses(self, now: float) -> bool:
        return now - self._read_at > self._settings.encoder.timeout / 2

    def _use(self, camera: Camera) -> None:
        self.lose_tracks()
        self._waiting.clear()
        first = self.tracker.next_serial if self.tracker else 1
        self.camera, self._motion = camera, MotionCheck(camera)
        self.tracker = Tracker(camera, self._settings.tracking.min_sightings, first)
        self._faults.set("belt_motion", "")

    def _report_flaws(self, boxes: Boxes, now: float) -> None:
        if boxes.dropped:
            self._dropped_boxes += boxes.dropped
            self._warnings.set(
                "bad_detections",
                f"{self._dropped_boxes} detections have been dropped for a NaN, a negative size, "
                "or no hypothesis with a score. Check the node that publishes them.",
                now + WARNING_HOLD,
            )
        if boxes.unmapped:
            self._warnings.set(
                "unknown_class",
                f"Lumps of class '{boxes.unmapped}' are never picked. If they are gangue or coal, "
                "add the class to classes.gangue or classes.coal.",
                now + WARNING_HOLD,
            )

    def _fits(self, frame: Frame, boxes: Boxes, now: float) -> bool:
        width, height = self._lens.width, self._lens.height
        if frame.image_size and tuple(frame.image_size) != (width, height):
            found = "The images are {}x{}".format(*frame.image_size)
        elif (boxes.edges[:, :2] > (width, height)).any():
            found = "Boxes lie beyond the image"
        else:
            return True
        self._faults.set(
            "image_size",
            f"{found}, and the calibration is for {width}x{height}. Restore the camera's mode, or "
            "calibrate again.",
            now + self._settings.camera.timeout,
        )
        self.lose_tracks()
        return False

    def _track_waiting(self, now: float) -> None:
        waiting = self._waiting
        while waiting:
            stamp, lag, boxes = waiting[0]
            if self.travel.covers(stamp):
                self._track(stamp, lag, boxes, now)
            elif stamp > self.travel.newest_stamp:
                return
            waiting.popleft()

    def _track(self, stamp: float, lag: float, boxes: Boxes, now: float) -> None:
        assert self.camera and self.tracker
        travel = self.travel.at(stamp)
        view = self.camera.view[1] - self.camera.view[0]
        gap, moved = stamp - self._tracked[0], abs(travel - self._tracked[1])
        if self._is_stale(stamp, boxes, travel) or (
            gap < LONGEST_SKIP and moved < view / VIEWPOINTS
        ):
            return
        self._tracked = (stamp, travel)
        self.tracked_frames += 1
        if max(moved, gap * self.travel.usual_speed) > view / 2:
            self.lose_tracks()  # too few lumps are still in view to vouch for the encoder
        seen = sight(boxes, self.camera, travel)
        as_expected = False
        if self._motion.mismatch is None:
            if self.tracking_since is None:
                self.tracking_since = travel
            as_expected = self.tracker.update(seen, travel)
            if self._witnesses_due and stamp > self._lurch + LONGEST_SKIP:
                self._hear_witnesses(self.tracker)
        self._check_places(lag, self.tracker.is_displaced, now)
        if seen:
            self._motion.add(stamp, seen, suspicious=not as_expected)
            mismatch = self._motion.mismatch
            self._faults.set("belt_motion", self._explain(mismatch) if mismatch else "")
            if mismatch:
                self.lose_tracks()
        if len(self.tracker.tracks) > (limit := self._settings.tracking.max_lumps):
            self._faults.set(
                "too_many_lumps",
                f"More than tracking.max_lumps ({limit}) lumps are tracked. Raise the detector's "
                "score threshold, or that limit.",
                now + FAULT_HOLD,
            )
            self.lose_tracks()

    def _hear_witnesses(self, tracker: Tracker) -> None:
        """Only lumps placed before a lurch can show that it lost no travel."""
        shown, due = tracker.witnesses(self._first_after_lurch)
        if not due and (tracker.tracks["serial"] < self._first_after_lurch).any():
            self.lose_tracks()
        if 2 * shown >= due and not self.travel.lurched:
            self._witnesses_due -= 1

    def _check_places(self, lag: float, displaced: bool, now: float) -> None:
        stepped = self._lag.step
        self._lag.add(lag, displaced)
        if displaced:
            self._faults.set(
                "lumps_displaced",
                "The lumps in the picture are not where the belt's travel puts them. Check the "
                "encoder for slip, the camera's stamps, and that the camera has not been moved.",
                now + FAULT_HOLD,
            )
        if step := self._lag.step:
            self._faults.set(
                "camera_clock",
                f"The camera's clock has stepped by {-step:+.2f} s against the encoder's. "
                "Synchronise the clocks. If they are right now, restart the sorter.",
            )
        elif stepped:
            self._faults.set("camera_clock", "")
        if displaced or stepped:
            self.lose_tracks()

    def _is_stale(self, stamp: float, boxes: Boxes, travel: float) -> bool:
        is_stale, message = self._freeze.is_stale(stamp, boxes, travel), ""
        if self._freeze.is_frozen:
            message = (
                "The camera is frozen on one picture: the very same boxes come under new stamps "
                "while the belt moves. Restart the camera's driver."
            )
            self.lose_tracks()
        self._faults.set("camera_frozen", message)
        return is_stale

    def _explain(self, mismatch: Mismatch) -> str:
        seen, measured = mismatch
        source = "the encoder gives" if self._has_encoder else "encoder.configured_speed is"
        facts = f"Lumps move at {seen:.2f} m/s in the picture, but {source} {measured:.2f} m/s."
        if abs(seen) < min(0.1 * abs(measured), STANDING):
            return f"{facts} The camera is frozen on one picture, or the belt has stopped."
        if not self._has_encoder:
            return f"{facts} Set it to the belt's real speed, or fit an encoder."
        if abs(measured) < 0.1 * abs(seen):
            return f"{facts} Check the encoder's wheel, coupling and cable."
        return f"{facts} Check for slip, then encoder.scale and the calibration's camera pose."

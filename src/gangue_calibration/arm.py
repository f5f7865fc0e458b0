"""An arm's base: the camera sees the board, the belt carries it to the arm, the arm touches it."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gangue_base.errors import UserError
from gangue_calibration.belt import TOLERANCE, TRAVEL_LENIENCY, streamed_lens
from gangue_calibration.board import corner_points, in_space, mark_points
from gangue_calibration.encoder import Encoder
from gangue_calibration.recording import Recording, Sighting
from gangue_calibration.rides import on_belt
from gangue_sorting.calibration import ArmBase, BoardSize, Calibration
from gangue_sorting.camera import Camera

LAST_SIGHTINGS = 15  # by when nobody holds the board any more
STANDING = 0.002  # m/s
SETTLED = 0.5  # s of standing


class ArmFit(NamedTuple):
    base: ArmBase
    error: float  # m, of the worst touch


def parked_marks(
    recording: Recording,
    calibration: Calibration,
    size: BoardSize,
    travel: float | None = None,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """The marks (4, 3) in `belt` when the recording ends.

    `travel` stands in for the encoder: the belt's travel since the last sighting.
    """
    recording.require_board()
    lens, _ = streamed_lens(recording, calibration.intrinsics)
    camera = Camera(calibration.model_copy(update={"intrinsics": lens}))
    if travel is None:
        sightings, travels = _travels_since(recording, calibration)
    else:
        sightings, travels = recording.sightings[-1:], np.array([travel])
    points = np.concatenate([corner_points(size, each.corners.ids) for each in sightings])
    seen = np.concatenate(
        [
            camera.lift(on_belt(camera, each.corners.pixels), size.thickness) + moved
            for each, moved in zip(sightings, travels, strict=True)
        ]
    )
    turn = np.vdot(points - points.mean(), seen)
    turn /= abs(turn)
    origins = seen - points * turn
    error = np.percentile(np.abs(origins - origins.mean()), 95)
    if error > (limit := TRAVEL_LENIENCY * tolerance):
        raise UserError(
            f"The board is {error * 1000:.1f} mm from where the calibration has it, and the limit "
            f"is {limit * 1000:g} mm. Use the board that was measured, lay it flat, and let go "
            "before the belt starts. If the camera has moved, calibrate the belt again."
        )
    return in_space(origins.mean() + mark_points(size) * turn, size.thickness)


def fit_arm(
    marks: np.ndarray, touches: np.ndarray, frame: str, tolerance: float = TOLERANCE
) -> ArmFit:
    """`touches` are the marks in the arm's frame, in metres or in millimetres."""
    true, touched = marks - marks.mean(axis=0), touches - touches.mean(axis=0)
    ratio = np.linalg.norm(touched) / np.linalg.norm(true)
    unit = 0.001 if ratio > 100 else 1.0
    if abs(ratio * unit - 1) > 0.1:
        raise UserError(
            f"The touches are {ratio:.3g} times as far apart as the board's marks. Give them in "
            "metres or in millimetres, and touch the board that was measured."
        )
    with warnings.catch_warnings(action="ignore"):  # of touches that the next lines refuse
        rotation = Rotation.align_vectors(true, touched * unit)[0]
    error = float(np.linalg.norm(rotation.apply(touched * unit) - true, axis=1).max())
    if error > tolerance:
        raise UserError(
            f"A touch is {error * 1000:.1f} mm from its mark, and the limit is "
            f"{tolerance * 1000:g} mm. Check their order (A, B, C, D) and their digits, and that "
            "the arm reports the position of the tip that touches. If those are right, measure the "
            "board again, and repeat the belt step with that --board-mm."
        )
    position = marks.mean(axis=0) - rotation.apply(touches.mean(axis=0) * unit)
    return ArmFit(ArmBase.from_matrix(rotation.as_matrix(), position, frame=frame), error)


def _travels_since(
    recording: Recording, calibration: Calibration
) -> tuple[Sequence[Sighting], np.ndarray]:
    """The last usable sightings, and how far the belt ran after each."""
    if calibration.encoder is None or not recording.readings:
        lacking = "recording has no encoder" if calibration.encoder else "calibration has no scale"
        raise UserError(
            f"The {lacking}, so the belt's travel is unknown. Record the encoder in both steps, "
            "or measure the travel with a tape and give it as --travel."
        )
    recording.choose_joint(calibration.encoder.joint)
    encoder, scale = (
        Encoder(recording.readings[calibration.encoder.joint]),
        calibration.encoder.scale,
    )
    end = encoder.stamps[-1:]
    if abs(scale * encoder.rate(end - SETTLED / 2, SETTLED)[0]) > STANDING:
        raise UserError(
            "The belt still runs when the recording ends. Keep recording until the board stands "
            "in the arm's reach."
        )
    offset = calibration.stamp_offset
    times = np.array([each.stamp for each in recording.sightings])
    times += encoder.rough_offset(recording.sightings) if offset is None else offset
    usable = encoder.covers(times)
    if offset is None:  # a standing board needs no delay
        usable &= np.abs(scale * encoder.rate(times, SETTLED)) < STANDING
    last = np.flatnonzero(usable)[-LAST_SIGHTINGS:]
    if not len(last):
        raise UserError(
            "The board is never seen at rest while the encoder is recorded. Lay it under the "
            "camera on the standing belt, start recording, and start the belt two seconds later."
        )
    return [recording.sightings[i] for i in last], scale * (
        encoder.at(end) - encoder.at(times[last])
    )

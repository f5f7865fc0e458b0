"""From a recording of the riding board to a calibration, and whether to trust it."""

from dataclasses import dataclass

import numpy as np

from gangue_base.errors import UserError
from gangue_calibration import timing
from gangue_calibration.encoder import Encoder
from gangue_calibration.lens_file import sensor_intrinsics
from gangue_calibration.pose import fit_pose, lens_error, track
from gangue_calibration.recording import Recording
from gangue_calibration.rides import Ride, find_rides, on_belt, place, spaced
from gangue_sorting.calibration import BoardSize, Calibration, Intrinsics, MeasuredEncoder
from gangue_sorting.camera import Camera
from gangue_sorting.camera_info import Contradiction, is_calibrated, streamed_intrinsics

TOLERANCE = 0.002  # m
TRAVEL_LENIENCY = 2.5  # times the tolerance, since stamps jitter and the sorter averages that out
MIN_LENGTH_COVERED, MIN_WIDTH_COVERED = 0.5, 0.35  # of the view


@dataclass
class BeltFit:
    """`refusal` says why the calibration must not be used, or is empty."""

    calibration: Calibration
    rides: int
    pixels: np.ndarray  # of the corners that were fitted
    errors: np.ndarray  # m, of each
    lens_error: float  # m
    travel: timing.Timing | None
    speed: float | None  # of a belt with no encoder
    notes: list[str]
    refusal: str = ""

    @property
    def error(self) -> float:
        return float(np.percentile(self.errors, 95))


def fit_belt(
    recording: Recording,
    size: BoardSize,
    lens: Intrinsics | None = None,
    joint: str = "",
    camera_y: float = 0.0,
    tolerance: float = TOLERANCE,
) -> BeltFit:
    recording.require_board()
    lens, notes = streamed_lens(recording, lens)
    rides, flow = find_rides(place(recording.sightings, lens, size), size)
    samples, travel_limit = [spaced(ride) for ride in rides], TRAVEL_LENIENCY * tolerance
    pose = fit_pose(samples, flow, size, camera_y)

    def places() -> list[np.ndarray]:
        return [track(ride, pose, size).places for ride in rides]

    travel = speed = None
    if (chosen := recording.choose_joint(joint)) is None:
        notes.append("There are no encoder readings, so scale and delay were not measured.")
        speed = _steady_speed(_stamps(rides), places(), travel_limit)
    else:
        encoder = Encoder(recording.readings[chosen])
        rough = encoder.rough_offset(recording.sightings)
        travel = timing.fit_timing(_stamps(rides), places(), encoder, rough)
        if travel.error <= 2 * travel_limit:
            # Even steps along the belt show the camera's tilt better than the pictures alone.
            steps = timing.travel_errors(_stamps(samples), encoder, travel.offset)
            pose = fit_pose(samples, flow, size, camera_y, steps)
            travel = timing.fit_timing(_stamps(rides), places(), encoder, rough)
        notes += _notes_on_travel(travel, encoder)

    fit = BeltFit(
        Calibration(intrinsics=lens, camera_pose=pose, board=size),
        len(rides),
        np.concatenate([each.sighting.corners.pixels for ride in samples for each in ride]),
        np.concatenate([track(ride, pose, size).errors for ride in samples]),
        lens_error(samples, pose, size),
        travel,
        speed,
        notes,
    )
    fit.refusal = _too_little_seen(fit) or _too_far_off(fit, tolerance)
    if travel and chosen is not None:
        fit.refusal = fit.refusal or _doubtful_travel(travel, travel_limit)
        if not fit.refusal:
            measured = {
                "encoder": MeasuredEncoder(joint=chosen, scale=float(f"{travel.scale:.6g}")),
                "stamp_offset": round(travel.offset, 4) if travel.shows_offset else None,
            }
            fit.calibration = fit.calibration.model_copy(update=measured)
    return fit


def streamed_lens(recording: Recording, given: Intrinsics | None) -> tuple[Intrinsics, list[str]]:
    """The intrinsics of the recording's pictures, and notes on them."""
    info, notes = recording.camera_info, []
    if given is None and not (info and is_calibrated(info)):
        raise UserError(
            "The lens is unknown, since there is no calibrated camera_info. Run 'gangue calibrate "
            "lens' first, and give its file with --lens."
        )
    lens = given or sensor_intrinsics(info, "camera_info")  # type: ignore[arg-type]
    try:
        lens = streamed_intrinsics(lens, info) if info else lens
    except Contradiction:
        notes.append(
            "camera_info describes another lens than this one, and the sorter will not pick until "
            "they agree. Give the lens file to the camera's driver, as its camera_info_url."
        )
    if (lens.width, lens.height) != recording.size:
        raise UserError(
            "The pictures are {}x{}, and the lens was calibrated for ".format(*recording.size)
            + f"{lens.width}x{lens.height}. Restore the camera's mode, or calibrate the lens again."
        )
    return lens, notes


def _too_little_seen(fit: BeltFit) -> str:
    camera = Camera(fit.calibration)
    seen = on_belt(camera, fit.pixels)
    sides = on_belt(camera, np.array([[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]]) * camera.size)
    length, width = np.ptp(seen.real) / np.ptp(sides.real), np.ptp(seen.imag) / np.ptp(sides.imag)
    if width < MIN_WIDTH_COVERED:
        return (
            f"The rides span {width:.0%} of the view's width, which leaves the belt's tilt open. "
            "Let the board ride along the left edge, the middle and the right edge."
        )
    if length < MIN_LENGTH_COVERED:
        return (
            f"The rides span {length:.0%} of the view's length. Let the board ride through the "
            "whole picture. If it did, it is blurred or too small at the ends."
        )
    return ""


def _too_far_off(fit: BeltFit, tolerance: float) -> str:
    limit = f"and the limit is {tolerance * 1000:g} mm"
    if fit.lens_error > max(tolerance, fit.error):
        return (
            f"The lens's distortion is wrong by up to {fit.lens_error * 1000:.1f} mm on the belt, "
            f"{limit}. Run 'gangue calibrate lens' with the focus as it is now, and give its file "
            "with --lens. If that does not help, the belt or the board is not flat."
        )
    if fit.error > tolerance:
        return (
            f"The board's corners are {fit.error * 1000:.1f} mm off, {limit}. If the errors follow "
            "one ride, the board slid or rocked. Otherwise check --board-mm and the lens, that the "
            "board and the belt are flat, and that the camera does not shake."
        )
    return ""


def _doubtful_travel(travel: timing.Timing, limit: float) -> str:
    if travel.error > limit or travel.scale_uncertainty > timing.MAX_SCALE_UNCERTAINTY:
        return (
            f"The board is {travel.error * 1000:.1f} mm from where the encoder has it (the limit "
            f"is {limit * 1000:g} mm), and the scale is uncertain by "
            f"{travel.scale_uncertainty:.2%} (the limit is {timing.MAX_SCALE_UNCERTAINTY:.1%}). "
            "Check that neither the encoder's wheel nor the board slips, and that the drivers' "
            "stamps do not jitter. More and slower rides help."
        )
    if abs(travel.scale) > 10 or abs(travel.offset) > 86400:
        return (
            "One unit of the encoder is over 10 m, or the camera's clock is over a day from the "
            "encoder's. Put that right in the driver."
        )
    return ""


def _notes_on_travel(travel: timing.Timing, encoder: Encoder) -> list[str]:
    notes = []
    if not travel.shows_offset:
        cause = (
            f"it is uncertain by {travel.offset_uncertainty * 1000:.1f} ms"
            if travel.speed_change >= timing.MIN_SPEED_CHANGE
            else "it does not show at a steady speed"
        )
        notes.append(
            f"The camera's delay was not measured, since {cause}. To measure it, stop and restart "
            "the belt while the board is in the middle of the picture, in one ride or more."
        )
    if len(encoder.jumps):
        notes.append(
            f"The encoder's counter jumped by about {np.median(np.abs(encoder.jumps)):.6g}. If it "
            "wraps, set encoder.wraps and encoder.wrap_period."
        )
    return notes


def _stamps(rides: list[Ride]) -> list[np.ndarray]:
    return [np.array([each.sighting.stamp for each in ride]) for ride in rides]


def _steady_speed(stamps: list[np.ndarray], places: list[np.ndarray], limit: float) -> float | None:
    times, moves = (np.concatenate([x - x.mean() for x in arrays]) for arrays in (stamps, places))
    if not times @ times > 0:
        return None
    speed = float(times @ moves / (times @ times))
    return speed if np.percentile(np.abs(moves - speed * times), 95) <= limit else None

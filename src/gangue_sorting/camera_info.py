"""Whether the camera that is streaming is the one that was calibrated."""

import math

from gangue_sorting.calibration import Intrinsics
from gangue_sorting.values import CameraInfo

SMALLEST_IMAGE = 16  # px
TOLERANCE = 0.02  # of the focal length: two calibrations of one camera differ by less


class Contradiction(Exception):
    """The CameraInfo describes another camera, or another mode of it."""


def is_calibrated(info: CameraInfo) -> bool:
    return len(info.k) == 9 and all(map(math.isfinite, info.k)) and min(info.k[0], info.k[4]) > 0


def streamed_intrinsics(calibrated: Intrinsics, info: CameraInfo) -> Intrinsics:
    """The calibrated intrinsics, for images with the binning and region that `info` gives.

    The calibration may be of the whole sensor, or of the images as they are streamed.
    """
    sensor = calibrated.model_copy(update={"width": info.width, "height": info.height})
    if is_calibrated(info):
        k = info.k
        sensor = sensor.model_copy(update={"fx": k[0], "fy": k[4], "cx": k[2], "cy": k[5]})
    if _agree(sensor, calibrated):
        return _cropped_and_binned(calibrated, info)
    stream = _cropped_and_binned(sensor, info)
    same_size = (stream.width, stream.height) == (calibrated.width, calibrated.height)
    if _agree(stream, calibrated) or (same_size and not is_calibrated(info)):
        return calibrated
    if not same_size:
        raise Contradiction(
            f"The camera sends {stream.width}x{stream.height} images, and the calibration is for "
            f"{calibrated.width}x{calibrated.height}. Restore its mode, or calibrate again."
        )
    raise Contradiction(
        f"camera_info gives {_describe(stream)}, and the calibration {_describe(calibrated)}. "
        "Check that this is the calibrated camera and lens, or calibrate again."
    )


def _cropped_and_binned(sensor: Intrinsics, info: CameraInfo) -> Intrinsics:
    across, down = (max(1, binning) for binning in info.binning)
    left, top, width, height = info.roi
    width, height = width or sensor.width, height or sensor.height
    if min(width // across, height // down) < SMALLEST_IMAGE:
        raise Contradiction(
            f"camera_info describes images of {width // across}x{height // down}. Check the size, "
            "binning and region of interest that the camera's driver publishes."
        )
    return sensor.model_copy(
        update={
            "width": width // across,
            "height": height // down,
            "fx": sensor.fx / across,
            "fy": sensor.fy / down,
            "cx": (sensor.cx + 0.5 - left) / across - 0.5,
            "cy": (sensor.cy + 0.5 - top) / down - 0.5,
        }
    )


def _agree(one: Intrinsics, other: Intrinsics) -> bool:
    differences = (one.fx - other.fx, one.fy - other.fy, one.cx - other.cx, one.cy - other.cy)
    same_size = (one.width, one.height) == (other.width, other.height)
    return same_size and max(map(abs, differences)) <= TOLERANCE * other.fx


def _describe(lens: Intrinsics) -> str:
    return f"a focal length of {lens.fx:.0f} px and a centre at ({lens.cx:.0f}, {lens.cy:.0f})"

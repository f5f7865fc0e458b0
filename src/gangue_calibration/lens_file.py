"""Intrinsics in the YAML of ROS's camera_calibration, which camera drivers load too."""

from pathlib import Path
from typing import Any

from gangue_base.errors import UserError
from gangue_base.files import read_yaml, write_yaml
from gangue_base.settings import load_settings
from gangue_sorting.calibration import Intrinsics, load_calibration
from gangue_sorting.camera_info import is_calibrated
from gangue_sorting.values import CameraInfo


def read_lens(path: Path) -> Intrinsics:
    """Also takes the lens from one of our calibration files."""
    document = read_yaml(path)
    if "format_version" in document:
        return load_calibration(path).intrinsics
    for key in ("image_width", "image_height", "camera_matrix", "distortion_coefficients"):
        if key not in document:
            raise UserError(
                f"{path} has no '{key}'. Give the YAML of 'gangue calibrate lens', or of ROS's "
                "camera_calibration."
            )
    info = CameraInfo(
        document["image_width"],
        document["image_height"],
        _numbers(path, document, "camera_matrix"),
        _numbers(path, document, "distortion_coefficients"),
        document.get("distortion_model") or "plumb_bob",
    )
    if not is_calibrated(info):
        raise UserError(
            f"{path} holds no calibration: 'camera_matrix' must be 9 numbers, with focal lengths "
            "above zero. Run 'gangue calibrate lens'."
        )
    return sensor_intrinsics(info, str(path))


def sensor_intrinsics(info: CameraInfo, source: str) -> Intrinsics:
    """Before any binning and region of interest."""
    fx, _, cx, _, fy, cy, *_ = info.k
    values: dict[str, Any] = {"width": info.width, "height": info.height}
    values |= {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    if any(info.d) or info.distortion_model == "equidistant":
        values |= {"distortion_model": info.distortion_model, "distortion": list(info.d)}
    return load_settings(Intrinsics, values, source)


def is_lens_file(path: Path) -> bool:
    return "camera_matrix" in read_yaml(path)


def write_lens(lens: Intrinsics, path: Path) -> None:
    rows = [[lens.fx, 0.0, lens.cx], [0.0, lens.fy, lens.cy], [0.0, 0.0, 1.0]]
    document = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": "camera",
        "camera_matrix": _matrix(rows),
        "distortion_model": lens.distortion_model,
        "distortion_coefficients": _matrix([lens.distortion]),
        "rectification_matrix": _matrix([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]),
        "projection_matrix": _matrix([[*row, 0.0] for row in rows]),
    }
    write_yaml(path, document)


def _matrix(rows: list[list[float]]) -> dict[str, Any]:
    return {"rows": len(rows), "cols": len(rows[0]), "data": [x for row in rows for x in row]}


def _numbers(path: Path, document: dict[Any, Any], key: str) -> list[float]:
    matrix = document[key]
    data = matrix.get("data") if isinstance(matrix, dict) else None
    try:
        numbers = [float(number) for number in data]  # type: ignore[union-attr]
        if len(numbers) == int(matrix["rows"]) * int(matrix["cols"]):
            return numbers
    except (TypeError, ValueError, KeyError, OverflowError):
        pass
    raise UserError(
        f"{path}: '{key}' must have 'rows', 'cols', and as 'data' a list of that many numbers, "
        "written with decimal points."
    )

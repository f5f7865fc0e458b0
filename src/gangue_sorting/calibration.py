"""The calibration file: what the camera is, and where it hangs."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.spatial.transform import Rotation

from gangue_base.errors import UserError
from gangue_base.files import read_yaml, write_yaml
from gangue_base.settings import Settings, load_settings, setting

FORMAT_VERSION = 1
_COEFFICIENT_COUNTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (8,), "equidistant": (4,)}


class Intrinsics(Settings):
    """As in CameraInfo, for the images that the detector is given."""

    width: int = setting(..., "The image's width.", unit="px", within=(16, 32768))
    height: int = setting(..., "The image's height.", unit="px", within=(16, 32768))
    fx: float = setting(..., "The focal length, K[0].", unit="px", within=(20, 1e6))
    fy: float = setting(..., "The focal length, K[4].", unit="px", within=(20, 1e6))
    cx: float = setting(..., "The principal point, K[2].", unit="px", within=(-32768, 32768))
    cy: float = setting(..., "The principal point, K[5].", unit="px", within=(-32768, 32768))
    distortion_model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = setting(
        "plumb_bob", "As in CameraInfo."
    )
    distortion: list[float] = setting([], "CameraInfo's D. Empty for rectified images.")

    @model_validator(mode="after")
    def _coefficients_suit_model(self) -> Self:
        counts = _COEFFICIENT_COUNTS[self.distortion_model]
        if len(self.distortion) not in counts:
            raise ValueError(
                f"{self.distortion_model} has {counts[-1]} distortion coefficients, "
                f"not {len(self.distortion)}"
            )
        return self


class CameraPose(Settings):
    """The optical frame (x right, y down, z forward) in `belt`. Angles are as in URDF."""

    x: float = setting(0.0, "Along the flow.", unit="m", within=(-100, 100))
    y: float = setting(0.0, "To the left, looking along the flow.", unit="m", within=(-10, 10))
    z: float = setting(..., "The lens's height above the belt.", unit="m", within=(0.2, 20))
    roll: float = setting(..., "About x; 3.1416 looks down.", unit="rad", within=(-6.3, 6.3))
    pitch: float = setting(0.0, "Then about the belt's y.", unit="rad", within=(-6.3, 6.3))
    yaw: float = setting(0.0, "Then about the belt's z.", unit="rad", within=(-6.3, 6.3))

    @classmethod
    def from_matrix(cls, rotation: np.ndarray, position: np.ndarray) -> Self:
        """`rotation` turns vectors in the optical frame into `belt`."""
        values = [*position, *Rotation.from_matrix(rotation).as_euler("xyz")]
        return cls(**dict(zip(cls.model_fields, map(float, values), strict=True)))

    @property
    def rotation(self) -> Rotation:
        return Rotation.from_euler("xyz", [self.roll, self.pitch, self.yaw])

    @model_validator(mode="after")
    def _looks_down(self) -> Self:
        if self.rotation.as_matrix()[2, 2] > -0.5:
            raise ValueError(
                "the camera must look within 60 degrees of straight down, which is a roll of "
                "3.1416 and a pitch of 0"
            )
        return self


class Calibration(Settings):
    intrinsics: Intrinsics
    camera_pose: CameraPose


def load_calibration(path: Path) -> Calibration:
    document = read_yaml(path)
    version = document.pop("format_version", None)
    if version is None:
        raise UserError(
            f"{path} is not a gangue calibration: it has no 'format_version: {FORMAT_VERSION}'. "
            "docs/calibration.md shows how to write one from a camera's intrinsics."
        )
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise UserError(
            f"{path} has format_version {version!r:.20}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade gangue, or calibrate again."
        )
    return load_settings(Calibration, document, str(path))


def save_calibration(calibration: Calibration, path: Path) -> None:
    write_yaml(path, {"format_version": FORMAT_VERSION, **calibration.model_dump()})

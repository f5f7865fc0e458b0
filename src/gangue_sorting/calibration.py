"""The calibration file: what the camera is, where it hangs, and what was measured with it."""

import math
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator
from scipy.spatial.transform import Rotation

from gangue_base.errors import UserError
from gangue_base.files import read_versioned, write_yaml
from gangue_base.settings import Settings, load_settings, setting
from gangue_sorting.settings import EncoderScale, SortingSettings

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


class Pose(Settings):
    """A frame in `belt`. Angles are as in URDF."""

    x: float = setting(0.0, "Along the flow.", unit="m", within=(-100, 100))
    y: float = setting(0.0, "To the left, looking along the flow.", unit="m", within=(-10, 10))
    z: float = setting(0.0, "Above the belt.", unit="m", within=(-20, 20))
    roll: float = setting(0.0, "About the belt's x.", unit="rad", within=(-6.3, 6.3))
    pitch: float = setting(0.0, "Then about the belt's y.", unit="rad", within=(-6.3, 6.3))
    yaw: float = setting(0.0, "Then about the belt's z.", unit="rad", within=(-6.3, 6.3))

    @classmethod
    def from_matrix(cls, rotation: np.ndarray, position: np.ndarray, **others: Any) -> Self:
        """`rotation` turns vectors in this frame into `belt`."""
        values = [*position, *Rotation.from_matrix(rotation).as_euler("xyz")]
        pose = dict(zip(Pose.model_fields, map(float, values), strict=True))
        return load_settings(cls, pose | others, "The pose")

    @property
    def rotation(self) -> Rotation:
        return Rotation.from_euler("xyz", [self.roll, self.pitch, self.yaw])

    @property
    def position(self) -> np.ndarray:
        return np.array([self.x, self.y, self.z])


class CameraPose(Pose):
    """The optical frame: x right, y down, z forward."""

    z: float = setting(..., "The lens's height above the belt.", unit="m", within=(0.2, 20))
    roll: float = setting(..., "About x; 3.1416 looks down.", unit="rad", within=(-6.3, 6.3))

    @model_validator(mode="after")
    def _looks_down(self) -> Self:
        if self.rotation.as_matrix()[2, 2] > -0.5:
            raise ValueError(
                "the camera must look within 60 degrees of straight down, which is a roll of "
                "3.1416 and a pitch of 0"
            )
        return self


class ArmBase(Pose):
    """The frame in which an arm's controller gives its positions."""

    frame: str = setting(..., "Its name on /tf_static.")

    @field_validator("frame")
    @classmethod
    def _suits_tf(cls, frame: str) -> str:
        if frame.split() != [frame] or frame.startswith("/") or frame == "belt":
            raise ValueError("a frame's name is one word other than 'belt', with no leading slash")
        return frame


class MeasuredEncoder(Settings):
    joint: str = setting("belt", "The encoder's joint in belt/joint_states.")
    scale: EncoderScale = setting(
        ..., "Belt travel for each unit of it.", unit="m", within=(-10, 10)
    )


class BoardSize(Settings):
    """The printed board, as measured."""

    length: float = setting(..., "Across its 7 squares.", unit="m", within=(0.1, 3))
    width: float = setting(..., "Across its 5 squares.", unit="m", within=(0.07, 3))
    thickness: float = setting(..., "From the belt to its face.", unit="m", within=(0, 0.1))


class Calibration(Settings):
    intrinsics: Intrinsics
    camera_pose: CameraPose
    encoder: MeasuredEncoder | None = None
    stamp_offset: float | None = setting(
        None, "From an image's stamp to its exposure.", unit="s", within=(-86400, 86400)
    )
    arms: dict[str, ArmBase] = setting({}, "The arms' bases, by name.")
    board: BoardSize | None = None

    @field_validator("arms")
    @classmethod
    def _frames_differ(cls, arms: dict[str, ArmBase]) -> dict[str, ArmBase]:
        if len({base.frame for base in arms.values()}) < len(arms):
            raise ValueError("two arms have the same frame, and each needs its own")
        return arms

    def applied_to(self, settings: SortingSettings) -> SortingSettings:
        """The settings with what was measured. A parameter that says otherwise is refused."""
        measured = {
            "encoder": self.encoder.model_dump() if self.encoder else {},
            "camera": {} if self.stamp_offset is None else {"stamp_offset": self.stamp_offset},
        }
        groups = {}
        for name, values in measured.items():
            group = getattr(settings, name)
            for key in sorted(values.keys() & group.model_fields_set):
                if not _same(given := getattr(group, key), values[key]):
                    raise UserError(
                        f"The parameter {name}.{key} is {given}, but the calibration measured "
                        f"{values[key]}. Remove the parameter, or calibrate again."
                    )
            groups[name] = group.model_copy(update=values)
        return settings.model_copy(update=groups)


def load_calibration(path: Path) -> Calibration:
    cure = "Make one with 'gangue calibrate belt', whose --lens reads a ROS camera file."
    document = read_versioned(path, "gangue calibration", FORMAT_VERSION, cure)
    calibration = load_settings(Calibration, document, str(path))
    arms = {f"arms.{name}": base for name, base in calibration.arms.items()}
    for name, pose in {"camera_pose": calibration.camera_pose, **arms}.items():
        # A line that was lost would pass for zero, and misplace every pick.
        if missing := [key for key in Pose.model_fields if key not in pose.model_fields_set]:
            raise UserError(f"{path}: '{name}.{missing[0]}' is missing. Write 0 if it is zero.")
    return calibration


def save_calibration(calibration: Calibration, path: Path) -> None:
    sections = calibration.model_dump(exclude_none=True)
    write_yaml(path, {"format_version": FORMAT_VERSION, **sections})


def _same(given: Any, measured: Any) -> bool:
    if isinstance(measured, str):
        return bool(given == measured)
    return math.isclose(given, measured, rel_tol=1e-5)

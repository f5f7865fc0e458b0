"""The sorter's settings. The defaults are safe on a real cell, and its arms are the reference's."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from gangue_base.settings import Settings, setting

PolicyName = Literal["lookahead", "fifo", "spt", "heaviest"]


def _moves(scale: float) -> float:
    if scale == 0:
        raise ValueError("the scale cannot be zero")
    return scale


EncoderScale = Annotated[float, AfterValidator(_moves)]


class ArmSettings(Settings):
    """One arm. Positions are in the belt frame."""

    zone_start_x: float = setting(..., "Where the arm's zone begins.", unit="m", within=(-100, 100))
    zone_end_x: float = setting(..., "Where the arm's zone ends.", unit="m", within=(-100, 100))
    zone_min_y: float = setting(-0.5, "Its reach to the right.", unit="m", within=(-5, 5))
    zone_max_y: float = setting(0.5, "Its reach to the left.", unit="m", within=(-5, 5))
    chute_y: float = setting(
        0.7, "Where it lets go. The chute runs along the whole zone.", unit="m", within=(-5, 5)
    )
    speed: float = setting(2.5, "The gripper's top speed.", unit="m/s", within=(0.05, 20))
    acceleration: float = setting(
        10.0, "The gripper's acceleration and braking.", unit="m/s^2", within=(0.1, 200)
    )
    grasp_duration: float = setting(
        0.25, "From arriving over a lump to lifting it.", unit="s", within=(0, 5)
    )
    release_duration: float = setting(0.15, "Letting go at the chute.", unit="s", within=(0, 5))
    payload: float = setting(30.0, "The heaviest lump it lifts.", unit="kg", within=(0.01, 500))
    max_opening: float = setting(0.32, "The widest gap of its jaws.", unit="m", within=(0.01, 2))
    finger_thickness: float = setting(
        0.02, "A finger's size in the direction of closing.", unit="m", within=(0, 0.3)
    )
    finger_width: float = setting(
        0.06, "A finger's size across the direction of closing.", unit="m", within=(0, 0.5)
    )
    feedback: bool = setting(
        True,
        "The arm sends status and results. Without them it is assumed to follow the plan, and its "
        "picks are recorded as unconfirmed.",
    )
    pick_pose: bool = setting(
        False, "Also send each pick as a PoseStamped at commit time. That cannot be cancelled."
    )

    @model_validator(mode="after")
    def _zone_has_room(self) -> Self:
        if self.zone_end_x <= self.zone_start_x:
            raise ValueError("zone_end_x must be greater than zone_start_x")
        if self.zone_max_y <= self.zone_min_y:
            raise ValueError("zone_max_y must be greater than zone_min_y")
        return self


class EncoderSettings(Settings):
    """Where belt travel comes from."""

    source: Literal["encoder", "configured_speed"] = setting(
        "encoder", "'configured_speed' is for a belt with no encoder, which must run steadily."
    )
    joint: str = setting("belt", "The encoder's joint in belt/joint_states.")
    scale: EncoderScale = setting(
        1.0,
        "Belt travel for each unit of the joint's position. Negative if it counts down.",
        unit="m",
        within=(-10, 10),
    )
    wraps: bool = setting(False, "The position wraps round, every wrap_period.")
    wrap_period: float = setting(
        4294967296.0, "The span of one wrap, in the joint's units.", within=(1e-3, 1e20)
    )
    configured_speed: float = setting(
        0.6, "The belt's speed, if there is no encoder.", unit="m/s", within=(0.01, 6)
    )
    max_speed: float = setting(
        6.0, "Faster travel than this is a jump of the counter.", unit="m/s", within=(0.1, 20)
    )
    timeout: float = setting(0.5, "Silence that stops picking.", unit="s", within=(0.05, 5))


class CameraSettings(Settings):
    """The stream of detections."""

    stamp_offset: float = setting(
        0.0,
        "Added to each image's stamp. -37 cures a camera whose clock is on TAI.",
        unit="s",
        within=(-86400, 86400),
    )
    timeout: float = setting(
        0.7, "The age of the newest frame that stops picking.", unit="s", within=(0.05, 10)
    )


class ClassSettings(Settings):
    """Which of the detector's classes are which. Letter case does not matter."""

    gangue: list[str] = setting(["gangue"], "The class names, or indices, that are picked.")
    coal: list[str] = setting(["coal"], "The class names, or indices, that stay on the belt.")
    gangue_density: float = setting(2400.0, "Of gangue.", unit="kg/m^3", within=(500, 8000))
    coal_density: float = setting(1400.0, "Of coal.", unit="kg/m^3", within=(500, 8000))

    @field_validator("gangue", "coal", mode="before")
    @classmethod
    def _indices_are_names(cls, names: object) -> object:
        if isinstance(names, list | tuple):
            return [str(name) if type(name) is int else name for name in names]
        return names

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        gangue, coal = ({n.strip().casefold() for n in ns} for ns in (self.gangue, self.coal))
        if both := gangue & coal:
            raise ValueError(f"'{min(both)}' is listed as both gangue and coal")
        return self


class TrackingSettings(Settings):
    """From boxes to lumps."""

    height_correction: bool = setting(
        True, "Measure each lump's height, and correct its place and size for it."
    )
    min_sightings: int = setting(
        3, "The whole boxes of a lump that are needed before it is picked.", within=(1, 100)
    )
    min_score: float = setting(
        0.55,
        "The mean score that a lump's boxes need for a pick. A shadow or a stain can give a weak "
        "box in every frame.",
        within=(0, 1),
    )
    max_detections: int = setting(
        5000, "A frame with more boxes than this is refused.", within=(1, 100_000)
    )
    max_lumps: int = setting(20_000, "More lumps than this stop picking.", within=(1, 200_000))


class PlanningSettings(Settings):
    """Which lump, which arm, when."""

    policy: PolicyName = setting("lookahead", "How lumps are shared among the arms.")
    coal_loss_weight: float = setting(
        3.0,
        "The kilograms of gangue left in that are as bad as one kilogram of coal thrown away. "
        "Raise it to pick only surer gangue.",
        within=(0.001, 1000),
    )
    min_grip_chance: float = setting(
        0.5,
        "The least chance that the open fingers clear a lump and its neighbours, for a pick.",
        within=(0.01, 1),
    )
    commit_lead: float = setting(
        0.15,
        "How long before an arm must set off its pick is committed. It covers network delay.",
        unit="s",
        within=(0.02, 5),
    )
    arm_timeout: float = setting(
        0.5, "Silence after which an arm gets no picks.", unit="s", within=(0.05, 10)
    )


class SortingSettings(Settings):
    """Everything that the sorter is told."""

    calibration: str = setting("", "The calibration file. Without one there are no picks.")
    start_enabled: bool = setting(
        False, "Pick without waiting for the enable service. For simulation and replay."
    )
    allowed_simulation_models: list[str] = setting(
        [], "The names of models that may drive the arms though they have seen only simulation."
    )
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    camera: CameraSettings = Field(default_factory=CameraSettings)
    classes: ClassSettings = Field(default_factory=ClassSettings)
    tracking: TrackingSettings = Field(default_factory=TrackingSettings)
    planning: PlanningSettings = Field(default_factory=PlanningSettings)
    arms: dict[str, ArmSettings] = setting({}, "The arms, by name. Without any there are no picks.")

    @field_validator("arms")
    @classmethod
    def _names_suit_topics(cls, arms: dict[str, ArmSettings]) -> dict[str, ArmSettings]:
        for name in arms:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                raise ValueError(
                    f"the name '{name}' goes into topic names, so it must be a letter followed by "
                    "letters, digits or underscores"
                )
        return arms

"""Scenario files: a cell, what it is fed, and what goes wrong."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gangue_base.errors import UserError
from gangue_base.files import read_versioned, share_directory
from gangue_base.settings import Settings, load_settings, setting
from gangue_sim.belt import BeltSettings, EncoderSettings
from gangue_sim.boxes import DetectionSettings
from gangue_sim.camera import CameraSettings
from gangue_sim.lumps import LumpSettings
from gangue_sorting.settings import ArmSettings

FORMAT_VERSION = 1
MAX_ARMS = 32
# Past this, with each lump taken as a square of the median length, the feed backs up.
MAX_COVER = 0.55


class Outage(Settings):
    kind: Literal["fault", "mute", "dead"] = setting(
        ...,
        "'fault' refuses picks and says so, 'mute' works on and says nothing, and 'dead' neither "
        "works nor speaks.",
    )
    start: float = setting(..., "When it begins.", unit="s", within=(0, 1e7))
    seconds: float = setting(..., "How long it lasts.", unit="s", within=(0.01, 1e7))


class SimulatedArmSettings(ArmSettings):
    """An arm as the sorter is told of it, and what the sorter is not told."""

    outages: tuple[Outage, ...] = setting((), "Times at which the arm is out of order.")


class Scenario(Settings):
    """Whatever a file leaves out is as in the reference cell."""

    seconds: float = setting(600.0, "Length of a run.", unit="s", within=(1, 1e7))
    gangue_per_second: float = setting(
        ..., "Lumps of gangue that the running belt brings.", unit="1/s", within=(0, 100)
    )
    belt: BeltSettings = Field(default_factory=BeltSettings)
    lumps: LumpSettings = Field(default_factory=LumpSettings)
    camera: CameraSettings = Field(default_factory=CameraSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    detections: DetectionSettings = Field(default_factory=DetectionSettings)
    arms: dict[str, SimulatedArmSettings] = setting(..., "The arms, by name.")
    sorter: dict[str, Any] = setting({}, "Sorting settings that differ from those of this cell.")

    @field_validator("arms")
    @classmethod
    def _has_arms(cls, arms: dict[str, SimulatedArmSettings]) -> dict[str, SimulatedArmSettings]:
        if not 1 <= len(arms) <= MAX_ARMS:
            raise ValueError(f"a scenario has 1 to {MAX_ARMS} arms")
        return arms

    @field_validator("lumps")
    @classmethod
    def _has_gangue(cls, lumps: LumpSettings) -> LumpSettings:
        if lumps.gangue_share < 0.001:
            raise ValueError("gangue_share must be at least 0.001, since it sets the rate of coal")
        return lumps

    @model_validator(mode="after")
    def _feed_fits_the_belt(self) -> Self:
        room = MAX_COVER * self.belt.width / self.lumps.median_length**2
        if self.lumps_per_metre > room:
            raise ValueError(
                f"that feed is {self.lumps_per_metre:.0f} lumps on each metre of belt, and about "
                f"{room:.0f} fit in one layer. Lower gangue_per_second, or speed up the belt"
            )
        return self

    @property
    def lumps_per_metre(self) -> float:
        return self.gangue_per_second / self.lumps.gangue_share / self.belt.speed


def shipped_scenarios() -> dict[str, Path]:
    folder = share_directory() / "config" / "scenarios"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_scenario(name_or_path: str | Path) -> Scenario:
    shipped = shipped_scenarios()
    path = shipped.get(str(name_or_path), Path(name_or_path).expanduser())
    if not path.exists():
        raise UserError(
            f"There is no scenario '{name_or_path}'. Give a file, or one of: {', '.join(shipped)}."
        )
    cure = f"Start from a copy of {shipped['nominal']}."
    document = read_versioned(path, "scenario", FORMAT_VERSION, cure)
    return load_settings(Scenario, document, str(path))


def changed(scenario: Scenario, changes: Mapping[str, Any]) -> Scenario:
    """A copy with some nested values changed, as in `{"belt": {"speed": 1.0}}`."""
    return load_settings(Scenario, merged(scenario.model_dump(), changes), "The scenario")


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}

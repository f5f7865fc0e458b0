"""What a training run can be told, and the presets."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import PositiveInt, field_validator

from gangue_base.errors import UserError
from gangue_base.settings import Settings, load_settings, setting
from gangue_perception.networks.architecture import SIZE_STEP

DEFAULT_EPOCHS = 200


class AugmentationSettings(Settings):
    scale: float = setting(1.4, "Frames grow or shrink by up to this factor.", within=(1, 4))
    stretch: float = setting(1.3, "The largest factor on width against height.", within=(1, 4))
    shift: float = setting(0.1, "How far a view may leave the frame, as a share.", within=(0, 0.5))
    rotation: float = setting(0, "The largest tilt. It loosens boxes.", unit="deg", within=(0, 45))
    perspective: float = setting(0, "The largest change of scale across a view.", within=(0, 0.4))
    flips: Literal["none", "left-right", "all"] = setting(
        "all", "'all' also turns square crops by right angles."
    )
    mosaic: float = setting(0, "The share of samples made of four frames.", within=(0, 1))
    paste: int = setting(5, "Patches of other frames tried on a view of few boxes.", within=(0, 20))
    brightness: float = setting(1.6, "The largest factor on brightness.", within=(1, 4))
    contrast: float = setting(1.4, "The largest factor on contrast and gamma.", within=(1, 4))
    colour: float = setting(0.5, "The strength of tints and saturation changes.", within=(0, 1))
    sharpness: float = setting(0.15, "The share of samples blurred or sharpened.", within=(0, 1))
    noise: float = setting(3, "The largest deviation of noise, in grey levels.", within=(0, 50))


class TrainingSettings(Settings):
    size: int = setting(640, "The input's longer side.", unit="px", within=(64, 4096))
    crop: int = setting(
        192,
        "The side of the crops trained on. It grows to hold large boxes, up to whole frames.",
        unit="px",
        within=(64, 4096),
    )
    epochs: int | None = setting(
        None,
        f"Samples of each frame. Without this and 'minutes', {DEFAULT_EPOCHS}.",
        within=(1, 100_000),
    )
    minutes: float | None = setting(
        None, "The time budget. The schedule is fitted to it.", unit="min", within=(0.001, 100_000)
    )
    batch: tuple[PositiveInt, ...] = setting(
        (16,), "Samples in a step, for each process. A list gives equal stages, one for each."
    )
    optimizer: Literal["muon", "adamw", "sgd"] = setting("muon", "SGD has Nesterov momentum 0.937.")
    learning_rate: float = setting(0.008, "At the top of each stage's cosine.", within=(1e-6, 1))
    final_learning_rate: float = setting(0.00004, "At the end of each stage.", within=(0, 1))
    weight_decay: float = setting(0.05, "On the convolutions' weights.", within=(0, 1))
    average_decay: float = setting(0.998, "Of the weights' moving average.", within=(0, 0.99999))
    teacher: str | None = setting(None, "A checkpoint whose feature maps are learnt as well.")
    validations: int = setting(20, "How many, spread evenly over the run.", within=(1, 10_000))
    validation_frames: int = setting(400, "The most frames in a validation.", within=(1, 1_000_000))
    patience: int = setting(8, "Stop after so many validations without gain.", within=(1, 10_000))
    seed: int = setting(0, "For the first weights, order and augmentation.", within=(0, 2**32 - 1))
    augmentation: AugmentationSettings = AugmentationSettings()

    @field_validator("size", "crop")
    @classmethod
    def _whole_cells(cls, pixels: int) -> int:
        if pixels % SIZE_STEP:
            raise ValueError(f"give a multiple of {SIZE_STEP}, such as {whole_cells(pixels)}")
        return pixels

    @field_validator("batch", mode="before")
    @classmethod
    def _one_stage(cls, batch: Any) -> Any:
        if not batch:
            raise ValueError("give at least one sample")
        return batch if isinstance(batch, list | tuple) else (batch,)


def whole_cells(pixels: float) -> int:
    return int(-(-pixels // SIZE_STEP)) * SIZE_STEP


_PAPERS = {"crop": 640, "optimizer": "sgd", "learning_rate": 0.01, "average_decay": 0.9999}
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "yolov5s-paper": _PAPERS
    | {
        "epochs": 200,
        "batch": 80,
        "final_learning_rate": 0.0001,
        "weight_decay": 0.0005,
        "augmentation": {
            "mosaic": 1,
            "stretch": 1,
            "paste": 0,
            "flips": "left-right",
            "contrast": 1,
            "sharpness": 0,
            "noise": 0,
        },
    },
    "yolov7-tiny-paper": _PAPERS
    | {
        "epochs": 100,
        "batch": (30, 10),
        "final_learning_rate": 0.0005,
        "weight_decay": 0.001,
        "patience": 20,  # the second stage begins by losing ground
        "augmentation": {
            "mosaic": 1,
            "stretch": 1,
            "paste": 0,
            "rotation": 10,
            "perspective": 0.1,
            "sharpness": 0,
            "noise": 10,
        },
    },
}


def training_settings(preset: str, *changes: Mapping[str, Any]) -> TrainingSettings:
    """A preset with changes laid over it, later ones last. A value of None changes nothing."""
    if preset not in PRESETS:
        raise UserError(f"Unknown preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    values = dict(PRESETS[preset])
    for change in changes:
        for key, value in change.items():
            if isinstance(value, Mapping) and isinstance(values.get(key), Mapping):
                values[key] = {**values[key], **value}
            elif value is not None:
                values[key] = value
    return load_settings(TrainingSettings, values, "Training settings")

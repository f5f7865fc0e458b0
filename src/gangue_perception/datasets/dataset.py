"""A data set as training and evaluation see it, whatever format it came from."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gangue_base.errors import UserError
from gangue_perception.datasets.labelme import embedded_image
from gangue_perception.datasets.splits import split_named
from gangue_perception.decoding import ScaleWatch
from gangue_perception.detections import Detections
from gangue_perception.images import is_image, read_image
from gangue_perception.preprocessing import resize


def class_key(name: str) -> str:
    """Names that differ only in letter case, spacing or Unicode form are one class."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path  # the image, or the Labelme file that embeds it
    size: tuple[int, int]  # upright width and height
    labels: Detections  # in pixels
    nir_path: Path | None = None
    bit_depth: int = 16  # of 16-bit files

    def load(self, channels: int = 3, watch: ScaleWatch | None = None) -> np.ndarray:
        """uint8 (height, width, channels): BGR, then near-infrared if four are asked for."""
        content = None if is_image(self.path) else embedded_image(self.path)
        bgr = read_image(self.path, self.bit_depth, watch, content=content)
        return bgr if channels == 3 else np.dstack([bgr, self.load_nir(watch)])

    def load_nir(self, watch: ScaleWatch | None = None) -> np.ndarray:
        if self.nir_path is None:
            raise UserError(
                f"{self.path} has no near-infrared partner, which a four-channel model needs. "
                "Put one of the same name under 'nir', beside 'images'."
            )
        nir = read_image(self.nir_path, self.bit_depth, watch, grey=True)
        return nir if nir.shape[::-1] == self.size else resize(nir, self.size)


@dataclass(frozen=True, eq=False)
class Dataset:
    root: Path
    format: str
    class_names: tuple[str, ...]
    splits: dict[str, list[Sample]]  # some of train, val and test, each in recording order
    simulated: bool = False
    split_by_order: bool = False  # `val` was cut from the end of the recording
    problems: list[str] = field(default_factory=list)  # files that could not be used
    notes: list[str] = field(default_factory=list)  # harmless, but worth knowing

    @property
    def samples(self) -> list[Sample]:
        return [sample for samples in self.splits.values() for sample in samples]

    @property
    def channels(self) -> int:
        return 4 if any(sample.nir_path for sample in self.samples) else 3

    def split(self, name: str) -> list[Sample]:
        """The images of train, val, test or all. There is at least one."""
        samples = self.samples if name == "all" else self.splits.get(split_named(name) or name)
        if not samples:
            present = ", ".join(f"{key} ({len(value)})" for key, value in self.splits.items())
            raise UserError(f"{self.root} has no images in the split '{name}'. It has {present}.")
        return samples

    def box_counts(self, split: str = "all") -> dict[str, int]:
        counts = Counter(
            i for sample in self.split(split) for i in sample.labels.class_ids.tolist()
        )
        return {name: counts[index] for index, name in enumerate(self.class_names)}

    def with_classes(self, class_names: Sequence[str]) -> "Dataset":
        """The same data in a model's class order. Classes are matched by name, never by index."""
        wanted = {class_key(name): index for index, name in enumerate(class_names)}
        counts = self.box_counts()
        if unknown := [name for name in counts if counts[name] and class_key(name) not in wanted]:
            raise UserError(
                f"{self.root} labels {', '.join(unknown)}, but the model knows only "
                f"{', '.join(class_names)}. Match them with --rename '{unknown[0]}=NAME', or "
                f"leave the class out with --rename '{unknown[0]}='."
            )
        new_ids = np.array([wanted.get(class_key(name), -1) for name in self.class_names], int)

        def reordered(sample: Sample) -> Sample:
            boxes, class_ids = sample.labels.boxes, new_ids[sample.labels.class_ids]
            return replace(sample, labels=Detections.labelled(boxes, class_ids, class_names))

        splits = {name: list(map(reordered, samples)) for name, samples in self.splits.items()}
        return replace(self, class_names=tuple(class_names), splits=splits)

"""Labelled frames at the input's scale, and the batches drawn from them. Sizes are (w, h)."""

import threading
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from gangue_perception.datasets import Sample
from gangue_perception.preprocessing import Letterbox, resize
from gangue_perception.training.assignment import Targets
from gangue_perception.training.augmentation import View, mosaic, random_view, relit
from gangue_perception.training.pasting import Paster
from gangue_perception.training.settings import AugmentationSettings, whole_cells

DEFAULT_CACHE_MB = 2000
ROOM_AROUND_BOXES = 1.5


class Batch(NamedTuple):
    images: torch.Tensor  # uint8: sample, height, width, channel
    targets: Targets

    @classmethod
    def of(cls, views: Sequence[View], device: torch.device) -> "Batch":
        images, *targets = (
            torch.from_numpy(array).to(device)
            for array in (
                np.stack([view.image for view in views]),
                np.repeat(np.arange(len(views)), [len(view.boxes) for view in views]),
                np.concatenate([view.classes for view in views]),
                np.concatenate([view.boxes for view in views]),
            )
        )
        return cls(images, Targets(*targets))


class Frames:
    """Keeps the first frames that fit its cache: in random order, evicting would gain nothing."""

    def __init__(
        self,
        samples: Sequence[Sample],
        input_size: tuple[int, int],
        channels: int,
        cache_mb: float = DEFAULT_CACHE_MB,
    ) -> None:
        self.samples, self.input_size, self.channels = samples, input_size, channels
        self._cache: dict[int, View] = {}
        self._free_bytes = cache_mb * 1e6
        self._lock = threading.Lock()
        self._paster = Paster(samples, self.__getitem__)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> View:
        if index in self._cache:
            return self._cache[index]
        sample = self.samples[index]
        image = resize(sample.load(self.channels), self._scaled_size(sample))
        frame = View(image, self._scaled_boxes(sample), sample.labels.class_ids)
        with self._lock:
            if image.nbytes <= self._free_bytes and index not in self._cache:
                self._free_bytes -= image.nbytes
                self._cache[index] = frame
        return frame

    def crop_size(self, side: int) -> tuple[int, int]:
        """A square of at least `side` that has room for nine boxes in ten, cut to the input."""
        boxes = np.concatenate([self._scaled_boxes(sample) for sample in self.samples])
        large = np.quantile((boxes[:, 2:] - boxes[:, :2]).max(1), 0.9)
        side = max(side, whole_cells(ROOM_AROUND_BOXES * large))
        return min(side, self.input_size[0]), min(side, self.input_size[1])

    def draw(
        self, number: int, size: tuple[int, int], settings: AugmentationSettings, seed: int
    ) -> View:
        """A run's sample `number`. It depends on nothing else, so a resumed run sees the same."""
        epoch, place = divmod(number, len(self))
        frame = self[int(_order(len(self), seed, epoch)[place])]
        rng = np.random.default_rng([seed, 1, number])
        if rng.random() < settings.mosaic:
            others = [self[int(index)] for index in rng.integers(len(self), size=3)]
            view = mosaic([frame, *others], size, settings, rng)
        else:
            view = random_view(frame, size, settings, rng)
        image, boxes, classes = self._paster.fill(view, settings, rng)
        return View(relit(image, settings, rng), boxes, classes)

    def _scaled_size(self, sample: Sample) -> tuple[int, int]:
        return Letterbox.fit(sample.size, self.input_size).scaled_size

    def _scaled_boxes(self, sample: Sample) -> np.ndarray:
        scale = np.divide(self._scaled_size(sample), sample.size, dtype=np.float32)
        return sample.labels.boxes * np.tile(scale, 2)


@lru_cache(maxsize=4)
def _order(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def input_size_for(samples: Sequence[Sample], longer_side: int) -> tuple[int, int]:
    """The smallest input that holds the commonest shape of frame."""
    size = Counter(sample.size for sample in samples).most_common(1)[0][0]
    width, height = (whole_cells(side * longer_side / max(size)) for side in size)
    return width, height


def spread(samples: Sequence[Sample], count: int) -> list[Sample]:
    """At most `count` samples, evenly from first to last."""
    count = min(count, len(samples))
    return [samples[index * len(samples) // count] for index in range(count)]

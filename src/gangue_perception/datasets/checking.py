"""What `gangue dataset check` reports. It decodes every image, as training will."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from gangue_base.errors import UserError
from gangue_perception.datasets.dataset import Dataset, Sample
from gangue_perception.datasets.near_copies import find_near_copies, thumbnail
from gangue_perception.images import read_ahead


def check_dataset(dataset: Dataset, on_image: Callable[[], None] = lambda: None) -> dict[str, Any]:
    problems = list(dataset.problems)
    readable: dict[str, list[Sample]] = defaultdict(list)
    thumbnails: dict[str, list[np.ndarray]] = defaultdict(list)
    for name, samples in dataset.splits.items():
        for sample, reading in zip(samples, read_ahead(_read, samples), strict=True):
            try:
                thumbnails[name].append(reading.result())
                readable[name].append(sample)
            except UserError as error:
                problems.append(str(error))
            on_image()
    near_copies = [
        {first: str(readable[first][other].path), second: str(readable[second][query].path)}
        for first, second in combinations(dataset.splits, 2)
        for query, other in find_near_copies(thumbnails[second], thumbnails[first])
    ]
    splits = {name: _counts(dataset, name) for name in dataset.splits}
    lacking = [
        f"The split '{name}' has no box of the class '{class_name}'."
        for name, counts in splits.items()
        for class_name, count in counts["boxes"].items()
        if not count
    ]
    sizes = Counter("{}x{}".format(*sample.size) for sample in dataset.samples)
    return {
        "format": dataset.format,
        **_counts(dataset, "all"),
        "channels": dataset.channels,
        "simulated": dataset.simulated,
        "image_sizes": dict(sizes.most_common()),
        "splits": splits,
        "split_by_order": dataset.split_by_order,
        "box_sides_px": _box_sides(dataset),
        "near_copies": near_copies,
        "problems": list(dict.fromkeys(problems)),
        "notes": dataset.notes + lacking,
    }


def _read(sample: Sample) -> np.ndarray:
    if sample.nir_path:
        sample.load_nir()
    return thumbnail(sample.load())


def _counts(dataset: Dataset, split: str) -> dict[str, Any]:
    samples = dataset.split(split)
    return {
        "images": len(samples),
        "background": sum(not sample.labels for sample in samples),
        "boxes": dataset.box_counts(split),
    }


def _box_sides(dataset: Dataset) -> dict[str, dict[str, list[float]]]:
    """For each class, the 5th, 50th and 95th percentiles of its boxes' short and long sides."""
    boxes = np.concatenate([sample.labels.boxes for sample in dataset.samples]).astype(float)
    class_ids = np.concatenate([sample.labels.class_ids for sample in dataset.samples])
    sides = np.sort(boxes[:, 2:] - boxes[:, :2], axis=1)
    summary = {}
    for class_id in np.unique(class_ids):
        short, long = np.percentile(sides[class_ids == class_id], (5, 50, 95), axis=0).T.round(1)
        summary[dataset.class_names[class_id]] = {"short": short.tolist(), "long": long.tolist()}
    return summary

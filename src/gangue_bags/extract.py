"""Chooses a bag's frames that are worth labelling, and writes them for Labelme."""

import bisect
import json
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gangue_bags.arrivals import Arrival
from gangue_base.files import replacing
from gangue_perception.datasets.labelme import MODEL_LABELLED
from gangue_perception.datasets.near_copies import find_near_copies, thumbnail
from gangue_perception.detections import Detections
from gangue_perception.images import NIR_FOLDER, write_image
from gangue_perception.pipeline import Pipeline, Sight
from gangue_perception.view_watch import is_dark
from gangue_ros import topics

LOOKS_PER_GAP = 4

Frames = Callable[[], Iterable[Arrival]]


class Candidate(NamedTuple):
    seconds: float
    doubt: float
    thumbnail: np.ndarray


def choose_frames(frames: Frames, pipeline: Pipeline, count: int, gap: float) -> list[Candidate]:
    """The least certain first. No two are within `gap` seconds, or show the same picture."""
    candidates = [
        Candidate(seconds, _doubt(sight.detections), thumbnail(sight.images[0]))
        for seconds, sight in _sights(frames(), pipeline, gap / LOOKS_PER_GAP)
        if not is_dark(sight.images[0])
    ]
    chosen: list[Candidate] = []
    times: list[float] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.doubt):
        place = bisect.bisect(times, candidate.seconds)
        neighbours = times[max(place - 1, 0) : place + 1]
        if any(abs(candidate.seconds - seconds) < gap for seconds in neighbours):
            continue
        if any(find_near_copies([candidate.thumbnail], [other.thumbnail for other in chosen])):
            continue
        chosen.append(candidate)
        times.insert(place, candidate.seconds)
        if len(chosen) == count:
            break
    return chosen


def write_frames(
    frames: Frames, pipeline: Pipeline, chosen: list[Candidate], gap: float, out: Path
) -> dict[float, Path]:
    """Files are named by time, which keeps their order. One that exists is left as it is."""
    wanted, written = {candidate.seconds for candidate in chosen}, {}
    for seconds, sight in _sights(frames(), pipeline, gap / LOOKS_PER_GAP):
        if seconds in wanted:
            name = f"{datetime.fromtimestamp(seconds, UTC):%Y%m%d-%H%M%S-%f}"[:-3]
            written[seconds] = image = out / f"{name}.png"
            if not image.with_suffix(".json").exists():
                _write(sight, image, pipeline.detector.info.score_threshold)
    return written


def _sights(
    frames: Iterable[Arrival], pipeline: Pipeline, period: float
) -> Iterator[tuple[float, Sight]]:
    due = -np.inf
    for seconds, topic, message in frames:
        is_nir = topic == topics.NIR_IMAGE
        if seconds >= due and (sight := pipeline.add(message, seconds, is_nir=is_nir)):
            due = seconds + period
            yield seconds, sight


def _doubt(detections: Detections) -> float:
    """A box that scores a half counts 1, and a sure one 0."""
    return float(np.square(1 - np.abs(2 * detections.scores - 1)).sum())


def _write(sight: Sight, image: Path, threshold: float) -> None:
    bgr, *nir = sight.images
    write_image(image, bgr)
    if nir:
        write_image(image.parent / NIR_FOLDER / image.name, nir[0][..., 0])
    shapes: list[dict[str, object]] = [
        {
            "label": name,
            "points": [[round(x0, 1), round(y0, 1)], [round(x1, 1), round(y1, 1)]],
            "group_id": None,
            "description": f"{MODEL_LABELLED}, score {score:.2f}",
            "shape_type": "rectangle",
            "flags": {},
        }
        for name, score, (x0, y0, x1, y1) in sight.detections
        if score >= threshold
    ]
    document = {
        "version": "5.4.1",
        "flags": {MODEL_LABELLED: True},
        "shapes": shapes,
        "imagePath": image.name,
        "imageData": None,
        "imageHeight": bgr.shape[0],
        "imageWidth": bgr.shape[1],
    }
    with replacing(image.with_suffix(".json")) as draft:
        draft.write_text(json.dumps(document, indent=2, ensure_ascii=False), "utf-8")

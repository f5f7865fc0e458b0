"""Detection over image files and folders."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from gangue_base.errors import UserError
from gangue_perception.decoding import ScaleWatch
from gangue_perception.detections import Detections
from gangue_perception.detector import Detector
from gangue_perception.drawing import draw_detections, draw_heat_map
from gangue_perception.images import (
    BOXES_SUFFIX,
    HEAT_SUFFIX,
    is_image,
    list_files,
    nir_partner,
    read_ahead,
    read_image,
    write_image,
)


def find_images(paths: Sequence[Path]) -> list[Path]:
    """The files given, and the images below the folders given."""
    images = []
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file or folder {path}.")
        found = [path]
        if path.is_dir():
            found = list(filter(is_image, list_files(path)))
        if not found:
            raise UserError(f"{path} holds no JPEG, PNG, BMP, TIFF or WebP images.")
        images += found
    return list(dict.fromkeys(images))


def detect_files(
    detector: Detector,
    images: Sequence[Path],
    *,
    bit_depth: int = 16,
    watch: ScaleWatch | None = None,
    nir: Path | None = None,
    out: Path | None = None,
    heat_map: bool = False,
) -> Iterator[tuple[Path, Detections | UserError]]:
    """Each image's boxes, or why it has none. Pictures go to `out`, if that is given."""

    def read(image: Path) -> tuple[np.ndarray, np.ndarray | None]:
        bgr = read_image(image, bit_depth, watch)
        if detector.info.channels == 3:
            return bgr, None
        if not (partner := nir or nir_partner(image)):
            raise UserError(
                f"{image} has no near-infrared partner, which '{detector.info.name}' needs. Give "
                "--nir, or put one of the same name in a folder 'nir' beside the image."
            )
        return bgr, read_image(partner, bit_depth, watch, grey=True)

    names = _picture_names(images) if out else {}
    for image, reading in zip(images, read_ahead(read, images), strict=True):
        try:
            frame = reading.result()
            detections = detector.detect(*frame)
        except UserError as error:
            yield image, error if str(image) in str(error) else UserError(f"{image}: {error}")
            continue
        if out:
            write_image(out / (names[image] + BOXES_SUFFIX), draw_detections(frame[0], detections))
        if out and heat_map:
            boxes, scores, placement = detector.candidates(*frame)
            heat = draw_heat_map(frame[0], placement.to_source(boxes), scores)
            write_image(out / (names[image] + HEAT_SUFFIX), draw_detections(heat, detections))
        yield image, detections


def _picture_names(images: Sequence[Path]) -> dict[Path, str]:
    """Folders are kept, and suffixes where needed, so that no picture replaces another."""
    full = {image: image.parent.resolve() / image.name for image in images}
    top = os.path.commonpath([path.parent for path in full.values()])
    stems = Counter(path.with_suffix("") for path in full.values())
    return {
        image: str(
            (path if stems[path.with_suffix("")] > 1 else path.with_suffix("")).relative_to(top)
        )
        for image, path in full.items()
    }

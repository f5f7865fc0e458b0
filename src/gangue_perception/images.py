"""Image files: finding, reading and writing them. EXIF rotation is always applied."""

import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from PIL import ExifTags, Image

from gangue_base.errors import UserError
from gangue_base.files import replacing
from gangue_perception.decoding import BadFrame, ScaleWatch, decompress, open_header, to_eight_bits

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
BOXES_SUFFIX, HEAT_SUFFIX = DRAWN_SUFFIXES = ".boxes.jpg", ".heat.jpg"
NIR_FOLDER = "nir"
MAX_FILES = 1_000_000
MAX_IMAGE_BYTES = 600_000_000  # holds the most pixels, uncompressed, in four 16-bit channels
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
# For each EXIF orientation: whether to transpose, and then cv2.flip's code.
_TURNS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}

Item = TypeVar("Item")
Result = TypeVar("Result")


class ImageHeader(NamedTuple):
    size: tuple[int, int]  # upright width and height
    is_turned: bool  # stored on its side


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def recording_order(path: Path) -> list[str | int]:
    """A sort key that puts frame9 before frame10."""
    pieces = re.split(r"([0-9]+)", str(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def list_files(folder: Path) -> list[Path]:
    """The files below `folder` in recording order, but for hidden ones, `nir` and our drawings."""
    files: list[Path] = []
    visited = {folder.resolve()}

    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        wanted, folders[:] = sorted(folders), []
        for name in wanted:
            target = Path(parent, name).resolve()
            if name[0] != "." and name not in ("__MACOSX", NIR_FOLDER) and target not in visited:
                visited.add(target)
                folders.append(name)
        names = [name for name in names if name[0] != "." and not name.endswith(DRAWN_SUFFIXES)]
        files += [Path(parent, name) for name in names]
        if len(files) > MAX_FILES:
            raise UserError(f"{folder} holds over a million files. Give a folder inside it.")
    return sorted(files, key=recording_order)


def beside_images(image: Path, folder: str) -> Path | None:
    """The image's folder, with `folder` in the place of the last `images` in its path."""
    parts = list(image.parent.parts)
    for index in reversed(range(len(parts))):
        if parts[index].lower() == "images":
            return Path(*parts[:index], folder, *parts[index + 1 :])
    return None


def nir_partner(image: Path) -> Path | None:
    """The file of the same stem under `nir`, which lies beside `images` or beside the image."""
    for folder in (beside_images(image.absolute(), NIR_FOLDER), image.parent / NIR_FOLDER):
        if folder and folder.is_dir():
            return _images_by_stem(folder, folder.stat().st_mtime_ns).get(image.stem)
    return None


def read_header(path: Path, content: bytes | None = None) -> ImageHeader:
    with (
        _naming(path),
        path.open("rb") if content is None else io.BytesIO(content) as stream,
        open_header(stream, _FORMATS) as header,
    ):
        width, height = header.size
        if header.format == "TIFF":  # Pillow turns a TIFF's size in some versions only
            tags = header.getexif()
            width, height = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        is_turned = _orientation(header) in (5, 6, 7, 8)
    return ImageHeader((height, width) if is_turned else (width, height), is_turned)


def read_image(
    path: Path,
    bit_depth: int = 16,
    watch: ScaleWatch | None = None,
    *,
    grey: bool = False,
    content: bytes | None = None,
) -> np.ndarray:
    """Upright 8-bit pixels: (height, width, 3) BGR, or (height, width) if `grey`.

    `content` is given for an image that `path` only embeds.
    """
    with _naming(path):
        if content is None and path.stat().st_size > MAX_IMAGE_BYTES:
            raise BadFrame("too_large", "The file is over the limit of 600 MB for an image.")
        data = path.read_bytes() if content is None else content
        with open_header(io.BytesIO(data), _FORMATS) as header:
            # OpenCV turns a TIFF whatever it is told.
            orientation = 1 if header.format == "TIFF" else _orientation(header)
            pixels = to_eight_bits(decompress(data, header), bit_depth, watch)
    transpose, flip = _TURNS.get(orientation, (False, None))
    if transpose:
        pixels = cv2.transpose(pixels)
    if flip is not None:
        pixels = cv2.flip(pixels, flip)
    if grey == (pixels.ndim == 2):
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if grey else cv2.COLOR_GRAY2BGR)


def read_ahead(read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Future[Result]]:
    """Reads on other threads, in order, and only a few images ahead of their use."""
    workers = min(len(os.sched_getaffinity(0)), 4)
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(read, item))
            if len(pending) > 2 * workers:
                yield pending.popleft()
        yield from pending


def write_image(path: Path, pixels: np.ndarray) -> None:
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


def _orientation(header: Image.Image) -> int:
    # Asking a PNG for EXIF that it hasn't shown would decode all of it.
    if header.format == "TIFF" or "exif" in header.info:
        return header.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


@lru_cache(maxsize=16)
def _images_by_stem(folder: Path, modified: int) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.iterdir()) if is_image(path)}


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error
    except BadFrame as error:
        raise UserError(f"{path}: {error} Replace or remove the file.") from error

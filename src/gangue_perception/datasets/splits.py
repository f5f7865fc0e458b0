"""Which images are for training, validation and test."""

import re
from pathlib import Path
from typing import TypeVar

SPLITS = ("train", "val", "test")
VALIDATION_SHARE = 0.2
_SPLIT_NAME = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:[ _-]?set)?[ _-]?[0-9]*")

T = TypeVar("T")


def split_named(name: str) -> str | None:
    """The split that 'Train', 'valid' or 'val2017' stands for."""
    match = _SPLIT_NAME.fullmatch(name.lower())
    return match[1] if match else None


def split_of_folder(path: Path, root: Path) -> str | None:
    """The split that a folder between `root` and the file is named after."""
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    return next(filter(None, map(split_named, folders)), None)


def split_by_order(frames: list[T]) -> tuple[list[T], list[T]]:
    """One cut, since neighbouring frames show the same lumps and a random split would leak."""
    cut = max(1, len(frames) - max(1, round(len(frames) * VALIDATION_SHARE)))
    return frames[:cut], frames[cut:]

"""What the readers of all formats share: the files to read, and what they make of them."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from gangue_base.errors import UserError
from gangue_perception.images import is_image, list_files

MAX_LABEL_BYTES = 500_000_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Label(NamedTuple):
    class_name: str
    box: tuple[float, float, float, float]
    place: str  # in its file, such as "line 3"

    @classmethod
    def around(cls, name: Any, xs: Iterable[Any], ys: Iterable[Any], place: str) -> "Label":
        """The box around points, which may be corners in any order, or an outline."""
        columns, rows = coordinates(xs, place), coordinates(ys, place)
        if not (name := clean_name(name)):
            raise ValueError(f"{place} needs a class name")
        if _CONTROL.search(name):
            raise ValueError(f"{place} has a control character in its class name, {name!r}")
        return cls(name, (min(columns), min(rows), max(columns), max(rows)), place)


@dataclass
class Entry:
    """One image as its label file describes it, not yet checked against the image."""

    image: Path
    label_file: Path | None = None
    labels: list[Label] = field(default_factory=list)
    labelled_size: tuple[int, int] | None = None
    normalised: bool = False
    split: str | None = None


@dataclass
class Source:
    root: Path
    config: dict[Any, Any]  # data.yaml, if there is one
    class_names: list[str] = field(default_factory=list)  # if the format declares them
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def files(self) -> list[Path]:
        return list_files(self.root)

    @cached_property
    def images(self) -> list[Path]:
        """All but the masks and previews that converters leave beside a VOC set."""
        return [
            path
            for path in self.files
            if is_image(path)
            and not path.parent.name.startswith(("SegmentationClass", "SegmentationObject"))
            and path.parent.name not in ("Visualization", "AnnotationsVisualization")
        ]

    def with_suffix(self, suffix: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() == suffix]

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Records a fault in one file and goes on, so that a check lists them all."""
        try:
            yield
        except UserError as error:
            self.problems.append(str(error))
        except KeyError as error:
            self.problems.append(f"{path}: the field {error} is missing.")
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            self.problems.append(f"{path}: {str(error).rstrip('.')}.")

    def note(self, paths: list[Path], what: str) -> None:
        if paths:
            self.notes.append(f"{what}: {len(paths)}, such as {paths[0]}.")

    def find_image(self, label_file: Path, *names: PureWindowsPath) -> Path | None:
        """The image with the first of these stems that exists, in the folder most like theirs.

        Paths inside label files are often another computer's, so they serve only as hints.
        """
        for name in names:
            if candidates := self._by_stem.get(name.stem.casefold()):
                context = {*label_file.parts, *label_file.stem.split("_"), *name.parts}
                ranks = {
                    path: (
                        path.parent == label_file.parent.joinpath(*name.parent.parts),
                        len(context.intersection(path.parent.parts)),
                        any(path.name == other.name for other in names),
                    )
                    for path in candidates
                }
                best, *others = sorted(ranks, key=ranks.__getitem__, reverse=True)
                if others and ranks[others[0]] == ranks[best]:
                    raise ValueError(f"it could label {best} or {others[0]}. Rename one of them")
                return best
        return None

    def with_background(self, entries: list[Entry]) -> list[Entry]:
        """For formats with a file for each image: an image without one shows an empty belt."""
        labelled = {entry.image for entry in entries}
        return entries + [Entry(image) for image in self.images if image not in labelled]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in self.images:
            index[path.stem.casefold()].append(path)
        return index


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise UserError(f"{path} is over the limit of 500 MB for a label file.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in read_bytes(path).decode("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid UTF-8 JSON: {error}.") from None


def clean_name(name: Any) -> str:
    """A class name with plain spaces, and with accents as one character, whoever typed it."""
    return "" if name is None else " ".join(unicodedata.normalize("NFC", str(name)).split())


def coordinates(values: Iterable[Any], place: str) -> list[float]:
    numbers = []
    for value in values:
        try:
            numbers.append(float(value))
        except (TypeError, ValueError):
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise ValueError(f"{place} has {value!r:.40} where a coordinate belongs")
    return numbers


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """LabelImg writes 0x0 when it couldn't tell."""
    size = round(float(width or 0)), round(float(height or 0))
    return size if all(size) else None

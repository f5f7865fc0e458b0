"""YOLO: a text file for each image, with a class index and coordinates from 0 to 1 on each row."""

from pathlib import Path, PureWindowsPath
from typing import Any

from gangue_base.errors import UserError
from gangue_perception.datasets.source import Entry, Label, Source, clean_name, read_lines
from gangue_perception.datasets.splits import split_named
from gangue_perception.images import beside_images, is_image, list_files

NAME_FILES = ("classes.txt", "obj.names", "classes.names")
OVERSHOOT = 0.1


def read(source: Source) -> list[Entry]:
    if "kpt_shape" in source.config:
        raise UserError(f"{source.root} labels key points. Export it for object detection.")
    source.class_names = _class_names(source)
    listed = listed_images(source) or [(image, None) for image in source.images]
    texts = _LabelFiles()
    label_files = {image: texts.take(image) for image, _ in listed}
    if not any(label_files.values()):
        label_files |= _labels_elsewhere(source)
    entries = []
    for image, split in listed:
        entry = Entry(image, label_files[image], normalised=True, split=split)
        with source.reading(entry.label_file or image):
            if entry.label_file:
                rows = enumerate(read_lines(entry.label_file), start=1)
                entry.labels = [
                    _parse_row(row, f"line {number}", source.class_names)
                    for number, row in rows
                    if row and not row.startswith("#")
                ]
            entries.append(entry)
    source.note(texts.unused(), "Label files without an image")
    return entries


class _LabelFiles:
    """Finds an image's text file under `labels`, or else beside it."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}
        self._taken: set[Path] = set()

    def take(self, image: Path) -> Path | None:
        twins = (beside_images(image, name) for name in ("labels", "Labels"))
        for folder in filter(None, (*twins, image.parent, image.parent.with_name("labels"))):
            if folder not in self._folders:
                texts = folder.glob("[!.]*.[tT][xX][tT]")
                self._folders[folder] = {path.stem.casefold(): path for path in texts}
            if found := self._folders[folder].get(image.stem.casefold()):
                self._taken.add(found)
                return found
        return None

    def unused(self) -> list[Path]:
        texts = {path for folder in self._folders.values() for path in folder.values()}
        return sorted(path for path in texts - self._taken if path.name not in NAME_FILES)


def _labels_elsewhere(source: Source) -> dict[Path, Path]:
    """The text file of each image, where they are in a folder of another name, such as `txt`."""
    found: dict[Path, Path] = {}
    for path in source.with_suffix(".txt"):
        with source.reading(path):
            image = source.find_image(path, PureWindowsPath(path.name))
            if image and found.setdefault(image, path) != path:
                raise ValueError(f"{found[image]} labels {image} too. Remove one")
    return found


def _parse_row(row: str, place: str, class_names: list[str]) -> Label:
    try:
        index, *values = map(float, row.split())
    except ValueError:
        raise ValueError(
            f"{place} is '{row:.60}', but must be numbers with decimal points, between spaces"
        ) from None
    if not (index.is_integer() and 0 <= index < len(class_names)):
        raise ValueError(f"{place} has class {index:g}, not one of 0 to {len(class_names) - 1}")
    if len(values) < 4 or len(values) % 2:
        raise ValueError(
            f"{place} has {len(values) + 1} numbers. A row is 'class x y width height', or a "
            "class and the x y of each corner of a polygon"
        )
    for value in values:
        if not -OVERSHOOT <= value <= 1 + OVERSHOOT:
            raise ValueError(f"{place} has {value:g}. Coordinates are shares of the image, 0 to 1")
    xs, ys = values[::2], values[1::2]
    if len(values) == 4:
        if min(values[2:]) < 0:
            raise ValueError(f"{place} has a negative width or height")
        xs, ys = ([centre - side / 2, centre + side / 2] for centre, side in (xs, ys))
    return Label.around(class_names[int(index)], xs, ys, place)


def _class_names(source: Source) -> list[str]:
    names = source.config.get("names")
    files = [path for path in source.files if path.name in NAME_FILES]
    lists = [list(filter(None, read_lines(path))) for path in files]
    if names is None:
        for path, other in zip(files, lists, strict=True):
            if other != lists[0]:
                raise UserError(f"{files[0]} and {path} list different classes. Make them agree.")
        names = lists[0] if lists else None
    if isinstance(names, dict):
        by_index = {str(index): name for index, name in names.items()}
        names = [by_index.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(n, str | int) for n in names):
        raise UserError(
            f"{source.root} doesn't name its classes from 0 on. Put them in order in data.yaml, "
            "as in 'names: [coal, gangue]'."
        )
    names = list(map(clean_name, names))
    places = {name.casefold(): index for index, name in enumerate(names)}
    for path, listed in zip(files, lists, strict=True):
        if any(places.get(clean_name(name).casefold(), i) != i for i, name in enumerate(listed)):
            raise UserError(
                f"{path} has the classes in another order than data.yaml ({', '.join(names)}). "
                "Correct the one that the labels don't follow."
            )
    return names


def listed_images(source: Source) -> list[tuple[Path, str | None]]:
    """The images of the splits that data.yaml names."""
    places: dict[Path, str | None] = {}
    for key, value in source.config.items():
        if not (split := split_named(str(key))):
            continue
        for name in filter(None, value if isinstance(value, list) else [value]):
            if place := _locate(source, name):
                # One folder given for two splits is an unsplit folder.
                places[place] = "train" if places.get(place, split) != split else split
            elif split == "test":  # Roboflow names one even when it exports none
                source.notes.append(f"The test split, '{name}', does not exist.")
            else:
                raise UserError(f"data.yaml has '{key}: {name}', which is not in {source.root}.")
    listed = [(image, split) for place, split in places.items() for image in _images(source, place)]
    if "val" in places.values() and all(split != "val" for _, split in listed):
        raise UserError(
            f"{source.root}: the split 'val' has no images. Add some, or take 'val' out of "
            "data.yaml to validate on the end of the recording."
        )
    return listed


def _locate(source: Source, name: Any, *bases: Path) -> Path | None:
    """Tries ever shorter tails of the path, since it may be Roboflow's or another computer's."""
    path = Path(str(name).replace("\\", "/"))
    declared = source.root / str(source.config.get("path") or "").replace("\\", "/")
    bases = (*bases, source.root, declared)
    # What lies inside the data set comes first: a copy must not read its original.
    tails = [Path(*path.parts[start:]) for start in range(len(path.parts) or 1)]
    inside = [tail for tail in tails if not tail.is_absolute() and ".." not in tail.parts]
    for tail in [*inside[:1], path, *(tail for tail in inside[1:] if len(tail.parts) > 1)]:
        for base in bases:
            for spelling in (tail, _other_spelling(tail)):
                if (base / spelling).exists():
                    return base / spelling
    return None


def _other_spelling(path: Path) -> Path:
    return Path(*({"val": "valid", "valid": "val"}.get(part, part) for part in path.parts))


def _images(source: Source, place: Path) -> list[Path]:
    """Those in a folder, or those that a text file lists."""
    if place.is_dir():
        return list(filter(is_image, list_files(place)))
    lines = filter(None, read_lines(place))
    return [_locate(source, line, place.parent) or place.parent / line for line in lines]

"""COCO: one JSON file for each split, with boxes as x, y, width and height in pixels."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from gangue_perception.datasets.source import (
    Entry,
    Label,
    Source,
    clean_name,
    coordinates,
    read_json,
    stated_size,
)
from gangue_perception.datasets.splits import split_named, split_of_folder


def read(source: Source, only: Path | None = None) -> list[Entry]:
    entries = []
    for path in [only] if only else source.with_suffix(".json"):
        with source.reading(path):
            document = read_json(path)
            if is_coco(document):
                entries += _read_file(source, path, document)
    if not only:
        listed = {entry.image for entry in entries}
        unlisted = [image for image in source.images if image not in listed]
        source.note(unlisted, "Images that no COCO file lists, left out")
    # Roboflow lists a parent category that nothing is labelled with.
    used = {label.class_name for entry in entries for label in entry.labels}
    source.class_names = [name for name in source.class_names if name in used]
    return entries


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and "categories" in document


def _read_file(source: Source, path: Path, document: dict[str, Any]) -> list[Entry]:
    names = {str(item["id"]): clean_name(item["name"]) for item in document["categories"]}
    source.class_names += names.values()
    in_name = filter(None, map(split_named, re.split(r"[\W_]", path.stem)))
    split = next(in_name, None) or split_of_folder(path, source.root)
    entries: dict[str, Entry | None] = {}
    for item in document["images"]:
        if (image_id := str(item["id"])) in entries:
            raise ValueError(f"two images have the id {image_id}")
        entries[image_id] = None
        with source.reading(path):
            if not (image := source.find_image(path, PureWindowsPath(item["file_name"]))):
                raise ValueError(f"its image '{item['file_name']}' is not in {source.root}")
            size = stated_size(item.get("width"), item.get("height"))
            entries[image_id] = Entry(image, path, labelled_size=size, split=split)
    for number, annotation in enumerate(document.get("annotations", []), start=1):
        place = f"annotation {annotation.get('id', number)}"
        with source.reading(path):
            if (image_id := str(annotation["image_id"])) not in entries:
                raise ValueError(f"{place} is for image {image_id}, which is not listed")
            if entry := entries[image_id]:
                entry.labels.append(_parse_annotation(annotation, names, place))
    return list(filter(None, entries.values()))


def _parse_annotation(annotation: dict[str, Any], names: dict[str, str], place: str) -> Label:
    if (category := str(annotation["category_id"])) not in names:
        raise ValueError(f"{place} has category {category}, which is not listed")
    if annotation.get("iscrowd") not in (None, 0, "0"):
        raise ValueError(f"{place} is a crowd. Box each lump, or set iscrowd to 0 if it is one")
    box = coordinates(annotation.get("bbox") or (), place)
    if len(box) != 4 or min(box[2:]) < 0:
        raise ValueError(f"{place} needs a bbox of x, y, width and height, not {box}")
    x, y, width, height = box
    return Label.around(names[category], (x, x + width), (y, y + height), place)

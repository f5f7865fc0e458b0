"""Pascal VOC, which LabelImg saves: an XML file for each image, with boxes in pixels."""

from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from gangue_base.errors import UserError
from gangue_perception.datasets.source import (
    Entry,
    Label,
    Source,
    read_bytes,
    read_lines,
    stated_size,
)
from gangue_perception.datasets.splits import split_named


def read(source: Source) -> list[Entry]:
    entries, orphans = [], []
    for path in source.with_suffix(".xml"):
        with source.reading(path):
            document = _parse(path)
            if document.tag != "annotation":
                continue
            stated = PureWindowsPath((document.findtext("filename") or "").strip())
            if not (image := source.find_image(path, PureWindowsPath(path.name), stated)):
                orphans.append(path)
                continue
            objects = enumerate(document.findall("object"), start=1)
            labels = [_parse_object(item, f"object {number}") for number, item in objects]
            size = stated_size(document.findtext("size/width"), document.findtext("size/height"))
            entries.append(Entry(image, path, labels, size))
    source.note(orphans, "Label files without an image")
    entries = source.with_background(entries)
    splits = _image_sets(source)
    for entry in entries:
        entry.split = splits.get(entry.image.stem) or splits.get(entry.image.name)
    return entries


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not valid UTF-8 XML: {error}.") from None


def _parse_object(item: ElementTree.Element, place: str) -> Label:
    texts = [item.findtext(f"bndbox/{key}", "") for key in ("xmin", "ymin", "xmax", "ymax")]
    try:
        corners = list(map(float, texts))
    except ValueError:
        raise ValueError(f"{place} needs a bndbox of four numbers, not {texts}") from None
    return Label.around(item.findtext("name"), corners[::2], corners[1::2], place)


def _image_sets(source: Source) -> dict[str, str]:
    """The split of each stem that ImageSets/Main/train.txt and its fellows list."""
    lists = {path.stem: path for path in source.with_suffix(".txt") if path.parent.name == "Main"}
    splits: dict[str, str] = {}
    for name in sorted(lists, key=lambda name: name != "trainval"):
        if split := "train" if name == "trainval" else split_named(name):
            splits |= dict.fromkeys(read_lines(lists[name]), split)
    return splits

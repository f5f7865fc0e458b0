"""From a path to a checked data set: recognising the format, and what holds for all of them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from gangue_base.errors import UserError
from gangue_base.files import read_yaml
from gangue_perception.datasets import coco, labelme, voc, yolo
from gangue_perception.datasets.dataset import Dataset, Sample, class_key
from gangue_perception.datasets.source import Entry, Source, clean_name, read_json
from gangue_perception.datasets.splits import (
    SPLITS,
    split_by_order,
    split_named,
    split_of_folder,
)
from gangue_perception.decoding import ScaleWatch
from gangue_perception.detections import Detections
from gangue_perception.images import is_image, nir_partner, read_header, recording_order
from gangue_perception.preprocessing import same_view

_READERS = {"yolo": yolo.read, "labelme": labelme.read, "voc": voc.read, "coco": coco.read}
_CONFIG_NAMES = ("data.yaml", "data.yml", "dataset.yaml")


def load_dataset(
    path: str | Path, rename: Mapping[str, str] | None = None, *, strict: bool = True
) -> Dataset:
    """Reads a folder, a data.yaml or a COCO file. Only the headers of most images are read.

    `rename` maps class names; an empty new name leaves a class out. Unless `strict`, faulty files
    are listed in the result's `problems` instead of being refused.
    """
    source, coco_file = _open(Path(path).expanduser().resolve())
    format_name = "coco" if coco_file else _recognise(source)
    entries = coco.read(source, coco_file) if coco_file else _READERS[format_name](source)
    class_names, class_ids = _classes(source, entries, rename or {})
    bit_depth = _bit_depth(source)
    splits: dict[str, list[Sample]] = {name: [] for name in SPLITS}
    for entry in _assign_splits(source, entries):
        with source.reading(entry.label_file or entry.image):
            sample = _sample(entry, class_names, class_ids, bit_depth)
            splits[entry.split or "train"].append(sample)
    if by_order := bool(splits["train"] and not splits["val"]):
        splits["train"], splits["val"] = split_by_order(splits["train"])
    dataset = Dataset(
        source.root,
        format_name,
        class_names,
        {name: samples for name, samples in splits.items() if samples},
        simulated=source.config.get("simulated") not in (None, False, "no", "false"),
        split_by_order=by_order,
        problems=source.problems,
        notes=source.notes,
    )
    _check_pixels(source, dataset)
    if source.problems and (strict or not dataset.splits):
        others = len(source.problems) - 1
        more = f" 'gangue dataset check' lists {others} more." if others and strict else ""
        raise UserError(source.problems[0] + more)
    if not dataset.splits:
        raise UserError(f"{source.root} holds no images. Give the folder above images and labels.")
    return dataset


def parse_renames(pairs: Iterable[str] | None) -> dict[str, str]:
    """The command line's OLD=NEW pairs."""
    renames = {}
    for pair in pairs or ():
        old, equals, new = pair.partition("=")
        if not equals:
            raise UserError(f"Cannot rename '{pair}'. Write OLD=NEW, as in 'rock=gangue'.")
        renames[old] = new
    return renames


def _open(path: Path) -> tuple[Source, Path | None]:
    """The source, and the one COCO file to read if that is what `path` is."""
    if not path.exists():
        raise UserError(f"There is no data set at {path}.")
    if path.suffix.lower() in (".yaml", ".yml"):
        return Source(path.parent, read_yaml(path)), None
    root, coco_file = path, None
    if path.is_file():
        if path.suffix.lower() != ".json" or not coco.is_coco(read_json(path)):
            raise UserError(f"{path} is not a data set. Give a folder, data.yaml or a COCO file.")
        root, coco_file = path.parent, path
        if root.name.lower() == "annotations":
            root = root.parent
    configs = [root / name for name in _CONFIG_NAMES if (root / name).is_file()]
    if not configs:
        configs = [file for file in root.glob("[!.]*.yaml") if "names" in read_yaml(file)]
        if len(configs) > 1:
            raise UserError(f"{root} holds {configs[0].name} and {configs[1].name}. Give one.")
    return Source(root, read_yaml(configs[0]) if configs else {}), coco_file


def _recognise(source: Source) -> str:
    if stated := source.config.get("format"):
        if str(stated).lower() not in _READERS:
            raise UserError(f"{source.root}: the format '{stated}' is not {', '.join(_READERS)}.")
        return str(stated).lower()
    stems = {image.stem.casefold() for image in source.images}
    found = {
        name
        for name, suffix in (("yolo", ".txt"), ("voc", ".xml"))
        if any(path.stem.casefold() in stems for path in source.with_suffix(suffix))
    }
    # Whoever converts labels for YOLO often leaves the originals beside them.
    lists_splits = any(split_named(str(key)) for key in source.config)
    if lists_splits and ("yolo" in found or not stems):
        return "yolo"
    for path in source.with_suffix(".json"):
        names_an_image = path.stem.casefold() in stems
        if not (names_an_image and "labelme" in found):
            found |= _formats_of_json(path, names_an_image)
    if len(found) > 1:
        raise UserError(
            f"{source.root} holds {' and '.join(sorted(found))} labels. Say which to read in its "
            f"data.yaml, as in 'format: {min(found)}'."
        )
    if not found and not lists_splits:
        raise UserError(
            f"{source.root} holds no images with YOLO, Labelme, LabelImg or COCO labels. Give the "
            "folder that has both the images and the labels below it."
        )
    return found.pop() if found else "yolo"


def _formats_of_json(path: Path, names_an_image: bool) -> set[str]:
    """None for other JSON, such as a camera's notes on each frame."""
    try:
        document = read_json(path)
    except UserError:
        if names_an_image:
            return {"labelme"}  # whose reader lists it among the broken files
        raise
    if coco.is_coco(document):
        return {"coco"}
    return {"labelme"} if isinstance(document, dict) and "shapes" in document else set()


def _bit_depth(source: Source) -> int:
    stated = str(source.config.get("bit_depth", 16)).removesuffix(".0")
    if stated not in map(str, range(8, 17)):
        raise UserError(f"{source.root}: bit_depth is {stated}. Give a number from 8 to 16.")
    return int(stated)


def _classes(
    source: Source, entries: list[Entry], rename: Mapping[str, str]
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The final names, and the index of each name as the files spell it, unless it is left out."""
    stored = source.config.get("rename") or {}
    if not isinstance(stored, dict):
        raise UserError(f"{source.root}: write the renaming as 'rename: {{rock: gangue}}'.")
    pairs = [*stored.items(), *rename.items()]
    renames = {class_key(str(old)): clean_name(new) for old, new in pairs}
    used = {label.class_name for entry in entries for label in entry.labels}
    spellings = source.class_names or sorted(
        used, key=lambda name: (class_key(name), name.swapcase())
    )
    for old in rename:
        if class_key(old) not in map(class_key, spellings):
            raise UserError(f"Cannot rename '{old}': the classes are {', '.join(spellings)}.")
    names: dict[str, str] = {}
    class_ids = {}
    for spelling in spellings:
        if name := renames.get(class_key(spelling), spelling):
            names.setdefault(class_key(name), name)
            class_ids[spelling] = list(names).index(class_key(name))
    return tuple(names.values()), class_ids


def _assign_splits(source: Source, entries: list[Entry]) -> list[Entry]:
    """In recording order, each image once."""
    if not any(entry.split for entry in entries):
        listed = dict(yolo.listed_images(source))
        for entry in entries:
            image = entry.image
            entry.split = listed.get(image) if listed else split_of_folder(image, source.root)
    is_split = any(entry.split for entry in entries)
    kept: dict[Path, Entry] = {}
    outside = []
    for entry in sorted(entries, key=lambda entry: recording_order(entry.image)):
        if is_split and not entry.split:
            outside.append(entry.image)
        elif (first := kept.setdefault(entry.image, entry)).label_file != entry.label_file:
            source.problems.append(
                f"{first.label_file} and {entry.label_file} both label {entry.image}. Remove one."
            )
        elif first.split != entry.split:
            source.problems.append(
                f"{entry.image} is in both {first.split} and {entry.split}. Keep it in one."
            )
    source.note([path for path in outside if path not in kept], "Images in no split, left out")
    unlabelled = [entry.image for entry in kept.values() if not entry.label_file]
    source.note(unlabelled, "Images without a label file, taken as background")
    return list(kept.values())


def _sample(
    entry: Entry, class_names: tuple[str, ...], class_ids: dict[str, int], bit_depth: int
) -> Sample:
    content = None if is_image(entry.image) else labelme.embedded_image(entry.image)
    (width, height), is_turned = read_header(entry.image, content)
    if entry.labelled_size and entry.labelled_size != (width, height):
        cure = "Label this image again, or restore its size"
        if is_turned and entry.labelled_size == (height, width):
            cure = "The labels ignore its EXIF rotation, so remove that tag from the image"
        labelled = "{}x{}".format(*entry.labelled_size)
        raise ValueError(f"it labels {labelled}, but {entry.image} is {width}x{height}. {cure}")
    rows: dict[tuple[float, ...], None] = {}  # a dict, so that a box saved twice counts once
    for name, box, place in entry.labels:
        if name not in class_ids:
            continue
        if not entry.normalised:
            box = box[0] / width, box[1] / height, box[2] / width, box[3] / height
            if min(box) < -yolo.OVERSHOOT or max(box) > 1 + yolo.OVERSHOOT:
                raise ValueError(f"{place} reaches far outside the {width}x{height} image")
        x0, y0, x1, y1 = (min(max(value, 0), 1) for value in box)
        if x0 >= x1 or y0 >= y1:
            raise ValueError(f"{place} covers no part of the image. Remove it")
        rows[class_ids[name], x0 * width, y0 * height, x1 * width, y1 * height] = None
    table = np.array(list(rows)).reshape(-1, 5)
    nir_path = nir_partner(entry.image)
    if nir_path and not same_view(read_header(nir_path).size, (width, height)):
        raise UserError(f"{nir_path} has another shape than {entry.image}. They must be one view.")
    labels = Detections.labelled(table[:, 1:], table[:, 0], class_names)
    return Sample(entry.image, (width, height), labels, nir_path, bit_depth)


def _check_pixels(source: Source, dataset: Dataset) -> None:
    """Finds missing near-infrared partners, and a wrong bit depth in a few images."""
    samples = dataset.samples
    if dataset.channels == 4:
        source.problems += [
            f"{sample.path} has no near-infrared partner under 'nir', as other images do."
            for sample in samples
            if not sample.nir_path
        ]
    deep = [sample for sample in samples if sample.path.suffix.lower() not in (".jpg", ".jpeg")]
    deep = deep or [sample for sample in samples if sample.nir_path]
    watch = ScaleWatch()
    for sample in deep[:: len(deep) // 8 + 1]:
        with source.reading(sample.path):
            sample.load(4 if sample.nir_path else 3, watch)
    if watch.problem:
        source.problems.append(f"{source.root}: {watch.problem} That is 'bit_depth' in data.yaml.")

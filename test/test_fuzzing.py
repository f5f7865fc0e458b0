"""Whatever is done to a user's file, it is read or refused with a message, in bounded memory."""

import copy
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gangue_base.errors import UserError
from gangue_base.files import read_yaml, share_directory
from gangue_bringup.arguments import Arguments
from gangue_bringup.cell_settings import cell_settings
from gangue_perception.datasets import load_dataset
from gangue_perception.decoding import BadFrame, decode_compressed
from gangue_sim.scenario import load_scenario
from gangue_sorting.calibration import load_calibration
from support.label_files import save, save_image

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "40"))
MEMORY_CAP = 1 << 30
CONFIG = share_directory() / "config"
GONE = object()
ODD = [GONE, None, True, 0, -1, 2.5, 1e308, 10**30, float("nan"), "", "x", "1", "\0", "煤"]
ODD += [[], [[]], [1], [1, "a"], [[1, 2, 3]], {}, {"a": 1}, {"1": None}]

LABELME = {
    "shapes": [{"label": "coal", "shape_type": "rectangle", "points": [[10, 20], [40, 60]]}],
    "flags": {},
    "imagePath": "a.jpg",
    "imageData": None,
    "imageWidth": 200,
    "imageHeight": 100,
}
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
    "categories": [{"id": 1, "name": "coal", "supercategory": "rock"}],
    "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40]}],
}
VOC = (
    "<annotation><filename>a.jpg</filename><size><width>200</width><height>100</height></size>"
    "<object><name>coal</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax>"
    "</bndbox></object></annotation>"
)
DATA_YAML = {"path": ".", "train": ".", "val": ["."], "nc": 1, "names": ["coal"], "format": "yolo"}


def read_labels(path):
    save_image(path.with_name("a.jpg"))
    if path.suffix == ".yaml":
        save(path.with_name("a.txt"), "0 0.5 0.5 0.2 0.2")
    for sample in load_dataset(path.parent).samples:
        assert np.isfinite(sample.labels.boxes).all()


def read_parameters(path):
    cell_settings(Arguments(params_file=str(path)), "")


DOCUMENTS = {
    "a.json": (LABELME, read_labels),
    "coco.json": (COCO, read_labels),
    "data.yaml": (DATA_YAML, read_labels),
    "cell.yaml": (read_yaml(CONFIG / "cell.yaml"), read_parameters),
    "calibration.yaml": (read_yaml(CONFIG / "sim/calibration.yaml"), load_calibration),
    "scenario.yaml": (read_yaml(CONFIG / "scenarios/stop-and-go.yaml"), load_scenario),
}


@pytest.fixture(scope="module", autouse=True)
def sound_to_begin_with(tmp_path_factory):
    for name, (document, read) in (DOCUMENTS | {"a.xml": (VOC, read_labels)}).items():
        read(save(tmp_path_factory.mktemp("sound") / name, document))


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def read_or_refuse(name, text, read):
    with tempfile.TemporaryDirectory() as folder, suppress(UserError):
        read(save(Path(folder, name), text))


@pytest.mark.parametrize("name", DOCUMENTS)
@settings(max_examples=EXAMPLES)
@given(st.integers(0, 1000), st.sampled_from(ODD))
def test_any_value_anywhere_is_read_or_refused(name, place, value):
    document, read = DOCUMENTS[name]
    spots = list(places(document := copy.deepcopy(document)))
    holder, key = spots[place % len(spots)]
    if value is GONE:
        del holder[key]
    else:
        holder[key] = value
    text = json.dumps(document)
    read_or_refuse(name, text if name.endswith(".json") else text.replace("NaN", ".nan"), read)


@settings(max_examples=EXAMPLES)
@given(
    st.integers(0, len(VOC)), st.integers(0, 40), st.sampled_from(["", "-", "e999", "nan", "<a/>"])
)
def test_edited_xml_is_read_or_refused(start, length, text):
    read_or_refuse("a.xml", VOC[:start] + text + VOC[start + length :], read_labels)


@pytest.mark.parametrize("kind", ["jpeg", "png"])
@settings(max_examples=EXAMPLES)
@given(st.dictionaries(st.integers(0, 700), st.integers(0, 255), min_size=1, max_size=3))
def test_a_damaged_frame_is_decoded_or_dropped(kind, changes):
    pixels = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    data = cv2.imencode(f".{kind}", pixels)[1].ravel()
    data[list(changes)] = list(changes.values())
    with suppress(BadFrame):
        assert decode_compressed(data, kind).shape[2] == 3


def endless_yaml(key):
    lines = ["format_version: 1", "a0: &a0 [x, x]"]
    lines += [f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, 40)]
    return "\n".join([*lines, f"{key}: *a39"])


def endless_xml():
    entities = "".join(f'<!ENTITY a{n} "&a{n - 1};&a{n - 1};">' for n in range(1, 40))
    return f'<!DOCTYPE annotation [<!ENTITY a0 "x">{entities}]>' + VOC.replace("coal", "&a39;")


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("data.yaml", endless_yaml("names"), "dataset check ."),
        ("a.xml", endless_xml(), "dataset check ."),
        ("a.json", None, "dataset check ."),
        ("a.yaml", endless_yaml("arms"), "simulate --scenario a.yaml"),
        ("a.onnx", None, "detect a.jpg --model a.onnx"),
        ("huge.jpg", None, "detect huge.jpg"),
    ],
    ids=lambda value: value if value and len(value) < 12 else "",
)
def test_a_file_past_the_limits_is_refused_under_a_cap_on_memory(tmp_path, name, content, command):
    save_image(tmp_path / "a.jpg")
    if name == "data.yaml":
        save(tmp_path / "a.txt", "0 0.5 0.5 0.2 0.2")
    path = save(tmp_path / name, content or "")
    if content is None:
        os.truncate(path, 4 * MEMORY_CAP)
    refusal = subprocess.run(
        [sys.executable, "-m", "gangue_cli", *command.split()],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
        timeout=20,
    )
    assert refusal.returncode == 1
    assert name in refusal.stderr and "Traceback" not in refusal.stderr

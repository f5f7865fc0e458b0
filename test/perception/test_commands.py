"""`gangue detect`, `gangue eval` and `gangue dataset check`."""

import json
from pathlib import Path

import cv2
import numpy as np

from support.label_files import save, save_image
from support.tiny_models import COAL_BGR, GANGUE_BGR, colour_model, painted

FRAME = painted((256, 128), ((32, 64, 64, 96), GANGUE_BGR), ((192, 0, 224, 32), (204, 0, 0)))
BOXES = [
    {"class": "gangue", "score": 1.0, "box": [32, 64, 64, 96]},
    {"class": "coal", "score": 0.8, "box": [192, 0, 224, 32]},
]


def belt_frame(seed):
    """One fixed, patterned background, and two lumps that differ with the seed."""
    rng = np.random.default_rng(seed)
    frame = cv2.resize(
        np.random.default_rng(99).integers(40, 200, (9, 16, 3), np.uint8), (320, 180)
    )
    for centre in rng.integers(20, 160, (2, 2)).tolist():
        cv2.circle(frame, centre, 9, (10, 10, 10), cv2.FILLED)
    return frame


def test_detect_goes_on_past_a_broken_file(gangue, model, tmp_path):
    for name in ("in/10.png", "in/9 é.bmp"):
        save_image(tmp_path / name, FRAME)
    save(tmp_path / "in/5.jpg", "broken")
    save(tmp_path / "in/Thumbs.db", "junk")
    status, out, errors = gangue("detect", "in", "--model", model, "--json")
    assert json.loads(out) == [
        {"image": name, "detections": BOXES} for name in ("in/9 é.bmp", "in/10.png")
    ]
    assert status == 1 and errors.startswith("error: in/5.jpg: The image is damaged")
    assert gangue("detect", "in/10.png", "--model", model)[1] == "in/10.png: 1 coal, 1 gangue\n"
    assert gangue("detect", "absent")[0] == "error: There is no file or folder absent."


def test_pictures_replace_neither_images_nor_each_other(gangue, model, tmp_path):
    images = [save_image(tmp_path / name, FRAME) for name in ("a.jpg", "a.png", "day/a.jpg")]
    before = [image.read_bytes() for image in images]
    for _ in range(2):
        assert gangue("detect", ".", "--model", model, "--out", ".", "--heat-map")[0] == 0
    assert [image.read_bytes() for image in images] == before
    drawn = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.boxes.jpg")}
    assert drawn == {"a.jpg.boxes.jpg", "a.png.boxes.jpg", "day/a.boxes.jpg"}
    assert cv2.imread("day/a.boxes.jpg")[95, 48, 1] > 100  # the box's lower edge
    heat = cv2.imread("day/a.heat.jpg")
    assert heat[22, 208, 2] > 80 and heat[120, 130, 2] < 10  # red on a lump, none on the belt


def test_detect_with_four_channels(gangue, tmp_path):
    model = colour_model(tmp_path / "nir.onnx", channels=4)
    save_image(tmp_path / "in/a.png", FRAME)
    status, _, errors = gangue("detect", "in", "--model", model)
    assert status == 1 and "has no near-infrared partner" in errors
    save_image(tmp_path / "in/nir/a.tif", FRAME[..., 2])
    for arguments in (["in"], ["in/a.png", "--nir", "in/nir/a.tif"]):
        out = gangue("detect", *arguments, "--model", model, "--json")[1]
        assert json.loads(out) == [{"image": "in/a.png", "detections": BOXES}]


def test_eval_matches_classes_by_name_and_writes_its_pictures(gangue, model, tmp_path):
    save(tmp_path / "set/data.yaml", "val: images\nnames: [Rock, COAL]")
    rows = "0 0.1875 0.625 0.125 0.25\n1 0.8125 0.125 0.125 0.25\n"
    swapped = painted((256, 128), ((32, 64, 64, 96), COAL_BGR), ((192, 0, 224, 32), COAL_BGR))
    for name, frame in (("a", FRAME), ("b", swapped)):
        save_image(tmp_path / f"set/images/{name}.png", frame)
        save(tmp_path / f"set/labels/{name}.txt", rows)
    command = "eval", "--data", "set", "--model", model
    assert "--rename 'Rock=NAME'" in gangue(*command)[0]
    status, out, _ = gangue(*command, "--rename", "rock=gangue", "--json")
    scores = json.loads(out)
    assert status == 0 and scores["ap50"]["gangue"] == 51 / 101
    assert (scores["precision"], scores["recall"]) == ((2 / 3 + 1) / 2, 0.75)
    assert scores["confusion"]["labelled_by_found"] == [[2, 0, 0], [1, 1, 0], [0, 0, 0]]
    assert [(row["kind"], Path(row["image"]).stem) for row in scores["worst_mistakes"]] == [
        ("wrong class", "b")
    ]
    assert json.loads(Path("runs/eval/scores.json").read_text()) == scores
    for name in ("curves.png", "confusion.png", "mistakes.jpg"):
        assert cv2.imread(f"runs/eval/{name}").std() > 10
    assert (
        "For coal loss within 2.0%" in gangue(*command, "--rename", "rock=gangue", "--no-plots")[1]
    )


def test_check_counts_and_lists_every_broken_file(gangue, tmp_path):
    save(tmp_path / "data.yaml", "names: [coal, '[gangue]']")
    for index, rows in enumerate(
        ["0 .5 .5 .1 .5", "0 .5 .5 .1 .5", "", "7 0 0 1 1", "1 .5 .5 1 1"]
    ):
        image = save_image(tmp_path / f"images/{index}.jpg", belt_frame(index))
        save(tmp_path / f"labels/{index}.txt", rows)
    image.write_bytes(image.read_bytes()[:3000])
    status, out, _ = gangue("dataset", "check", ".", "--json")
    report = json.loads(out)
    assert (report["images"], report["background"]) == (4, 1)
    assert report["boxes"] == {"coal": 2, "[gangue]": 1}
    assert report["box_sides_px"]["coal"] == {"short": [32, 32, 32], "long": [90, 90, 90]}
    assert [Path(problem.split(":")[0]).name for problem in report["problems"]] == [
        "3.txt",
        "4.jpg",
    ]
    assert status == 1 and "\n[gangue] " in gangue("dataset", "check", ".")[1]


def test_check_finds_near_copies_but_not_other_frames_of_one_camera(gangue, tmp_path):
    save(tmp_path / "data.yaml", "train: train\nval: val\nnames: [coal]")
    for seed in range(30):
        save_image(tmp_path / f"{'train' if seed < 20 else 'val'}/{seed}.jpg", belt_frame(seed))
    copies = {
        "resaved": belt_frame(1),
        "smaller": cv2.resize(belt_frame(2), (200, 112), interpolation=cv2.INTER_AREA),
        "brighter": cv2.convertScaleAbs(belt_frame(3), alpha=1.1, beta=20),
        "mirrored": belt_frame(4)[:, ::-1],
    }
    for name, frame in copies.items():
        save_image(tmp_path / f"val/{name}.jpg", frame, quality=40)
    pairs = json.loads(gangue("dataset", "check", ".", "--json")[1])["near_copies"]
    stems = {Path(pair["val"]).stem: Path(pair["train"]).stem for pair in pairs}
    assert stems == {"resaved": "1", "smaller": "2", "brighter": "3", "mirrored": "4"}


def test_eval_says_when_the_classes_look_swapped(gangue, tmp_path):
    assert not gangue("render", "frames", "--frames", 2, "--condition", "reference")[0]
    config = tmp_path / "frames" / "data.yaml"
    scoring = "eval", "--data", config, "--split", "all", "--no-plots"
    assert "swapped" not in gangue(*scoring)[2]
    config.write_text(config.read_text().replace("coal, gangue", "gangue, coal"))
    assert "look swapped" in gangue(*scoring)[2]

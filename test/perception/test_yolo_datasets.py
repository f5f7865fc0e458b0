import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from gangue_base.errors import UserError
from gangue_perception.datasets import load_dataset
from support.label_files import boxes_of, exif_orientation, save, save_image
from support.painted_frames import write_painted_frames

NAMES = "names: [coal, gangue]\n"
ROW = "1 0.5 0.5 0.2 0.4\n"
BOX = ("gangue", 80, 30, 120, 70)


def one_image(root, rows=ROW, name="a.png", config=NAMES, pixels=None, **options):
    save(root / "data.yaml", config)
    save(root / "labels" / Path(name).with_suffix(".txt"), rows)
    save_image(root / "images" / name, pixels, **options)
    return root


def only_sample(root):
    (sample,) = load_dataset(root).samples
    return sample


def test_rows_as_people_save_them(tmp_path):
    rows = (
        "\ufeff0.0\t0.25 0.5  0.1 0.2 \r\n\r\n"
        "1 0.1 0.1 0.4 0.2 1.03 0.9\r\n"
        "1 .5 5e-1 0.2 0.4\r\n1 0.5 0.5 0.2 0.4"
    )
    expected = [("coal", 40, 40, 60, 60), ("gangue", 20, 10, 200, 90), BOX]
    assert boxes_of(only_sample(one_image(tmp_path, rows))) == expected


@pytest.mark.parametrize(
    "row",
    [
        "2 0.5 0.5 0.1 0.1",
        "0.5 0.5 0.5 0.1 0.1",
        "coal 0.5 0.5 0.1 0.1",
        "0 0,5 0,5 0,1 0,1",
        "0 0.5 0.5 0.1",
        "0 0.5 0.5 0.1 0.1 0.97",
        "0 100 50 20 20",
        "0 nan 0.5 0.1 0.1",
        "0 0.5 0.5 -0.05 0.1",
        "0 0.5 0.5 0 0.1",
    ],
)
def test_any_other_row_names_file_and_line(tmp_path, row):
    with pytest.raises(UserError, match=r"labels/a\.txt: line 3 "):
        load_dataset(one_image(tmp_path, f"{ROW}\n{row}\n"))


@given(st.lists(st.lists(st.floats(-0.2, 1.2) | st.sampled_from([0, 1]), max_size=9), max_size=3))
def test_any_numbers_give_boxes_inside_the_image_or_a_message(rows):
    with tempfile.TemporaryDirectory() as folder:
        text = "\n".join(" ".join(map(str, [1, *row])) for row in rows)
        try:
            boxes = only_sample(one_image(Path(folder), text)).labels.boxes
        except UserError as error:
            assert re.search(r"a\.txt: line \d", str(error))
        else:
            assert ((boxes >= 0) & (boxes <= (200, 100, 200, 100))).all()


def test_an_empty_or_absent_label_file_is_background(tmp_path):
    one_image(tmp_path, "")
    save_image(tmp_path / "images/b.png")
    save(tmp_path / "labels/gone.txt", ROW)
    dataset = load_dataset(tmp_path)
    assert [boxes_of(sample) for sample in dataset.samples] == [[], []]
    assert re.search(r"without an image: 1.*gone\.txt.*background: 1.*b\.png", str(dataset.notes))


@pytest.mark.parametrize(
    "config",
    [
        "train: train/images\nval: valid/images\n" + NAMES,
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n" + NAMES,
        "train: train\nvalid: valid\nnames: {1: gangue, 0: coal}",
        "path: /home/someone/else\ntrain: [train/images]\nval: val/images\ntest:\n" + NAMES,
        "train: C:\\sets\\belt\\train\\images\nval: C:\\sets\\belt\\valid\\images\n" + NAMES,
        "train: train.txt\nval: valid/images\n" + NAMES,
        NAMES,
    ],
)
def test_data_yaml_resolves(tmp_path, config):
    for split in ("train", "valid"):
        save_image(tmp_path / split / "images" / f"{split}.jpg")
        save(tmp_path / split / "labels" / f"{split}.txt", ROW)
    save(tmp_path / "train.txt", "./train/images/train.jpg\r\n")
    path = save(tmp_path / "data.yaml", config)
    for dataset in (load_dataset(path), load_dataset(tmp_path)):
        stems = {name: [s.path.stem for s in samples] for name, samples in dataset.splits.items()}
        assert stems == {"train": ["train"], "val": ["valid"]}
        assert boxes_of(dataset.split("valid")[0]) == [BOX]


def test_a_missing_or_empty_split_is_named(tmp_path):
    one_image(tmp_path, config="train: images\nval: later\n" + NAMES)
    with pytest.raises(UserError, match="'val: later', which is not in"):
        load_dataset(tmp_path)
    with pytest.raises(UserError, match=r"no images in the split 'test'. It has train \(1\)"):
        load_dataset(one_image(tmp_path)).split("test")


def test_an_empty_validation_folder_is_not_replaced_by_training_frames(tmp_path):
    one_image(tmp_path, config="train: images\nval: later\n" + NAMES)
    (tmp_path / "later").mkdir()
    with pytest.raises(UserError, match="the split 'val' has no images"):
        load_dataset(tmp_path)


@pytest.mark.parametrize("place", ["labels/img_1.TXT", "txt/IMG_1.txt", "images/IMG_1.txt"])
def test_labels_are_found_in_other_folders_and_letter_cases(tmp_path, place):
    save_image(tmp_path / "images/IMG_1.JPG")
    save(tmp_path / "images/IMG_1.json", {"exposure_us": 800})
    save(tmp_path / "data.yaml", NAMES)
    save(tmp_path / place, ROW)
    assert boxes_of(only_sample(tmp_path)) == [BOX]


def test_a_backup_does_not_bring_a_deleted_label_back(tmp_path):
    save_image(one_image(tmp_path) / "images/b.png")
    save(tmp_path / "backup/b.txt", ROW)
    assert [boxes_of(sample) for sample in load_dataset(tmp_path).samples] == [[BOX], []]


def test_key_points_are_not_read_as_polygons(tmp_path):
    with pytest.raises(UserError, match="labels key points"):
        load_dataset(one_image(tmp_path, "0 .5 .5 .2 .2 .4 .4", config=NAMES + "kpt_shape: [1, 2]"))


def test_labelimgs_yolo_folder(tmp_path):
    save_image(tmp_path / "a.jpg")
    save(tmp_path / "a.txt", ROW)
    with pytest.raises(UserError, match="doesn't name its classes"):
        load_dataset(tmp_path)
    save(tmp_path / "classes.txt", "coal\r\ngangue\r\n")
    assert boxes_of(only_sample(tmp_path)) == [BOX]


def test_classes_are_matched_by_name_and_never_by_index(tmp_path):
    dataset = load_dataset(one_image(tmp_path, config="names: [Gangue, COAL, unused]"))
    labels = dataset.with_classes(["coal", "gangue"]).samples[0].labels
    assert labels.class_ids.tolist() == [0] and labels.class_names == ("coal", "gangue")
    with pytest.raises(UserError, match="labels COAL, but the model knows only rock, gangue"):
        dataset.with_classes(["rock", "gangue"])


@pytest.mark.parametrize("config", [NAMES, "train: images\nval: images\n" + NAMES])
def test_an_unsplit_folder_is_cut_once_in_recording_order(tmp_path, config):
    for number in (10, 3, 7, 1, 9, 2, 8, 4, 6, 5):
        one_image(tmp_path, name=f"frame{number}.jpg", config=config)
    dataset = load_dataset(tmp_path)
    assert [sample.path.stem for sample in dataset.split("val")] == ["frame9", "frame10"]
    assert len(dataset.split("train")) == 8 and dataset.split_by_order


@pytest.mark.parametrize("name", ["a.JPG", "a.jpeg", "a.bmp", "a.tif", "带 é [1].v2.png"])
@pytest.mark.parametrize("shape", [(100, 200), (100, 200, 3)])
def test_image_files_of_all_kinds(tmp_path, name, shape):
    root = one_image(tmp_path / "矿 data", name=name, pixels=np.full(shape, 90, np.uint8))
    for junk in ("Thumbs.db", f"._{name}", ".DS_Store", "../__MACOSX/b.jpg", "../labels/._a.txt"):
        save(root / "images" / junk, "\0junk")
    sample = only_sample(root)
    assert boxes_of(sample) == [BOX]
    assert np.array_equal(sample.load(), np.full((100, 200, 3), 90))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_sixteen_bit_images_are_never_read_as_black(tmp_path, name):
    full, twelve = (np.full((100, 200), value, np.uint16) for value in (204 * 257, 3276))
    assert (only_sample(one_image(tmp_path, name=name, pixels=full)).load() == 204).all()
    with pytest.raises(UserError, match=r"probably 12.*'bit_depth' in data.yaml"):
        load_dataset(one_image(tmp_path, name=name, pixels=twelve))
    save(tmp_path / "data.yaml", NAMES + "bit_depth: 12")
    assert (only_sample(tmp_path).load() == 204).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name, orientation):
    pixels = np.zeros((32, 64), np.uint8)
    pixels[:16, :16] = 255
    one_image(tmp_path, name=name, pixels=pixels, exif=exif_orientation(orientation))
    shown = Image.fromarray(pixels)
    shown.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(shown)
    sample = only_sample(tmp_path)
    assert sample.size == upright.size
    assert np.array_equal(sample.load()[..., 0] > 127, np.asarray(upright) > 127)


def test_near_infrared_partners_and_the_simulated_mark(tmp_path):
    one_image(tmp_path, name="train/a.jpg", config=NAMES + "simulated: true")
    save_image(tmp_path / "nir/train/a.png", np.full((50, 100), 200, np.uint8))
    dataset = load_dataset(tmp_path)
    assert (dataset.channels, dataset.simulated) == (4, True)
    assert (dataset.samples[0].load(4) == (90, 90, 90, 200)).all()
    one_image(tmp_path, name="train/b.jpg")
    with pytest.raises(UserError, match=r"b\.jpg has no near-infrared partner"):
        load_dataset(tmp_path)


def test_class_lists_that_disagree_on_the_order_are_refused(tmp_path):
    root = write_painted_frames(tmp_path)
    (root / "classes.txt").write_text("Coal\ngangue\nwood\n")
    assert load_dataset(root).class_names == ("coal", "gangue")
    (root / "classes.txt").write_text("gangue\ncoal\n")
    with pytest.raises(UserError, match="another order"):
        load_dataset(root)


def test_pictures_that_detect_drew_are_not_frames(tmp_path):
    folder = write_painted_frames(tmp_path) / "images" / "train"
    (folder / "0.boxes.jpg").write_bytes((folder / "0.png").read_bytes())
    assert len(load_dataset(tmp_path).split("train")) == 32

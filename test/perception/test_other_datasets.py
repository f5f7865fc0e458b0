"""Labelme, LabelImg and COCO."""

import base64

import pytest

from gangue_base.errors import UserError
from gangue_perception.datasets import load_dataset
from support.label_files import boxes_of, exif_orientation, save, save_image


def labelme(*shapes, **fields):
    rows = [{"label": name, "shape_type": kind, "points": points} for name, kind, points in shapes]
    sizes = {"imageWidth": 200, "imageHeight": 100}
    return {"shapes": rows, "imagePath": "a.jpg", "imageData": None} | sizes | fields


def voc(*objects, size=(200, 100)):
    rows = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for name, x0, y0, x1, y1 in objects
    )
    return (
        "<annotation><filename>old name.jpg</filename><path>D:\\gone\\old name.jpg</path>"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>{rows}</annotation>"
    )


def coco(categories, *annotations, file_name="a.jpg"):
    return {
        "images": [{"id": 5, "file_name": file_name, "width": 200, "height": 100}],
        "categories": [{"id": key, "name": name} for key, name in categories.items()],
        "annotations": [
            {"id": 1, "image_id": 5, "category_id": 1, "bbox": [10, 20, 30, 40]} | changes
            for changes in annotations
        ],
    }


def test_labelme_shapes(tmp_path):
    save_image(tmp_path / "images/frame.jpg")
    document = labelme(
        ("Coal", "rectangle", [[60, 10], [20.5, 50]]),
        ("coal ", "rectangle", [[9, 9], [1, 9], [1, 1], [9, 1]]),
        ("gangue", "polygon", [[100, 20], [203, 40], [120, 90]]),
        ("gangue", "circle", [[50, 50], [53, 54]]),
        imagePath="..\\images\\frame.jpg",
    )
    save(tmp_path / "labels/other name.json", document)
    dataset = load_dataset(tmp_path)
    assert (dataset.format, dataset.class_names) == ("labelme", ("coal", "gangue"))
    assert boxes_of(dataset.samples[0]) == [
        ("coal", 20.5, 10, 60, 50),
        ("coal", 1, 1, 9, 9),
        ("gangue", 100, 20, 200, 90),
        ("gangue", 45, 45, 55, 55),
    ]


def test_labelme_with_only_an_embedded_image(tmp_path):
    data = base64.b64encode(save_image(tmp_path / "a.png").read_bytes()).decode()
    document = labelme(("coal", "rectangle", [[1, 2], [3, 4]]), imageData=data)
    save(tmp_path / "set/a.json", document)
    (sample,) = load_dataset(tmp_path / "set").samples
    assert boxes_of(sample) == [("coal", 1, 2, 3, 4)] and (sample.load() == 90).all()


def test_files_of_one_name_in_several_folders_keep_their_own_labels(tmp_path):
    for day, name in (("day1", "coal"), ("day2", "gangue")):
        save_image(tmp_path / "images" / day / "a.jpg")
        save(tmp_path / "xml" / day / "a.xml", voc((name, 1, 2, 3, 4)))
    found = [(s.path.parent.name, boxes_of(s)[0][0]) for s in load_dataset(tmp_path).samples]
    assert found == [("day1", "coal"), ("day2", "gangue")]


def test_the_labelled_size_is_checked_against_the_upright_image(tmp_path):
    save_image(tmp_path / "a.jpg", exif=exif_orientation(6))
    save(tmp_path / "a.xml", voc(("coal", 10, 120, 30, 190), size=(100, 200)))
    assert boxes_of(load_dataset(tmp_path).samples[0]) == [("coal", 10, 120, 30, 190)]
    save(tmp_path / "a.xml", voc(("coal", 10, 20, 30, 40)))
    with pytest.raises(UserError, match=r"labels 200x100, but .* is 100x200.*EXIF rotation"):
        load_dataset(tmp_path)


def test_labelimg_files_as_they_come_and_renamed_classes(tmp_path):
    save_image(tmp_path / "JPEGImages/a.jpg")
    text = voc(("煤", 10.5, 20.25, 30, 40), ("矸石", 50, 5, 90, 45), ("x", 1, 1, 2, 2), size=(0, 0))
    save(tmp_path / "Annotations/a.xml", "\ufeff" + text)
    assert load_dataset(tmp_path).box_counts() == {"x": 1, "煤": 1, "矸石": 1}
    save(tmp_path / "data.yaml", "rename: {煤: coal}")
    dataset = load_dataset(tmp_path, {"矸石": "gangue", "X": ""})
    assert boxes_of(dataset.samples[0]) == [
        ("coal", 10.5, 20.25, 30, 40),
        ("gangue", 50, 5, 90, 45),
    ]
    with pytest.raises(UserError, match="Cannot rename 'rock': the classes are x, 煤, 矸石"):
        load_dataset(tmp_path, {"rock": "gangue"})


def test_data_yaml_may_name_the_splits_of_any_format(tmp_path):
    save(tmp_path / "data.yaml", "train: tuesday\nval: monday\nnames: [coal]")
    for day in ("monday", "tuesday"):
        save_image(tmp_path / day / f"{day}.jpg")
        save(tmp_path / f"Annotations/{day}.xml", voc(("coal", 1, 2, 3, 4)))
    (sample,) = load_dataset(tmp_path).split("val")
    assert (sample.path.stem, boxes_of(sample)) == ("monday", [("coal", 1, 2, 3, 4)])


def test_images_that_a_coco_file_leaves_out_are_reported(tmp_path):
    for name in ("a.jpg", "b.jpg"):
        save_image(tmp_path / name)
    save(tmp_path / "all.json", coco({1: "coal"}, {}))
    dataset = load_dataset(tmp_path)
    assert len(dataset.samples) == 1 and "no COCO file lists, left out: 1" in dataset.notes[0]


def test_voc_image_sets(tmp_path):
    for stem in "abc":
        save_image(tmp_path / f"JPEGImages/{stem}.jpg")
        save_image(tmp_path / f"SegmentationClass/{stem}.png")
        save(tmp_path / f"Annotations/{stem}.xml", voc(("coal", 1, 2, 3, 4)))
    for name, stems in {"trainval": "a\nb\nc\n", "val": "a\r\n", "coal_val": "b -1\n"}.items():
        save(tmp_path / f"ImageSets/Main/{name}.txt", stems)
    splits = load_dataset(tmp_path).splits
    stems = {name: [sample.path.stem for sample in samples] for name, samples in splits.items()}
    assert stems == {"train": ["b", "c"], "val": ["a"]}


@pytest.mark.parametrize(
    "layout",
    [
        ("train/_annotations.coco.json", "train", "valid/_annotations.coco.json", "valid"),
        (
            "annotations/instances_train2017.json",
            "train2017",
            "annotations/instances_val2017.json",
            "val2017",
        ),
    ],
)
def test_coco_categories_are_matched_by_name(tmp_path, layout):
    save(tmp_path / layout[0], coco({0: "lumps", 1: "gangue", 7: "coal"}, {}, {"category_id": 7}))
    path = save(tmp_path / layout[2], coco({1: "Coal", 2: "gangue"}, {}))
    for folder in layout[1::2]:
        save_image(tmp_path / folder / "a.jpg")
    dataset = load_dataset(tmp_path)
    assert (dataset.format, dataset.class_names) == ("coco", ("gangue", "coal"))
    assert boxes_of(dataset.split("train")[0])[0] == ("gangue", 10, 20, 40, 60)
    assert boxes_of(dataset.split("val")[0]) == [("coal", 10, 20, 40, 60)]
    assert [sample.path for sample in load_dataset(path).samples] == [
        tmp_path / layout[3] / "a.jpg"
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"shapes": [', "not valid UTF-8 JSON"),
        ("a.json", labelme(("coal", "point", [[1, 2]])), "shape 1 is a point"),
        ("a.json", labelme(("coal", "rectangle", [[1, 2], [900, 4]])), "shape 1 reaches far"),
        ("a.xml", voc(("coal", 1, 2, 3, 4))[:-9], "not valid UTF-8 XML"),
        ("a.xml", voc(("coal", "1,5", 2, 3, 4)), "object 1 needs a bndbox of four numbers"),
        ("a.xml", voc(("", 1, 2, 3, 4)), "object 1 needs a class name"),
        ("all.json", coco({1: "coal"}, {"category_id": 2}), "annotation 1 has category 2"),
        ("a.json", labelme(("coal", "polygon", [[1, None], [3, 4]])), "shape 1 has None where"),
        ("a.json", labelme(("coal\0", "rectangle", [[1, 2], [3, 4]])), "shape 1 has a control"),
        ("all.json", coco({1: None}, {}), "annotation 1 needs a class name"),
        ("all.json", coco({1: "coal"}, {"bbox": ["n/a", 1, 2, 3]}), "annotation 1 has 'n/a'"),
        ("all.json", coco({1: "coal"}, {"iscrowd": 1}), "annotation 1 is a crowd"),
        ("all.json", coco({1: "coal"}, {"bbox": []}), "annotation 1 needs a bbox"),
        ("all.json", coco({1: "coal"}, {}, file_name="b.jpg"), "its image 'b.jpg' is not in"),
    ],
)
def test_faults_name_the_file_and_the_place(tmp_path, name, content, message):
    save_image(tmp_path / "a.jpg")
    save(tmp_path / name, content)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        load_dataset(tmp_path)


def test_two_formats_in_one_folder_are_not_guessed_between(tmp_path):
    save_image(tmp_path / "a.jpg")
    save(tmp_path / "a.json", labelme())
    save(tmp_path / "a.xml", voc(("coal", 1, 2, 3, 4)))
    with pytest.raises(UserError, match="holds labelme and voc labels"):
        load_dataset(tmp_path)
    save(tmp_path / "data.yaml", "format: voc")
    assert load_dataset(tmp_path).box_counts() == {"coal": 1}

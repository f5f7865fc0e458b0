import os

import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from gangue_bags.bag import Bag
from gangue_bags.inputs import find_inputs
from gangue_bags.settings import PlayerSettings
from gangue_base.errors import UserError
from support.bags import START, encoder, jpeg, raw, write_bag

PIXELS = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)


def bag_of(folder, *topics):
    def content(topic):
        if "joint" in topic:
            return encoder(0, 0)
        return (jpeg if topic.endswith("compressed") else raw)(0, PIXELS)

    return Bag(write_bag(folder / "bag", [(topic, content(topic)) for topic in topics]))


@pytest.mark.parametrize(
    ("storage", "compression", "file"),
    [
        ("mcap", "none", ""),
        ("mcap", "storage", "bag.mcap"),
        ("mcap", "file", "metadata.yaml"),
        ("sqlite3", "none", "bag.db3"),
        ("sqlite3", "message", ""),
        ("ros1", "none", ""),
    ],
)
def test_every_kind_of_bag_gives_the_same_messages(tmp_path, storage, compression, file):
    records = [("/joints", encoder(0, 1.0)), ("/image", raw(1.5, PIXELS))]
    bag = Bag(write_bag(tmp_path / "bag", records, storage, compression) / file)
    assert not bag.damage
    (record,) = bag.read(["/image"])
    image = deserialize_message(record.data, Image)
    assert (image.header.stamp.sec, image.header.stamp.nanosec) == (START + 1, 500_000_000)
    assert (image.encoding, bytes(image.data)) == ("bgr8", PIXELS.tobytes())


def noisy_frames(first, count):
    rng = np.random.default_rng(first)
    frames = rng.integers(0, 256, (count, 200, 200, 3), np.uint8)
    return [("/image", raw((first + index) / 10, frame)) for index, frame in enumerate(frames)]


@pytest.mark.parametrize(
    ("storage", "compression"), [("mcap", "none"), ("mcap", "storage"), ("sqlite3", "message")]
)
def test_a_recording_cut_by_a_power_failure_reads_up_to_the_cut(tmp_path, storage, compression):
    path = write_bag(tmp_path / "bag", noisy_frames(0, 40), storage, compression)
    whole = list(Bag(path).read(["/image"]))
    (path / "metadata.yaml").unlink()
    (file,) = path.iterdir()
    os.truncate(file, file.stat().st_size * 3 // 4)
    bag = Bag(path)
    remains = list(bag.read(["/image"]))
    assert 20 <= len(remains) <= 30
    assert remains == whole[: len(remains)]
    assert f"ends {(len(remains) - 1) / 10:.1f} s in" in bag.damage


def test_the_parts_of_a_split_recording_are_read_in_order_without_metadata(tmp_path):
    (folder := tmp_path / "split").mkdir()
    for part, compression in [(2, "file"), (10, "none")]:
        path = write_bag(tmp_path / f"bag_{part}", noisy_frames(part, 2), "mcap", compression)
        (file,) = path.glob("bag*")
        file.rename(folder / file.name)
    times = [record.nanoseconds // 10**8 % 100 for record in Bag(folder).read(["/image"])]
    assert times == [2, 3, 10, 11]


def test_inputs_are_found_among_a_whole_cells_topics(tmp_path):
    inputs = {
        "/a/camera/image_raw": "camera/image_raw",
        "/a/camera/nir/image_raw/compressed": "camera/nir/image_raw/compressed",
        "/a/belt/joint_states": "belt/joint_states",
    }
    others = ["/a/camera/image_raw/compressed", "/a/debug_image", "/arm/joint_states"]
    assert find_inputs(bag_of(tmp_path, *inputs, *others), PlayerSettings()) == inputs


def test_several_cameras_are_listed_until_one_is_chosen(tmp_path):
    bag = bag_of(tmp_path, "/left/image", "/right/image/compressed")
    for choice in ("", "/middle"):
        with pytest.raises(UserError, match="one of: /left/image, /right/image/compressed"):
            find_inputs(bag, PlayerSettings(image_topic=choice))
    chosen = find_inputs(bag, PlayerSettings(image_topic="right/image"))
    assert chosen == {"/right/image/compressed": "camera/image_raw/compressed"}


@pytest.mark.parametrize("name", ["junk.mcap", "junk.db3", "junk.bag", "junk.mp4"])
def test_what_is_not_a_bag_is_refused_by_name(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a bag at all" * 20)
    with pytest.raises(UserError, match=f"Cannot read the bag .*{name}"):
        Bag(tmp_path / name)

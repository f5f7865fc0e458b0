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
    ("storage", "file"), [("mcap", ""), ("mcap", "bag.mcap"), ("sqlite3", "bag.db3"), ("ros1", "")]
)
def test_every_kind_of_bag_gives_the_same_messages(tmp_path, storage, file):
    records = [("/joints", encoder(0, 1.0)), ("/image", raw(1.5, PIXELS))]
    (record,) = Bag(write_bag(tmp_path / "bag", records, storage) / file).read(["/image"])
    image = deserialize_message(record.data, Image)
    assert (image.header.stamp.sec, image.header.stamp.nanosec) == (START + 1, 500_000_000)
    assert (image.encoding, bytes(image.data)) == ("bgr8", PIXELS.tobytes())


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

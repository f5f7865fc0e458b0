import json
import math
import os
import sys
from pathlib import Path

import pytest
from gangue.msg import PickTarget
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image

from gangue_perception.messages import view_image
from gangue_sorting import messages, values

UPSTREAM_HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
    "TFMessage": "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}


@pytest.mark.parametrize(
    "name",
    ["vision_msgs/msg/Detection2DArray", "vision_msgs/msg/LabelInfo", "tf2_msgs/msg/TFMessage"],
)
def test_standard_messages_are_upstreams_on_the_wire(name):
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(":"), sys.prefix]
    files = [Path(prefix, f"share/{name}.json") for prefix in prefixes]
    description = json.loads(next(filter(Path.exists, files)).read_text())
    hashes = {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}
    assert hashes[name] == f"RIHS01_{UPSTREAM_HASHES[Path(name).name]}"


def test_a_pick_survives_the_wire():
    pick = values.PickTarget(
        "arm1", 10.5, "id", 2, values.Action.PICK, "lump", 2.5, -0.25, 0.04, math.pi / 2,
        12.25, 11.75, 2.0, 2.85, 7.0, 0.6, 700.0, (0.2, 0.1, 0.08), 0.15, 3.0, "gangue", 0.9,
    )  # fmt: skip
    message = deserialize_message(serialize_message(messages.to_pick(pick)), PickTarget)
    assert message.header.frame_id == "belt"
    assert (message.grasp_time.sec, message.grasp_time.nanosec) == (12, 250_000_000)
    assert message.pose.orientation.z == pytest.approx(math.sqrt(0.5))
    assert messages.from_pick(message, "arm1") == pick


@given(
    st.text("ab/煤", max_size=9), st.text("bgr8_", max_size=9), st.binary(max_size=9), st.booleans()
)
def test_an_image_is_viewed_as_ros_reads_it(frame_id, encoding, pixels, is_bigendian):
    image = Image(height=2, width=3, step=7, encoding=encoding, data=pixels)
    image.header.frame_id, image.header.stamp.sec, image.is_bigendian = (
        frame_id,
        5,
        int(is_bigendian),
    )
    serialized = serialize_message(image)
    view = view_image(serialized)
    assert Image(**view._asdict() | {"data": bytes(view.data)}) == image
    with pytest.raises(RuntimeError):
        view_image(serialized[:30])

"""Bags of the simulated cell's inputs, written without ROS."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from gangue_base.files import share_directory
from gangue_sim.cell import SimulatedCell
from gangue_sim.rendering import Look, Renderer
from gangue_sim.scenario import load_scenario

SIMULATED_CELL = share_directory() / "config" / "sim" / "cell.yaml"
START = 1_700_000_000
STORE = get_typestore(Stores.ROS2_JAZZY)


def message(type_name, seconds, **fields):
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    stamp = STORE.types["builtin_interfaces/msg/Time"](START + whole, nanoseconds)
    return STORE.types[type_name](header=STORE.types["std_msgs/msg/Header"](stamp, ""), **fields)


def jpeg(seconds, bgr):
    data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].ravel()
    return message("sensor_msgs/msg/CompressedImage", seconds, format="jpeg", data=data)


def raw(seconds, bgr):
    height, width = bgr.shape[:2]
    layout = {"height": height, "width": width, "step": 3 * width, "is_bigendian": 0}
    return message("sensor_msgs/msg/Image", seconds, encoding="bgr8", data=bgr.ravel(), **layout)


def encoder(seconds, position):
    empty = np.zeros(0)
    joint = {"name": ["belt"], "position": np.array([position]), "velocity": empty, "effort": empty}
    return message("sensor_msgs/msg/JointState", seconds, **joint)


def simulated_inputs(seconds, seed=3, frame_rate=10):
    """Topics and messages. Nothing picks, so the same seed gives the truth at any later time."""
    cell = SimulatedCell(load_scenario("nominal"), seed)
    renderer = Renderer(cell.camera, Look.from_seed(seed))
    for tick in range(round(seconds * frame_rate * 3)):
        time = tick / frame_rate / 3
        cell.advance_to(time)
        yield "/plant/belt/joint_states", encoder(time, cell.encoder_position)
        if tick % 3 == 0:
            frame = renderer.render(cell.lumps_in_view(), cell.travel)
            yield "/plant/top/image/compressed", jpeg(time, frame)


def write_bag(path, records, storage="mcap", compression="none"):
    if storage == "ros1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, content in records:
            type_name, stamp = content.__msgtype__, content.header.stamp
            data = STORE.serialize_cdr(content, type_name)
            store = STORE
            if storage == "ros1":
                store = get_typestore(Stores.ROS1_NOETIC)
                data = STORE.cdr_to_ros1(data, type_name)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name, typestore=store)
            writer.write(connections[topic], stamp.sec * 10**9 + stamp.nanosec + 5_000_000, data)
    return path

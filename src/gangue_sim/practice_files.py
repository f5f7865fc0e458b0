"""The practice cell's recordings, as the files that an engineer would bring."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from gangue_base.errors import UserError
from gangue_ros import topics
from gangue_sim.practice import ARM, Count, Frame, PracticeCell
from gangue_sorting.calibration import save_calibration

_IMAGE, _JOINTS = "sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/JointState"


def write_practice(folder: Path, cell: PracticeCell) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already. Give a new folder.")
    try:
        (folder / "lens").mkdir(parents=True)
        for number, grey in enumerate(cell.held_board(), 1):
            _jpeg(grey).tofile(folder / "lens" / f"{number:02}.jpg")
        write_bag(folder / "belt", cell.riding_board())
        write_bag(folder / ARM, cell.board_to_arm())
        rows = zip("ABCD", cell.touches(), strict=True)
        lines = [f"{mark} {x:.4f} {y:.4f} {z:.4f}\n" for mark, (x, y, z) in rows]
        (folder / f"{ARM}-touches.txt").write_text("".join(lines))
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror or error}.") from error
    save_calibration(cell.truth, folder / "truth.yaml")


def write_bag(path: Path, streams: Iterable[Frame | Count]) -> None:
    store = get_typestore(Stores.ROS2_JAZZY)
    names = {_IMAGE: topics.IMAGE + topics.COMPRESSED_SUFFIX, _JOINTS: topics.ENCODER}
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as bag:
        connections = {
            kind: bag.add_connection(f"/{name}", kind, typestore=store)
            for kind, name in names.items()
        }
        for each in streams:
            stamp = store.types["builtin_interfaces/msg/Time"](
                *divmod(int(each.stamp * 1e9), 10**9)
            )
            header = store.types["std_msgs/msg/Header"](stamp, "")
            if isinstance(each, Frame):
                kind, fields = _IMAGE, ["jpeg", _jpeg(each.grey)]
            else:
                kind, fields = _JOINTS, [["belt"], np.array([each.position]), *np.zeros((2, 0))]
            data = store.serialize_cdr(store.types[kind](header, *fields), kind)
            bag.write(connections[kind], int(each.arrival * 1e9), data)


def _jpeg(grey: np.ndarray) -> np.ndarray:
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].ravel()

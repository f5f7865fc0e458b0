"""The practice cell's recordings, as the files that an engineer would bring."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, JointState

from gangue_bags.writer import BagWriter
from gangue_base.errors import UserError
from gangue_ros import topics
from gangue_ros.stamps import to_header
from gangue_sim.practice import ARM, Count, Frame, PracticeCell
from gangue_sorting.calibration import save_calibration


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
    with BagWriter(path) as bag:
        for each in streams:
            topic, message = to_message(each)
            bag.write(
                f"/{topic}", type(message), int(each.arrival * 1e9), serialize_message(message)
            )


def to_message(event: Frame | Count) -> tuple[str, CompressedImage | JointState]:
    header = to_header(event.stamp)
    if isinstance(event, Count):
        return topics.ENCODER, JointState(header=header, name=["belt"], position=[event.position])
    image = CompressedImage(header=header, format="jpeg")
    image.data.frombytes(_jpeg(event.grey).tobytes())
    return topics.IMAGE + topics.COMPRESSED_SUFFIX, image


def _jpeg(grey: np.ndarray) -> np.ndarray:
    return cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].ravel()

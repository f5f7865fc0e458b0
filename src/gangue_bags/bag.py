"""Reads ROS 2 and ROS 1 bags as one stream of serialised ROS 2 messages."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from gangue_base.errors import UserError


class Record(NamedTuple):
    topic: str
    nanoseconds: int  # when the recorder received it
    data: bytes


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            raise UserError(f"There is no bag at {path}. Give its folder, or its file.")
        with self._open() as reader:
            self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}

    def read(self, topics: Collection[str]) -> Iterator[Record]:
        with self._open() as reader:
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            ros1 = isinstance(reader, rosbag1.Reader) and get_typestore(Stores.ROS2_JAZZY)
            for connection, nanoseconds, data in reader.messages(wanted):
                cdr = ros1.ros1_to_cdr(data, connection.msgtype) if ros1 else data
                yield Record(connection.topic, nanoseconds, bytes(cdr))

    @contextmanager
    def _open(self) -> Iterator[rosbag1.Reader | rosbag2.Reader]:
        kind = rosbag1.Reader if self.path.suffix == ".bag" else rosbag2.Reader
        try:
            with kind(self.path) as reader:
                yield reader
        # A damaged file can fail in any of the parsers and decompressors underneath.
        except Exception as error:
            raise UserError(
                f"Cannot read the bag {self.path}: {error} "
                "Give a folder with a metadata.yaml, or an .mcap, .db3 or .bag file."
            ) from error

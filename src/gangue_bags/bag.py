"""Reads ROS 2 and ROS 1 bags as one stream of serialised ROS 2 messages."""

from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from gangue_bags.salvage import salvage
from gangue_base.errors import UserError


class Record(NamedTuple):
    topic: str
    nanoseconds: int  # when the recorder received it
    data: bytes


class Bag:
    """`damage` says where the recording ends, if it was cut short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage = ""
        if not path.exists():
            raise UserError(f"There is no bag at {path}. Give its folder, or its file.")
        if path.name == "metadata.yaml":
            self.path = path.parent
        try:
            with self._open() as reader:
                self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount}
        except UserError:
            if not self._survey_remains():
                raise

    def read(self, topics: Collection[str]) -> Generator[Record, None, None]:
        if self.damage:
            for topic, _, nanoseconds, data in salvage(self.path):
                if topic in topics:
                    yield Record(topic, nanoseconds, data)
            return
        with self._open() as reader:
            wanted = [connection for connection in reader.connections if connection.topic in topics]
            ros1 = isinstance(reader, rosbag1.Reader) and get_typestore(Stores.ROS2_JAZZY)
            for connection, nanoseconds, data in reader.messages(wanted):
                cdr = ros1.ros1_to_cdr(data, connection.msgtype) if ros1 else data
                yield Record(connection.topic, nanoseconds, bytes(cdr))

    def _survey_remains(self) -> bool:
        self.types, count, first, last = {}, 0, 0, 0
        for topic, type_name, last, _ in salvage(self.path):
            self.types[topic] = type_name
            count, first = count + 1, first if count else last
        if count:
            self.damage = (
                f"{self.path} was not closed, or is damaged. What can be read of it ends "
                f"{(last - first) / 1e9:.1f} s in, after {count} messages."
            )
        return bool(self.damage)

    @contextmanager
    def _open(self) -> Iterator[rosbag1.Reader | rosbag2.Reader]:
        kind = rosbag1.Reader if self.path.suffix == ".bag" else rosbag2.Reader
        try:
            with kind(self.path) as reader:
                yield reader
        # A damaged file can fail in any of the parsers and decompressors underneath.
        except Exception as error:
            raise UserError(
                f"Cannot read the bag {self.path}: {str(error).rstrip('.')}. "
                "Give a bag's folder, or an .mcap, .db3 or .bag file."
            ) from error

"""Writes an MCAP bag that carries the definitions of its messages."""

import os
import sys
from pathlib import Path
from typing import Self

from rosbags import rosbag2
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from gangue_base.errors import UserError
from gangue_ros import topics

_NEVER = QosTime(9223372036, 854775807)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


def kept_from_arms(topic: str) -> str:
    """The name for a result in a bag, so that playing the bag cannot move a real arm."""
    inside = f"/{topic.lstrip('/')}".removeprefix(f"{topics.REPLAY_NAMESPACE}/")
    return f"{topics.REPLAY_NAMESPACE}/{inside.lstrip('/')}"


def type_name(message_type: type) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


class BagWriter:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._store = _typestore()
        self._connections: dict[str, Connection] = {}
        if path.exists():
            raise UserError(f"{path} exists. Give the name of a new folder for the bag.")
        self._writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)

    def __enter__(self) -> Self:
        try:
            self._writer.open()
        except OSError as error:
            raise self._failure(error) from error
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._writer.close()
        except OSError as error:
            raise self._failure(error) from error

    def write(self, topic: str, message_type: type, nanoseconds: int, data: bytes) -> None:
        try:
            if topic not in self._connections:
                is_latched = topic.rpartition("/")[2] in topics.LATCHED
                self._connections[topic] = self._writer.add_connection(
                    topic,
                    type_name(message_type),
                    typestore=self._store,
                    offered_qos_profiles=[_LATCHED] if is_latched else [],
                )
            self._writer.write(self._connections[topic], nanoseconds, data)
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> UserError:
        return UserError(
            f"Cannot write {self._path}: {error.strerror}. What was written can still be replayed."
        )


def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    for package in ("gangue", "vision_msgs"):
        folder = next(filter(Path.is_dir, (Path(p, "share", package, "msg") for p in prefixes)))
        for file in folder.glob("*.msg"):
            store.register(get_types_from_msg(file.read_text(), f"{package}/msg/{file.stem}"))
    return store

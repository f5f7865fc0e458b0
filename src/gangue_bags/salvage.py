"""Reads a ROS 2 bag that was never closed, from its start and without its index or metadata."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import zstandard
from mcap.reader import NonSeekingReader

from gangue_perception.images import recording_order

Remains = Iterator[tuple[str, str, int, bytes]]  # topic, type, nanoseconds and data

_MAX_RECORD_BYTES = 1 << 30


def salvage(path: Path) -> Remains:
    files = sorted(path.iterdir(), key=recording_order) if path.is_dir() else [path]
    for file in files:
        # Where the file was cut, any of the parsers and decompressors underneath can fail.
        with suppress(Exception):
            for topic, type_name, nanoseconds, data in _read(file):
                is_packed = data.startswith(zstandard.FRAME_HEADER)
                yield (
                    topic,
                    type_name,
                    nanoseconds,
                    zstandard.decompress(data) if is_packed else data,
                )


def _read(file: Path) -> Remains:
    if file.suffix == ".mcap":
        yield from _read_mcap(file)
    elif file.suffix == ".db3":
        yield from _read_sqlite(file)
    elif file.suffix == ".zstd" and not file.with_suffix("").exists():
        with tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, file.stem)
            with zstandard.open(file) as source, unpacked.open("wb") as target:
                shutil.copyfileobj(source, target)
            yield from _read(unpacked)


def _read_mcap(file: Path) -> Remains:
    with file.open("rb") as stream:
        reader = NonSeekingReader(stream, validate_crcs=True, record_size_limit=_MAX_RECORD_BYTES)
        for schema, channel, message in reader.iter_messages(log_time_order=False):
            if schema and channel.message_encoding == "cdr":
                yield channel.topic, schema.name, message.log_time, message.data


def _read_sqlite(file: Path) -> Remains:
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as database:
        # Otherwise SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        yield from database.execute(
            "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics "
            "ON topics.id = topic_id ORDER BY messages.id"
        )

"""The ledger's SQLite file: its schema, where it lives, and how it is opened."""

import os
import sqlite3
from pathlib import Path

from gangue_base.errors import UserError

APPLICATION_ID = int.from_bytes(b"GANG")
SCHEMA_VERSION = 1
FILE_NAME = "ledger.sqlite"

# Lumps are stored in order of time, so a period is one sequential read with no index to keep.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS lumps (
    time REAL, id TEXT, class TEXT, outcome TEXT, reason TEXT, arm TEXT, arm_seconds REAL,
    mass REAL, confidence REAL, length REAL, width REAL, height REAL,
    PRIMARY KEY (time, id)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS spells (
    run_id TEXT, first_time REAL, last_time REAL, arms TEXT,
    PRIMARY KEY (run_id, first_time)
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


def state_directory() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "gangue"


def default_path(namespace: str) -> Path:
    """Each namespace has its own, so simulated and replayed lumps stay out of a real cell's."""
    return state_directory() / namespace.strip("/") / FILE_NAME


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Only a missing or empty file becomes a new ledger."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=0.25)
    try:
        _identity(connection)  # reading rolls back a creation that was cut short
        if path.stat().st_size == 0:
            connection.executescript(_SCHEMA)
        _check(connection, path)
        # With a write-ahead log, a long report does not hold up the writer.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
    except BaseException:
        connection.close()
        raise
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        others = ", ".join(map(str, sorted(state_directory().rglob(FILE_NAME))))
        hint = f"These exist: {others}." if others else "The sorting node writes one as it runs."
        raise UserError(f"There is no ledger at {path}. {hint}")
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    try:
        _check(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _identity(connection: sqlite3.Connection) -> tuple[int, int]:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    try:
        return connection.execute(query).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
            raise
        return 0, 0


def _check(connection: sqlite3.Connection, path: Path) -> None:
    application, version = _identity(connection)
    if application != APPLICATION_ID:
        raise UserError(f"{path} is not a gangue ledger, and is left alone. Give another path.")
    if version != SCHEMA_VERSION:
        raise UserError(
            f"{path} has schema version {version}, and this release knows version "
            f"{SCHEMA_VERSION}. Upgrade gangue, or give another path."
        )

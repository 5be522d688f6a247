"""Open the SQLite database, and put its failures into words."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.store.locks import wait_for_lock
from zbook.storage import file_bytes, home

SCHEMA_VERSION = 6
EXPECTED_FAILURES = (ZbookError, OSError, sqlite3.OperationalError)


class DiskFull(ZbookError):
    """The disk that holds ZBOOK_HOME is full."""


def database_path(folder: Path | None = None) -> Path:
    return (folder or home()) / "zbook.db"


@contextmanager
def connect(folder: Path | None = None, *, alone: bool = False) -> Iterator[sqlite3.Connection]:
    """Open the database in `folder`, by default ZBOOK_HOME, and bring its schema up to date.

    `alone` shuts other connections out. SQLite then needs no new file, and opens on a full disk.
    """
    path = database_path(folder)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(path.parent, error) from error
    try:
        _refuse_newer_log(path)
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
            if alone:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            # Without these, a sync on macOS stops at the drive's cache.
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA checkpoint_fullfsync = ON")
            if _version(connection, path) < SCHEMA_VERSION:
                with wait_for_lock("schema"):
                    connection.execute("PRAGMA journal_mode = WAL")
                    _migrate(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = NORMAL")
            yield connection
    except sqlite3.DatabaseError as error:
        raise _unusable(path, error) from error


@contextmanager
def connect_to_read() -> Iterator[sqlite3.Connection]:
    """Open the database, or a copy in memory if there is none or the home is read-only."""
    path = database_path()
    if path.exists() and all(os.access(each, os.W_OK) for each in (path, path.parent)):
        with connect() as connection:
            yield connection
        return
    try:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
            if path.exists():
                # Without a log there is nothing to lock, for which SQLite would need a new file.
                has_log = file_bytes(path.with_name(f"{path.name}-wal"))
                address = f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
                with closing(sqlite3.connect(address, uri=True)) as stored:
                    stored.backup(copy)
            if _version(copy, path) < SCHEMA_VERSION:
                _migrate(copy)
            yield copy
    except sqlite3.DatabaseError as error:
        raise _unusable(path, error) from error


@contextmanager
def transaction(connection: sqlite3.Connection, *, synced: bool = True) -> Iterator[None]:
    """Run a transaction that takes the write lock first, so it waits and does not fail.

    Only a synced one waits for the disk. A power cut can undo other writes that came after the
    last of those, so they must be such as a resume makes again.
    """
    if connection.in_transaction:
        yield
        return
    connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield
    connection.execute("PRAGMA synchronous = NORMAL")


def path_text(path: Path) -> str:
    """Return a path as text that SQLite can store, with bytes that are not UTF-8 escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")


def explain(error: Exception) -> str:
    """Return one line that says why a run failed, with advice if ZBOOK_HOME's disk is full."""
    if isinstance(error, sqlite3.Error):
        return str(_unusable(database_path(), error))
    return str(_unusable(home(), error) if _is_full(error) else error)


def _is_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    code = getattr(error, "sqlite_errorcode", None)
    return code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)


def _unusable(path: Path, error: Exception) -> ZbookError:
    if _is_full(error):
        return DiskFull(
            f"The disk of {home()} is full. Make room: `zbook clean` shows what zbook holds."
        )
    cause = getattr(error, "strerror", error)
    return ZbookError(f"Cannot use {path}: {cause}. Check its disk, or set ZBOOK_HOME elsewhere.")


def _refuse_newer_log(path: Path) -> None:
    """Raise if a newer zbook made this database, without applying its write-ahead log."""
    if path.exists() and file_bytes(path.with_name(f"{path.name}-wal")):
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, timeout=60, uri=True)) as reader:
            _version(reader, path)


def _version(connection: sqlite3.Connection, path: Path) -> int:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise ZbookError(f"{path} was written by a newer zbook. Upgrade zbook to use it.")
    return version


def _migrate(connection: sqlite3.Connection) -> None:
    from sqlite_utils import Database

    from zbook.jobs.store.schema import migrations

    migrations.apply(Database(connection, execute_plugins=False))
    connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

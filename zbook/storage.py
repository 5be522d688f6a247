"""Finds zbook's home folder, and writes files so that a crash leaves none half written."""

import errno
import fcntl
import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

_NOTE = re.compile(rb"/[^\0]*(\0[^\0/]+\.incomplete)?")
_LONGEST_NOTE = 10_000
_UNITS = (("GB", 10**9), ("MB", 10**6), ("kB", 10**3))


def home() -> Path:
    return Path(os.environ.get("ZBOOK_HOME") or platformdirs.user_data_dir("zbook")).expanduser()


def typed_path(path: str | os.PathLike[str]) -> Path:
    """Expand `~` in a path that a user typed. Path.expanduser would raise on "~draft.m4b"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and on success sync it and rename it to `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with noted_scratch(path.parent) as scratch:
        yield scratch
        _sync(scratch)
        scratch.replace(path)
        _sync(path.parent)


@contextmanager
def noted_scratch(folder: Path, name: str | None = None) -> Iterator[Path]:
    """Yield a temporary path in `folder`, deleted afterwards, or by a later run after a kill.

    A locked note in zbook's home folder records it. Pass `name` if a library names the file.
    """
    # The lock is on a note at home, because on a network share it could bar the writer too.
    note = home() / "scratch" / secrets.token_hex(8)
    words = os.fsencode(folder.absolute()) + (b"\0" + os.fsencode(name) if name else b"")
    scratch = _scratch_for(note, words)
    with ExitStack() as afterwards:
        # A home that cannot be written is no reason to refuse a file elsewhere.
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            file = afterwards.enter_context(note.open("xb", buffering=0))
            afterwards.callback(note.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(words)
        afterwards.callback(scratch.unlink, missing_ok=True)
        yield scratch


def remove_abandoned_scratch() -> None:
    for note, scratch in abandoned_scratch():
        # What cannot be removed now is tried next time.
        with suppress(OSError):
            scratch.unlink(missing_ok=True)
            note.unlink()


def stamp_of(path: str | Path) -> tuple[int, int] | None:
    """Return a file's size and the time when it was last changed, or None if it has gone."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (status looks at thousands of files)
        return status.st_size, status.st_mtime_ns
    return None


def file_bytes(path: Path) -> int:
    """Return a file's size, or 0 if it has gone."""
    return stamp[0] if (stamp := stamp_of(path)) else 0


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def size_text(size: float) -> str:
    unit, scale = next((u, s) for u, s in _UNITS if size >= s or u == "kB")
    return f"{size / scale:.1f} {unit}"


def abandoned_scratch() -> Iterator[tuple[Path, Path]]:
    """Yield (note, file) for each temporary file that a killed run left, locking its note."""
    for note in (home() / "scratch").glob("[0-9a-f]" * 16):
        with suppress(OSError), note.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            words = file.read(_LONGEST_NOTE) or os.fsencode(note.parent.absolute())
            if _NOTE.fullmatch(words):
                yield note, _scratch_for(note, words)


def _scratch_for(note: Path, words: bytes) -> Path:
    folder, _, name = os.fsdecode(words).partition("\0")
    return Path(folder, name or f".zbook-{note.name}.part")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if not _sync_fully(descriptor):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_fully(descriptor: int) -> bool:
    """Flush a file through the drive's cache, which macOS's fsync omits. Return True if done."""
    if (command := getattr(fcntl, "F_FULLFSYNC", None)) is None:
        return False
    try:
        fcntl.fcntl(descriptor, command)
    except OSError as error:
        # File systems refuse with many codes. These mean lost data, which a second sync may hide.
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise
        return False
    return True

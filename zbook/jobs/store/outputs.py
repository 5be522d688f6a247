"""Protect users' files: zbook replaces or removes only what it wrote and nobody has changed."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.store.database import path_text, transaction
from zbook.pipeline.export.target import Target, check_writable, volume_folder
from zbook.pipeline.timing.subtitles import SUBTITLES
from zbook.storage import file_digest


def is_as_written(connection: sqlite3.Connection, owner: str, path: Path) -> bool:
    """Return whether the job `owner` wrote this file and its bytes are unchanged since."""
    return _target_of(connection, owner, path) is not None


def place_of(target: Target) -> str:
    return _place(target.path / f"*.{target.format}" if target.split else target.path)


class Outputs:
    """Tracks the files of one audiobook, so that none is overwritten unless zbook wrote it."""

    def __init__(
        self, connection: sqlite3.Connection, owner: str, target: Target, *, force: bool
    ) -> None:
        self._connection, self._owner, self._force = connection, owner, force
        self._target = place_of(target)
        self._folders = (
            {target.path} if target.split else {target.path.parent, volume_folder(target)}
        )
        self._asked_subtitles = target.subtitles

    def reserve(self, paths: list[Path]) -> None:
        """Fail now if these files could not be written later."""
        check_writable(paths)
        self._claim(path for path in paths if not self.spares(path))

    def has_files(self) -> bool:
        return bool(self._earlier())

    def spares(self, path: Path) -> bool:
        """Return whether `path` is a subtitle file to keep: user-edited, or not this job's."""
        if (kind := path.suffix[1:]) not in SUBTITLES or not path.is_file():
            return False
        if kind != self._asked_subtitles:
            return not self._holds(path)
        return not self._force and self._was_edited(path)

    def subtitle_kinds(self) -> list[str]:
        """Return the subtitle formats to write: the requested one plus any written before."""
        wanted = {self._asked_subtitles, *(path.suffix[1:] for path in self._earlier())}
        return [kind for kind in SUBTITLES if kind in wanted]

    def before_publish(self, final: Path, scratch: Path) -> None:
        """Record a file before its rename, so that a kill on either side leaves a known file."""
        self._record(final, scratch)
        self._claim([final])

    def remove_leftovers(self, written: list[Path]) -> None:
        """Delete this audiobook's unedited files from earlier runs, except `written`."""
        # By inode, because a Mac's disk may keep an earlier spelling of a name.
        current = {path.stat().st_ino for path in written}
        for path in self._earlier():
            if path.stat().st_ino not in current and self._holds(path):
                path.unlink()

    def _claim(self, paths: Iterable[Path]) -> None:
        """Raise if a path holds a file this job did not write, unless `--force` was given."""
        for path in filter(Path.is_file, paths):
            if not self._force and is_as_written(self._connection, self._owner, path):
                continue
            if not self._force and not self._was_moved(path):
                raise ZbookError(
                    f"{path} exists, and is not a file that this job wrote. "
                    "Choose another output, or replace it with --force."
                )
            self._record(path, path)

    def _was_moved(self, path: Path) -> bool:
        """Return whether this job wrote an identical file in a folder that has since gone."""
        query = "SELECT path FROM outputs WHERE owner = ? AND digest = ?"
        rows = self._connection.execute(query, [self._owner, file_digest(path)]).fetchall()
        earlier = (Path(place) for (place,) in rows)
        return any(each.name == path.name and not each.parent.exists() for each in earlier)

    def _holds(self, path: Path) -> bool:
        return _target_of(self._connection, self._owner, path) == self._target

    def _was_edited(self, path: Path) -> bool:
        query = "SELECT 1 FROM outputs WHERE owner = ? AND path = ?"
        was_ours = self._connection.execute(query, [self._owner, _place(path)]).fetchone()
        return bool(was_ours) and not is_as_written(self._connection, self._owner, path)

    def _earlier(self) -> list[Path]:
        query = "SELECT DISTINCT path FROM outputs WHERE owner = ? AND target = ?"
        rows = self._connection.execute(query, [self._owner, self._target])
        # A stored folder may be escaped, so only the names serve to find the files.
        names = {Path(place).name for (place,) in rows}
        paths = (folder / name for folder in self._folders for name in names)
        return [path for path in paths if path.is_file()]

    def _record(self, path: Path, content: Path) -> None:
        row = self._owner, file_digest(content), _place(path), self._target
        with transaction(self._connection):
            self._connection.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?)", row)


def _target_of(connection: sqlite3.Connection, owner: str, path: Path) -> str | None:
    """Return which output the job `owner` wrote this file for, or None if edited or foreign."""
    query = "SELECT target FROM outputs WHERE owner = ? AND path = ? AND digest = ?"
    row = connection.execute(query, [owner, _place(path), file_digest(path)]).fetchone()
    return row[0] if row else None


def _place(path: Path) -> str:
    """Return a file's path as the database stores it, with only its folder's links resolved."""
    return path_text(path.parent.resolve() / path.name)

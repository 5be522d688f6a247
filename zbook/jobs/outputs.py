"""Which files zbook may replace: those that the same owner wrote, and nobody has changed."""

import hashlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.database import path_text, transaction
from zbook.pipeline.export import check_writable


class Outputs:
    def __init__(self, connection: sqlite3.Connection, owner: str, *, force: bool) -> None:
        self._connection = connection
        self._owner = owner
        self._force = force

    def reserve(self, paths: list[Path]) -> None:
        """Fail now if these could not be written later."""
        check_writable(paths)
        self._claim(paths)

    def _claim(self, paths: Iterable[Path]) -> None:
        """Refuse files that are someone else's. With force they become ours, for a resume too."""
        for path in paths:
            if not path.is_file():
                continue
            row = self._row(path, path)
            if self._force:
                self._record(row)
            elif not self._is_recorded(row):
                raise ZbookError(
                    f"{path} exists, and is not a file that this job wrote. "
                    "Choose another output, or replace it with --force."
                )

    def before_publish(self, final: Path, scratch: Path) -> None:
        """Recorded before the rename, so that a kill on either side of it leaves a known file."""
        self._record(self._row(final, scratch))
        self._claim([final])

    def remove_leftovers(self, written: list[Path], title: str) -> None:
        """Remove our files among these that are no chapter any more, or players would play them.

        A file named by the `title` is the whole book, though "1984" starts as a chapter's does.
        """
        suffixes = {path.suffix for path in written}
        # By inode, because a Mac's disk may keep an earlier spelling of a name.
        current = {path.stat().st_ino for path in written}
        for path in written[0].parent.glob("[0-9][0-9][0-9]*"):
            is_our_kind = path.suffix in suffixes and path.stem != title and path.is_file()
            is_other_file = is_our_kind and path.stat().st_ino not in current
            if is_other_file and self.holds(path):
                path.unlink()

    def remove(self, paths: list[Path]) -> bool:
        """Those that are ours and unchanged. True if there were any."""
        ours = [path for path in paths if path.is_file() and self.holds(path)]
        for path in ours:
            path.unlink()
        return bool(ours)

    def holds(self, path: Path) -> bool:
        """Whether the file is ours, and unchanged. It is read whole."""
        return self._is_recorded(self._row(path, path))

    def _row(self, path: Path, content: Path) -> tuple[str, str, str]:
        with content.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return self._owner, digest, path_text(path.resolve())

    def _record(self, row: tuple[str, str, str]) -> None:
        with transaction(self._connection):
            self._connection.execute("INSERT OR IGNORE INTO outputs VALUES (?, ?, ?)", row)

    def _is_recorded(self, row: tuple[str, str, str]) -> bool:
        query = "SELECT 1 FROM outputs WHERE owner = ? AND digest = ? AND path = ?"
        return self._connection.execute(query, row).fetchone() is not None

import os
import unicodedata
from dataclasses import replace
from itertools import count
from pathlib import Path

from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.target import Target, safe_name

UNKNOWN_AUTHOR = "Unknown Author"


class Library:
    """Gives each book an Author/Title folder, which stays with the job that had it first."""

    def __init__(self, root: Path, workspace: Workspace) -> None:
        self._root = root
        self._owners = {_key(folder): job for folder, job in workspace.exports.folders()}
        self._folders: dict[str, set[str]] = {}
        for key, job in self._owners.items():
            self._folders.setdefault(job, set()).add(key)

    def holds(self, output: str | None) -> bool:
        """Return whether a job's output lies in an Author/Title folder of this library."""
        folders = Path(output).parents[1:3] if output else ()
        return _key(self._root) in map(_key, folders)

    def place(self, job_id: str, metadata: Metadata, flat: Target) -> Target:
        """Return the output target `flat` with its path moved into an Author/Title folder."""
        author = self._root / (safe_name(metadata.author or "") or UNKNOWN_AUTHOR)
        title = flat.path.name if flat.split else flat.path.stem
        folder = self._own(job_id, author, title) or self._free(author, title)
        self._owners[_key(folder)] = job_id
        # Volumes go beside a file that has its folder's name.
        return replace(flat, path=folder if flat.split else folder / f"{folder.name}.{flat.format}")

    def _own(self, job_id: str, author: Path, title: str) -> Path | None:
        for key in sorted(self._folders.get(job_id, ())):
            number = key.rpartition(" (")[2].removesuffix(")")
            for folder in author / title, author / f"{title} ({number})":
                if _key(folder) == key and (folder.name == title or number.isdecimal()):
                    return folder
        return None

    def _free(self, author: Path, title: str) -> Path:
        folders = (author / (f"{title} ({n})" if n > 1 else title) for n in count(1))
        return next(folder for folder in folders if _key(folder) not in self._owners)


def _key(folder: Path) -> str:
    """Return the path in a form that ignores case and Unicode spelling, as a Mac's disk does."""
    return unicodedata.normalize("NFC", os.path.realpath(folder)).casefold()

"""Store each audiobook that a job writes, with the settings that it is written with."""

import json
import os
import sqlite3
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from zbook.jobs.job import Job
from zbook.jobs.store.database import transaction
from zbook.jobs.store.files import FileState, Upkeep, file_state, is_due
from zbook.jobs.store.outputs import place_of
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.edition import Edition
from zbook.pipeline.export.target import Target
from zbook.pipeline.master.settings import Gaps, Mastering


@dataclass(frozen=True)
class Written:
    """This records the files that an export last wrote."""

    output: str = ""
    files: list[str] = field(default_factory=list)
    stamps: dict[str, list[int]] = field(default_factory=dict)
    """These are the size and time of each audio file."""
    seconds: float = 0
    fingerprint: str | None = ""
    """This is a digest of all that decided its sound and tags, or None if 0.2.0 wrote it."""


@dataclass(frozen=True)
class Export:
    """This is one audiobook of a job: a file, or one folder's files in one format."""

    target: Target
    gaps: Gaps
    mastering: Mastering
    tags: Metadata
    chapters: list[int] | None = None
    """None stands for the whole book."""
    changes: dict[str, Any] = field(default_factory=dict)
    """`zbook export` has given these options for it, and they overrule those of the job."""
    upkeep: Upkeep = Upkeep.REQUIRED
    written: Written = Written()
    is_stale: bool = True

    @property
    def edition(self) -> Edition:
        return Edition.of(self.target, self.gaps, self.mastering)

    @property
    def key(self) -> str:
        """Return this export's id: its output location, plus its chapters if it is split."""
        place = place_of(self.target)
        return f"{place} {self.chapters}" if self.target.split and self.chapters else place

    @property
    def state(self) -> FileState:
        return file_state(self.written.stamps, self.is_stale)

    @property
    def is_due(self) -> bool:
        return is_due(self.upkeep, self.state)

    def has(self, chapter: int) -> bool:
        return self.chapters is None or chapter in self.chapters

    def covers(self, other: Export) -> bool:
        return self.chapters is None or set(self.chapters) >= set(other.chapters or [0])


class Exports:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def of(self, job: Job) -> list[Export]:
        """Return a job's exports: its own output first, and then the latest first."""
        query = """SELECT settings, cover, upkeep, written, is_stale FROM exports
                   WHERE job = ? ORDER BY rowid DESC"""
        exports = [_export(*row) for row in self._connection.execute(query, [job.id])]
        return sorted(exports, key=lambda e: (list(Upkeep).index(e.upkeep), bool(e.chapters)))

    def own(self, job: Job) -> Export:
        """Return a job's main export: the one `render` writes, or else the latest one."""
        return self.of(job)[0]

    def at(self, job: Job, wanted: Export) -> Export | None:
        """Return the job's stored export with the same output location as `wanted`, if any."""
        return next((each for each in self.of(job) if each.key == wanted.key), None)

    def save(self, job: Job, export: Export) -> None:
        settings = asdict(export)
        cover, written = settings["tags"].pop("cover"), json.dumps(settings.pop("written"))
        upkeep, is_stale = settings.pop("upkeep"), settings.pop("is_stale")
        row = upkeep, is_stale, written, json.dumps(settings, default=os.fspath), cover
        with transaction(self._connection):
            self.remove(job, export)
            self._connection.execute(
                "INSERT INTO exports VALUES (?, ?, ?, ?, ?, ?, ?)", [job.id, export.key, *row]
            )
            self.choose_chapters(job)

    def update(self, job: Job, export: Export) -> None:
        """Store whether an export is stale or kept up to date, and which files it wrote."""
        query = "UPDATE exports SET upkeep = ?, is_stale = ?, written = ? WHERE job = ? AND key = ?"
        state = export.upkeep, export.is_stale, json.dumps(vars(export.written))
        with transaction(self._connection):
            self._connection.execute(query, [*state, job.id, export.key])

    def outdate(self, job: Job, export: Export) -> None:
        """Mark an export stale before rewriting it, so that an interrupted write is redone."""
        written = replace(export.written, fingerprint="")
        self.update(job, replace(export, is_stale=True, written=written))

    def folders(self) -> list[tuple[Path, str]]:
        """Return (folder, job id) for every folder that a job has written or will write to."""
        written = self._connection.execute(
            "SELECT DISTINCT path, owner FROM outputs JOIN jobs ON owner = id"
        )
        rows = self._connection.execute(
            "SELECT json_extract(settings, '$.target'), job FROM exports WHERE upkeep = 'required'"
        )
        targets = [(json.loads(target), job) for target, job in rows]
        return [
            *((Path(path).parent, job) for path, job in written if os.path.lexists(path)),
            *(
                (Path(to["path"]) if to["split"] else Path(to["path"]).parent, job)
                for to, job in targets
            ),
        ]

    def remove(self, job: Job, export: Export) -> None:
        query = "DELETE FROM exports WHERE job = ? AND key = ?"
        self._connection.execute(query, [job.id, export.key])

    def take_over(self, job: Job, export: Export) -> None:
        """Stop other jobs from updating the output location that this export has written."""
        self._connection.execute(
            "UPDATE exports SET upkeep = ?, is_stale = 1, written = ? WHERE key = ? AND job != ?",
            [Upkeep.NONE, json.dumps(vars(Written())), export.key, job.id],
        )

    def choose_chapters(self, job: Job) -> None:
        """Flag the chapters that any of a job's exports includes, for `status` to count."""
        kept = [each.chapters for each in self.of(job) if each.upkeep is not Upkeep.NONE]
        numbers = json.dumps([number for chapters in kept for number in chapters or ()])
        self._connection.execute(
            """UPDATE chapters SET is_chosen = ? OR number IN (SELECT value FROM json_each(?))
               WHERE job = ?""",
            [None in kept or not kept, numbers, job.id],
        )


def _export(settings: str, cover: bytes, upkeep: str, written: str, is_stale: int) -> Export:
    values = json.loads(settings)
    target = Target(**values["target"])
    values.update(
        target=replace(target, path=Path(target.path)),
        gaps=Gaps(**values["gaps"]),
        mastering=Mastering(**values["mastering"]),
        tags=Metadata(**values["tags"], cover=cover),
    )
    state = Written(**json.loads(written))
    return Export(**values, upkeep=Upkeep(upkeep), written=state, is_stale=bool(is_stale))

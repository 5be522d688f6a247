"""Sum up jobs for the web page, which asks every second, so no chunk's text or take is loaded."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG

from zbook.jobs.store.database import connect
from zbook.jobs.store.status import IS_CHOSEN, JobStatus, job_statuses
from zbook.pipeline.check.verdict import NO_AUDIO
from zbook.pipeline.cover import bitmap_format
from zbook.storage import home

_SECONDS = "coalesce(takes.seconds, chunks.seconds)"
_CHUNKS_OF_JOB = f"chunks LEFT JOIN takes ON key = take WHERE job = ? AND {IS_CHOSEN}"


@dataclass(frozen=True)
class WrittenFile:
    path: Path
    bytes: int


@dataclass(frozen=True)
class Summary:
    job: str
    title: str
    author: str | None
    language: str
    state: str
    chunks: int
    done: int
    flagged: int
    has_cover: bool
    files: list[WrittenFile]
    """This is empty until the book is written, and from a retake until it is written anew."""


@dataclass(frozen=True)
class ChapterProgress:
    number: int
    title: str
    seconds: float
    """This adds up its takes, or planned lengths where there is none, without gaps."""
    chunks: int
    done: int


@dataclass(frozen=True)
class Flag:
    """Identifies a chunk that failed its quality checks or gave no audio."""

    chunk: int
    chapter: int
    fault: str
    seconds: float
    """It starts so far into the book, counted as the chapters' seconds are."""


@dataclass(frozen=True)
class Contents:
    chapters: list[ChapterProgress]
    flags: list[Flag]


def job_summaries(connection: sqlite3.Connection, job_id: str | None) -> list[Summary]:
    query = "SELECT author, language, length(cover) FROM jobs WHERE id = ?"
    return [
        Summary(
            status.job, status.title, author, language, status.state,
            status.chunks, status.done, status.flagged,
            has_cover=bool(cover_bytes) and _is_bitmap(home(), status.job, cover_bytes),
            files=_written_files(connection, status),
        )
        for status in job_statuses(connection, job_id)
        for author, language, cover_bytes in connection.execute(query, [status.job])
    ]  # fmt: skip


def job_contents(connection: sqlite3.Connection, job_id: str, titles: dict[int, str]) -> Contents:
    rows = connection.execute(
        f"""SELECT chapter, round(sum({_SECONDS}), 1), count(*), sum(state IN ('done', 'flagged'))
            FROM {_CHUNKS_OF_JOB} GROUP BY chapter ORDER BY chapter""",
        [job_id],
    )
    chapters = [ChapterProgress(number, title_of(titles, number), *rest) for number, *rest in rows]
    rows = connection.execute(
        f"""SELECT position + 1, chapter, coalesce(fault, ?), round(start, 1)
            FROM (SELECT position, chapter, fault, state,
                         sum({_SECONDS}) OVER (ORDER BY chapter, position) - {_SECONDS} AS start
                  FROM {_CHUNKS_OF_JOB})
            WHERE state IN ('flagged', 'failed') ORDER BY chapter, position""",
        [NO_AUDIO.fault, job_id],
    )
    return Contents(chapters, [Flag(*row) for row in rows])


def title_of(titles: dict[int, str], number: int) -> str:
    """Return a chapter's title, or "Opening credits"/"Closing credits" for other numbers."""
    return titles.get(number, "Closing credits" if number else "Opening credits")


def stored_cover(connection: sqlite3.Connection, job_id: str) -> bytes | None:
    rows = connection.execute("SELECT cover FROM jobs WHERE id = ?", [job_id])
    return next((cover for (cover,) in rows), None)


@lru_cache(maxsize=4096)
def _is_bitmap(folder: Path, job_id: str, cover_bytes: int) -> bool:
    """Return whether a job's cover is a bitmap image. `cover_bytes` is only a cache key."""
    with connect(folder) as connection:
        return bool(bitmap_format(stored_cover(connection, job_id) or b""))


def _written_files(connection: sqlite3.Connection, job: JobStatus) -> list[WrittenFile]:
    """Return a finished job's output files, its main format first, skipping symlinks."""
    if any(file.is_due for file in job.files[:1]):
        return []
    rows = connection.execute(
        """SELECT DISTINCT path FROM outputs WHERE owner = :job
           ORDER BY path NOT LIKE '%.' || (
               SELECT json_extract(settings, '$.target.format') FROM exports WHERE job = :job
               ORDER BY upkeep != 'required', rowid DESC
           ), path""",
        {"job": job.job},
    )
    files = []
    for (name,) in rows:
        with suppress(OSError):
            if S_ISREG((status := (path := Path(name)).lstat()).st_mode):
                files.append(WrittenFile(path, status.st_size))
    return files

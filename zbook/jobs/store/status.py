"""Find jobs by name and count their chunks, without loading any heavy library."""

import hashlib
import json
import os
import re
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from zbook.errors import UsageError, ZbookError
from zbook.jobs.store.database import path_text
from zbook.jobs.store.files import FileState, Upkeep, file_state, is_due
from zbook.jobs.store.locks import is_running
from zbook.storage import file_digest

IS_CHOSEN = """NOT EXISTS (SELECT 1 FROM chapters
    WHERE chapters.job = chunks.job AND number = chapter AND NOT is_chosen)"""
"""This SQL condition leaves out the chapters that `--chapters` has never selected."""


@dataclass(frozen=True)
class FileStatus:
    path: Path
    """This is an audiobook, or the folder of its chapters or volumes."""
    state: FileState
    is_due: bool
    """This says whether `resume` would write it."""


@dataclass(frozen=True)
class JobStatus:
    job: str
    title: str
    state: str
    """It is one of running, unfinished and done."""
    chunks: int
    done: int
    """So many chunks have their take, flagged ones included."""
    flagged: int
    source: str
    files: list[FileStatus]


def job_id_for(book: Path, salt: str = "") -> str:
    """Return an id for a new job, which needs no quoting in a shell."""
    book = book.resolve()
    words = "-".join(re.findall(r"[a-z0-9]+", book.stem.lower()))[:24].rstrip("-")
    return f"{words or 'book'}-{hashlib.sha256(os.fsencode(f'{book}{salt}')).hexdigest()[:8]}"


def book_digest(path: Path) -> str | None:
    """Return the digest of a book's file, or None if there is no such file to read."""
    with suppress(OSError):
        return file_digest(path) if path.is_file() else None
    return None


def job_sources(connection: sqlite3.Connection) -> dict[str, str]:
    """Return the path of each job's book, by id, with the latest job first."""
    return dict(connection.execute("SELECT id, source FROM jobs ORDER BY updated DESC"))


def job_at(connection: sqlite3.Connection, path: Path) -> str | None:
    query = "SELECT id FROM jobs WHERE source = ?"
    return _first(connection.execute(query, [path_text(path.resolve())]))


def job_with(connection: sqlite3.Connection, digest: str | None) -> str | None:
    query = "SELECT id FROM jobs WHERE digest = ? ORDER BY updated DESC"
    return _first(connection.execute(query, [digest]))


def job_moved_away(connection: sqlite3.Connection, digest: str | None) -> str | None:
    """Return the id of a job whose book has this digest but is gone from its recorded path."""
    query = "SELECT id, source FROM jobs WHERE digest = ? ORDER BY updated DESC"
    for job, source in connection.execute(query, [digest]).fetchall():
        there = book_digest(Path(source))
        if there is None or (there != digest and job_with(connection, there)):
            return job
    return None


def named_job(connection: sqlite3.Connection, name: str) -> str | None:
    """Return the job that has this whole id, or whose book is this file."""
    if name in job_sources(connection):
        return name
    if not name or "\0" in name:
        return None
    here, digest = job_at(connection, Path(name)), book_digest(Path(name))
    if connection.execute(
        "SELECT 1 FROM jobs WHERE (id, digest) = (?, ?)", [here, digest]
    ).fetchone():
        return here
    return job_moved_away(connection, digest) or here or job_with(connection, digest)


def find_job(connection: sqlite3.Connection, name: str) -> str:
    """Return the job that `name` means: its id, its book file, or the start of its id."""
    if job := named_job(connection, name):
        return job
    matches = sorted(job for job in job_sources(connection) if name and job.startswith(name))
    if not matches:
        raise ZbookError(f"There is no job {name!r}. `zbook status` lists the jobs.")
    if len(matches) > 1:
        raise ZbookError(f"{name!r} fits several jobs. Name one of: {', '.join(matches)}.")
    return matches[0]


def named_or_latest(connection: sqlite3.Connection, name: str | None) -> str:
    if name is not None:
        return find_job(connection, name)
    if job := next(iter(job_sources(connection)), None):
        return job
    raise ZbookError("There are no jobs yet. Start one with: zbook render BOOK")


def note_shown(connection: sqlite3.Connection, jobs: list[str]) -> None:
    """Record that these jobs were just shown, so `retake` and `undo` can default to them."""
    now = time.time()
    connection.executemany("INSERT OR REPLACE INTO shown VALUES (?, ?)", ((j, now) for j in jobs))


def named_or_shown(connection: sqlite3.Connection, name: str | None) -> str:
    """Return the id of the job `name`, or else of the last one shown. Raise if ambiguous."""
    rows = connection.execute(
        """WITH last AS (SELECT max(time) AS time FROM shown JOIN jobs ON job = id)
           SELECT id FROM jobs LEFT JOIN shown ON job = id, last
           WHERE shown.time = last.time OR updated > last.time ORDER BY id"""
    )
    jobs = [job for (job,) in rows]
    if name is None and len(jobs) > 1:
        raise UsageError(f"Name the job, as that could be for any of: {', '.join(jobs[:10])}.")
    return jobs[0] if name is None and jobs else named_or_latest(connection, name)


def job_statuses(connection: sqlite3.Connection, job_id: str | None = None) -> list[JobStatus]:
    """Return one job or all of them, the latest first."""
    rows = connection.execute(
        f"""SELECT id, title, source, json_extract(settings, '$.is_freed'), count(*),
                   sum(state IN ('done', 'flagged')), sum(state = 'flagged')
            FROM jobs JOIN chunks ON job = id
            WHERE (:job IS NULL OR id = :job) AND {IS_CHOSEN} GROUP BY id ORDER BY updated DESC""",
        {"job": job_id},
    )
    statuses = []
    for job, title, source, is_freed, chunks, done, flagged in rows:
        files = _files(connection, job, is_freed)
        state = "unfinished" if any(file.is_due for file in files) else "done"
        state = "running" if is_running(job) else state
        statuses.append(JobStatus(job, title, state, chunks, done, flagged, source, files))
    return statuses


def _files(connection: sqlite3.Connection, job: str, is_freed: bool) -> list[FileStatus]:
    rows = connection.execute(
        """SELECT json_extract(settings, '$.target'), upkeep, is_stale, written FROM exports
           WHERE job = ? ORDER BY upkeep != ?, rowid DESC""",
        [job, Upkeep.REQUIRED],
    )
    files = []
    for target, upkeep, is_stale, written in rows:
        last = json.loads(written)
        state = file_state(last["stamps"], is_stale)
        due = is_due(upkeep, state) and (is_stale or not is_freed)
        if last.get("stamps") or due:
            files.append(FileStatus(Path(last["output"] or json.loads(target)["path"]), state, due))
    return files


def _first(rows: sqlite3.Cursor) -> str | None:
    return next((value for (value,) in rows), None)

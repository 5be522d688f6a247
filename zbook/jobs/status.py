"""Finding jobs and counting their chunks, without loading anything heavy."""

import hashlib
import os
import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.database import path_text
from zbook.jobs.locks import is_running


@dataclass(frozen=True)
class JobStatus:
    job: str
    title: str
    state: str
    """One of running, unfinished and done."""
    chunks: int
    done: int
    """Chunks that have their take, flagged ones included."""
    flagged: int
    source: str


def job_id_for(book: Path) -> str:
    """One job per book file, with a name that needs no quoting in a shell."""
    book = book.resolve()
    words = "-".join(re.findall(r"[a-z0-9]+", book.stem.lower()))[:24].rstrip("-")
    return f"{words or 'book'}-{hashlib.sha256(os.fsencode(book)).hexdigest()[:8]}"


def find_job(connection: sqlite3.Connection, name: str) -> str:
    """The id of the job that `name` means: its id, its book file, or the start of its id."""
    rows = connection.execute("SELECT id, source FROM jobs ORDER BY id").fetchall()
    source = path_text(Path(name).resolve())
    exact = [job for job, book in rows if job == name or book == source]
    matches = exact or [job for job, _ in rows if name and job.startswith(name)]
    if not matches:
        raise ZbookError(f"There is no job {name!r}. `zbook status` lists the jobs.")
    if len(matches) > 1:
        raise ZbookError(f"{name!r} fits several jobs. Name one of: {', '.join(matches)}.")
    return matches[0]


def latest_job(connection: sqlite3.Connection) -> str | None:
    row = connection.execute("SELECT id FROM jobs ORDER BY updated DESC LIMIT 1").fetchone()
    return row[0] if row else None


def earlier_chunks(
    connection: sqlite3.Connection, job_id: str, chars_per_second: float, max_seconds: float
) -> frozenset[str]:
    """The spoken text of a job's chunks, unless they were cut to another size."""
    rows = connection.execute(
        """SELECT spoken
           FROM (SELECT job, spoken FROM chunks UNION ALL SELECT job, spoken FROM set_aside
                 UNION ALL SELECT job, spoken FROM edits WHERE spoken IS NOT NULL)
           JOIN jobs ON job = id
           WHERE id = ? AND json_extract(settings, '$.chars_per_second') = ?
                        AND json_extract(settings, '$.max_seconds') = ?""",
        [job_id, chars_per_second, max_seconds],
    )
    return frozenset(spoken for (spoken,) in rows)


def pronunciations(connection: sqlite3.Connection, job_id: str) -> dict[str, str]:
    query = "SELECT key, value FROM jobs, json_each(settings, '$.pronunciations') WHERE jobs.id = ?"
    return dict(connection.execute(query, [job_id]))


def job_statuses(connection: sqlite3.Connection, job_id: str | None = None) -> list[JobStatus]:
    """One job or all of them, the latest first."""
    rows = connection.execute(
        """SELECT id, title, finished, source, count(*),
                  sum(state IN ('done', 'flagged')), sum(state = 'flagged')
           FROM jobs JOIN chunks ON job = id
           WHERE :job IS NULL OR id = :job GROUP BY id ORDER BY updated DESC""",
        {"job": job_id},
    )
    return [
        JobStatus(job, title, _state(job, finished), chunks, done, flagged, source)
        for job, title, finished, source, chunks, done, flagged in rows
    ]


def _state(job_id: str, finished: bool) -> str:
    if is_running(job_id):
        return "running"
    return "done" if finished else "unfinished"

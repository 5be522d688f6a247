"""Which takes a job needs, whether it uses them now or could come back to them."""

import sqlite3
from collections.abc import Iterator

from zbook.jobs.attempts import Part, halves_of
from zbook.jobs.database import transaction
from zbook.jobs.job import Job
from zbook.jobs.takes import content_key


def set_aside(connection: sqlite3.Connection, job: Job) -> None:
    """Keep the job's takes, though its plan is about to give way to a selection of chapters."""
    rows = [(job.id, *words) for words in _words(connection, job)]
    with transaction(connection):
        connection.executemany("INSERT OR IGNORE INTO set_aside VALUES (?, ?, ?, ?)", rows)


def release_set_aside(connection: sqlite3.Connection, job: Job) -> None:
    connection.execute("DELETE FROM set_aside WHERE job = ?", [job.id])


class Needs:
    """The contents of a job. Every attempt at one of them is needed."""

    def __init__(self, connection: sqlite3.Connection, job: Job) -> None:
        aside = "SELECT identity, seed, spoken FROM set_aside WHERE job = ?"
        accepted = "SELECT content FROM edits JOIN takes ON key = accepted_take WHERE job = ?"
        self._job = job
        self._words = [*_words(connection, job), *connection.execute(aside, [job.id])]
        self._accepted = [content for (content,) in connection.execute(accepted, [job.id])]

    def wholes(self) -> Iterator[str]:
        yield from self._accepted
        for identity, seed, spoken in self._words:
            yield content_key(spoken, identity, int(seed))

    def halves(self) -> Iterator[str]:
        """Slow, as it looks for sentences."""
        for identity, seed, spoken in self._words:
            for half in halves_of(self._job, Part("", spoken, 0)):
                yield content_key(half.spoken, identity, int(seed))


def _words(connection: sqlite3.Connection, job: Job) -> list[tuple[str, str, str]]:
    """As planned and as corrected. The seed is text, since it may not fit SQLite's integers."""
    rows = connection.execute(
        """SELECT voice, spoken FROM chunks WHERE job = :job
           UNION SELECT voice, edits.spoken
           FROM edits LEFT JOIN chunks ON chunks.job = edits.job AND chunks.spoken = planned
           WHERE edits.job = :job AND edits.spoken IS NOT NULL""",
        {"job": job.id},
    )
    seed = str(job.settings.seed)
    return [(job.by_voice[voice].settings.identity, seed, spoken) for voice, spoken in rows]

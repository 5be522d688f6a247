"""Jobs and their chunks in SQLite. Callers hold the job's lock while they change one."""

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from enum import StrEnum

from sqlite_utils import Database

from zbook.jobs.corrections import with_corrections
from zbook.jobs.database import transaction
from zbook.jobs.job import Job, Settings
from zbook.pipeline.book import Break, Chunk, Metadata, PlannedChapter
from zbook.pipeline.lexicon import Lexicon
from zbook.voices.voice import Voice

_LIBRARY_TAGS = ("narrator", "series", "series_part", "description", "date", "publisher")


class State(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FLAGGED = "flagged"
    """No attempt passed, and the best one is used."""
    FAILED = "failed"
    """No attempt gave audio."""


@dataclass(frozen=True)
class Choice:
    """Where the chunks that have one content stand, and the take that they use."""

    state: State
    take: str | None = None
    fault: str | None = None
    heard: str | None = None


@dataclass(frozen=True)
class Edit:
    """What a user decided about a chunk. It lasts as long as the book has the same words there."""

    text: str | None = None
    spoken: str | None = None
    """Without `text`, the book's own words with another pronunciation."""
    first_attempt: int = 0
    """Earlier attempts were turned down."""
    accepted_take: str | None = None


@dataclass(frozen=True)
class QueuedChunk:
    number: int
    """Its place in the job, from 1."""
    chapter: int
    content: str
    """Of the words as planned, so a correction leaves it as it is."""
    chunk: Chunk
    """With the user's correction."""
    choice: Choice
    edit: Edit


class Queue:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = Database(connection, execute_plugins=False)

    def save(
        self, job: Job, chapters: list[PlannedChapter], lexicon: Lexicon | None = None
    ) -> None:
        """Make the job, or replace its snapshot. Its chunks find their takes again by content."""
        with transaction(self._db.conn):
            chapters = with_corrections(self._db.conn, job, chapters, lexicon, are_credits=False)
            for table in "chunks", "chapters", "other_voices":
                self._db.execute(f"DELETE FROM {table} WHERE job = ?", [job.id])
            self._db.table("jobs").upsert(_job_row(job), pk="id")
            self._db.conn.executemany(
                "INSERT INTO other_voices VALUES (?, ?, ?, ?, ?, ?)",
                ((job.id, role, *astuple(voice)) for role, voice in job.other_voices.items()),
            )
            self._db.table("chapters").insert_all(
                {"job": job.id, "number": chapter.number, "title": chapter.title}
                for chapter in chapters
            )
            self._insert_chunks(job, chapters, 0)

    def append(self, job: Job, extras: list[PlannedChapter], lexicon: Lexicon) -> None:
        """Replace the chunks that belong to no chapter. They come last, so no number changes.

        If they are the same, they stay as they are, and keep their takes.
        """
        outside = "job = :job AND chapter NOT IN (SELECT number FROM chapters WHERE job = :job)"
        query = f"SELECT chapter, text, spoken FROM chunks WHERE {outside} ORDER BY position"
        with transaction(self._db.conn):
            extras = with_corrections(self._db.conn, job, extras, lexicon, are_credits=True)
            wanted = [(each.number, c.text, c.spoken) for each in extras for c in each.chunks]
            if self._db.execute(query, {"job": job.id}).fetchall() == wanted:
                return
            self._db.execute(f"DELETE FROM chunks WHERE {outside}", {"job": job.id})
            count = self._db.table("chunks").count_where("job = ?", [job.id])
            self._insert_chunks(job, extras, count)

    def _insert_chunks(self, job: Job, chapters: list[PlannedChapter], first: int) -> None:
        chunks = ((chapter.number, chunk) for chapter in chapters for chunk in chapter.chunks)
        self._db.table("chunks").insert_all(
            _chunk_row(job, position, *chunk) for position, chunk in enumerate(chunks, first)
        )

    def load(self, job_id: str) -> Job | None:
        for row in self._db.query("SELECT * FROM jobs WHERE id = ?", [job_id]):
            tags = json.loads(row["tags"])
            others = self._db.execute("SELECT * FROM other_voices WHERE job = ?", [job_id])
            return Job(
                row["id"],
                row["source"],
                Metadata(row["title"], row["author"], row["language"], row["cover"], **tags),
                Voice(
                    row["voice_engine"], row["voice_name"], row["voice_profile"], row["language"]
                ),
                Settings.from_json(row["settings"]),
                {role: Voice(*voice) for _, role, *voice in others},
            )
        return None

    def update(self, job: Job, *, finished: bool) -> None:
        self._db.execute(
            "UPDATE jobs SET settings = ?, finished = ?, updated = ? WHERE id = ?",
            [job.settings.to_json(), finished, time.time(), job.id],
        )

    def chapters(self, job: Job) -> list[tuple[int, str]]:
        query = "SELECT number, title FROM chapters WHERE job = ? ORDER BY number"
        return self._db.execute(query, [job.id]).fetchall()

    def chunks(self, job: Job) -> list[QueuedChunk]:
        return self._select(job, "1")

    def chapter_chunks(self, job: Job, chapter: int) -> list[QueuedChunk]:
        return self._select(job, "chapter = ?", chapter)

    def chunk(self, job: Job, number: int) -> QueuedChunk | None:
        return next(iter(self._select(job, "position = ?", number - 1)), None)

    def _select(self, job: Job, condition: str, *values: int) -> list[QueuedChunk]:
        rows = self._db.execute(
            f"""SELECT position, chapter, content, chunks.text, chunks.spoken, seconds, break_after,
                       voice, pause_ms, state, take, fault, heard,
                       edits.text, edits.spoken, first_attempt, accepted_take
                FROM chunks LEFT JOIN edits ON edits.job = chunks.job AND planned = chunks.spoken
                WHERE chunks.job = ? AND {condition} ORDER BY position""",
            [job.id, *values],
        )
        return [_queued(job, row) for row in rows]

    def record(self, job: Job, choices: Iterable[tuple[str, Choice]]) -> None:
        """Set the choice of every chunk that has each content."""
        with transaction(self._db.conn, synced=False):
            self._db.conn.executemany(
                "UPDATE chunks SET state = ?, take = ?, fault = ?, heard = ? "
                "WHERE job = ? AND content = ?",
                ((*astuple(choice), job.id, content) for content, choice in choices),
            )

    def twins(self, job: Job, queued: QueuedChunk) -> list[int]:
        """The numbers of the other chunks that share its edit."""
        rows = self._db.execute(
            """SELECT position + 1 FROM chunks WHERE job = :job AND position != :place
               AND spoken = (SELECT spoken FROM chunks WHERE job = :job AND position = :place)""",
            {"job": job.id, "place": queued.number - 1},
        )
        return sorted(number for (number,) in rows)

    def edit(self, job: Job, edits: Iterable[tuple[QueuedChunk, Edit]]) -> None:
        with transaction(self._db.conn):
            self._db.conn.executemany(
                """INSERT OR REPLACE INTO edits
                   SELECT chunks.job, spoken, ?, ?, ?, ?, text, number, 1 FROM chunks
                   LEFT JOIN chapters ON chapters.job = chunks.job AND number = chapter
                   WHERE chunks.job = ? AND position = ?""",
                ((*astuple(edit), job.id, queued.number - 1) for queued, edit in edits),
            )
            self.update(job, finished=False)


def _queued(job: Job, row: tuple) -> QueuedChunk:
    position, chapter, content, text, spoken, seconds, after, voice, pause, state, *rest = row
    chunk = Chunk(text, spoken, seconds, Break(after), voice, pause)
    choice = Choice(State(state), *rest[:3])
    edit = Edit() if rest[5] is None else Edit(*rest[3:])
    if edit.spoken is not None:
        seconds = job.seconds_of(edit.spoken)
        chunk = replace(chunk, text=edit.text or text, spoken=edit.spoken, seconds=seconds)
    return QueuedChunk(position + 1, chapter, content, chunk, choice, edit)


def _job_row(job: Job) -> dict[str, object]:
    return {
        "id": job.id,
        "source": job.source,
        "title": job.metadata.title,
        "finished": False,
        "updated": time.time(),
        "author": job.metadata.author,
        "language": job.metadata.language,
        "voice_engine": job.voice.engine,
        "voice_name": job.voice.name,
        "settings": job.settings.to_json(),
        "voice_profile": job.voice.profile,
        "cover": job.metadata.cover,
        "tags": json.dumps({name: getattr(job.metadata, name) for name in _LIBRARY_TAGS}),
    }


def _chunk_row(job: Job, position: int, chapter: int, chunk: Chunk) -> dict[str, object]:
    return {
        "job": job.id,
        "position": position,
        "chapter": chapter,
        "content": job.by_voice[chunk.voice].content_of(chunk.spoken),
        "state": State.PENDING,
        "seconds": chunk.seconds,
        "break_after": chunk.break_after,
        "text": chunk.text,
        "spoken": chunk.spoken,
        "voice": chunk.voice,
        "pause_ms": chunk.pause_ms,
    }

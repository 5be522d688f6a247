"""Store jobs and their chunks. Callers hold a job's lock while they change it."""

import json
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from enum import StrEnum
from typing import Any

from zbook.engines.options import EngineOptions, Sampling
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.store.database import transaction
from zbook.jobs.store.places import Places
from zbook.jobs.store.status import IS_CHOSEN
from zbook.pipeline.book import (
    Book,
    Break,
    Chapter,
    Chunk,
    Correction,
    Metadata,
    Paragraph,
    Skipped,
)
from zbook.voices.voice import Voice

_COLUMNS_OF_A_JOB = ("id", "source", "metadata", "cast", "digest")
_LIBRARY_TAGS = ("narrator", "series", "series_part", "description", "date", "publisher")
_TABLES_OF_A_JOB = (
    "chunks",
    "chapters",
    "voices",
    "books",
    "retakes",
    "earlier_words",
    "exports",
    "shown",
)


class State(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FLAGGED = "flagged"
    """No attempt passed, and the best one is used."""
    FAILED = "failed"
    """No attempt gave audio."""


@dataclass(frozen=True)
class TakeChoice:
    """This is a chunk's state, and the take that the book uses for it."""

    state: State = State.PENDING
    take: str | None = None
    fault: str | None = None
    heard: str | None = None


@dataclass(frozen=True)
class Retake:
    """This is what a user decided about the takes of one chunk."""

    first_attempt: int = 0
    """The attempts before this one were turned down."""
    accepted_take: str | None = None


@dataclass(frozen=True)
class StoredChunk:
    number: int
    """This is its place in the whole book, from 1. Credits come last."""
    chapter: int
    content: str
    chunk: Chunk
    choice: TakeChoice = TakeChoice()
    retake: Retake = Retake()
    checksum: int | None = None
    """This is its take's checksum, which changes if a lost take is spoken again."""


class JobStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._execute = connection, connection.execute

    def load(self, job_id: str) -> Job | None:
        row = self._execute(
            """SELECT source, digest, settings, tags, title, author, language, cover
               FROM jobs WHERE id = ?""",
            [job_id],
        ).fetchone()
        if row is None:
            return None
        source, digest, settings, tags, *about = row
        metadata, values = Metadata(*about, **json.loads(tags)), json.loads(settings)
        values["corrections"] = [Correction(**each) for each in values["corrections"]]
        values["lexicon_entries"] = [tuple(entry) for entry in values["lexicon_entries"]]
        voices = self._execute(
            """SELECT role, engine, name, profile, language, settings FROM voices
               WHERE job = ? ORDER BY role != '', rowid""",
            [job_id],
        )
        cast = {role or None: _cast_voice(Voice(*voice), own) for role, *voice, own in voices}
        return Job(job_id, source, metadata, cast, digest=digest, **values)

    def save(self, job: Job, *, synced: bool = True) -> None:
        """Store a job's settings, but not its chunks, and mark it as the most recent job."""
        about = job.metadata
        settings = {k: getattr(job, k) for k in Job.__match_args__ if k not in _COLUMNS_OF_A_JOB}
        row = {
            "id": job.id,
            "source": job.source,
            "digest": job.digest,
            "updated": time.time(),
            "settings": json.dumps(settings, default=asdict),
            "tags": json.dumps({name: getattr(about, name) for name in _LIBRARY_TAGS}),
            **{name: getattr(about, name) for name in ("title", "author", "language", "cover")},
        }
        with transaction(self._connection, synced=synced):
            self._execute("UPDATE jobs SET source = '' WHERE source = ?", [job.source])
            self._execute(
                f"""INSERT INTO jobs ({", ".join(row)}) VALUES ({", ".join("?" * len(row))})
                    ON CONFLICT DO UPDATE SET {", ".join(f"{k} = excluded.{k}" for k in row)}""",
                [*row.values()],
            )
            self._execute("DELETE FROM voices WHERE job = ?", [job.id])
            for role, each in job.cast.items():
                own = {name: value for name, value in asdict(each).items() if name != "voice"}
                self._execute(
                    "INSERT INTO voices VALUES (?, ?, ?, ?, ?, ?, ?)",
                    [job.id, role or "", *astuple(each.voice), json.dumps(own)],
                )

    def remove(self, job_id: str) -> None:
        with transaction(self._connection):
            for table in _TABLES_OF_A_JOB:
                self._execute(f"DELETE FROM {table} WHERE job = ?", [job_id])
            self._execute("DELETE FROM outputs WHERE owner = ?", [job_id])
            self._execute("DELETE FROM jobs WHERE id = ?", [job_id])

    def book(self, job: Job) -> Book | None:
        """Return the job's copy of its book as it was read, before any correction."""
        for (packed,) in self._execute("SELECT book FROM books WHERE job = ?", [job.id]):
            about, chapters, skipped = json.loads(zlib.decompress(packed))
            return Book(
                Metadata(**about | {"cover": job.metadata.cover}),
                [Chapter(title, [Paragraph(*each) for each in own]) for title, own in chapters],
                [Skipped(*each) for each in skipped],
            )
        return None

    def save_book(self, job: Job, book: Book) -> None:
        chapters = [(c.title, [[*vars(p).values()] for p in c.paragraphs]) for c in book.chapters]
        about, skipped = vars(book.metadata) | {"cover": None}, [*map(astuple, book.skipped)]
        packed = zlib.compress(json.dumps([about, chapters, skipped]).encode(), 1)
        self._execute("INSERT OR REPLACE INTO books VALUES (?, ?)", [job.id, packed])

    def chapters(self, job: Job) -> dict[int, str]:
        query = "SELECT number, title FROM chapters WHERE job = ? ORDER BY number"
        return dict(self._execute(query, [job.id]))

    def save_chapters(self, job: Job, titles: dict[int, str]) -> None:
        self._execute("DELETE FROM chapters WHERE job = ?", [job.id])
        self._connection.executemany(
            "INSERT INTO chapters (job, number, title) VALUES (?, ?, ?)",
            ((job.id, *chapter) for chapter in titles.items()),
        )

    def chunks(self, job: Job) -> list[StoredChunk]:
        return self._select(job, "1")

    def chosen_chunks(self, job: Job) -> list[StoredChunk]:
        """Return all chunks but those of the chapters that `--chapters` has always left out."""
        return self._select(job, IS_CHOSEN)

    def chapter_chunks(self, job: Job, chapter: int) -> list[StoredChunk]:
        return self._select(job, "chapter = ?", chapter)

    def chunk(self, job: Job, number: int) -> StoredChunk | None:
        return next(iter(self._select(job, "position = ?", number - 1)), None)

    def save_chunks(self, job: Job, chunks: list[tuple[int, Chunk]], before: Job | None) -> None:
        """Replace a job's chunks, each given with its chapter. `before` is the job as it was.

        A chunk that is said as it was keeps its retakes and its take.
        """
        old = self.chunks(job)
        new = [
            StoredChunk(number, chapter, job.content_of(chunk.spoken, chunk.voice), chunk)
            for number, (chapter, chunk) in enumerate(chunks, 1)
        ]
        is_checked_alike = before and _checks(before) == _checks(job)
        choices = {(each.content, each.retake): each.choice for each in old if is_checked_alike}
        with transaction(self._connection):
            retakes = self._carry_retakes(job, old, new)
            if before:
                self._keep_words(before, old, {each.content for each in new})
            self._execute("DELETE FROM chunks WHERE job = ?", [job.id])
            self._connection.executemany(
                f"INSERT INTO chunks (job, {_CHUNK_COLUMNS}) VALUES ({', '.join('?' * 16)})",
                (
                    _chunk_row(job, each, retake, choices.get((each.content, retake), TakeChoice()))
                    for each, retake in zip(new, retakes, strict=True)
                ),
            )
            self._doubt_exports(job)

    def record(self, job: Job, choices: Iterable[tuple[int, TakeChoice]]) -> None:
        """Store the state and chosen take for each (chunk number, choice) pair."""
        if rows := [(*vars(choice).values(), job.id, number - 1) for number, choice in choices]:
            with transaction(self._connection, synced=False):
                self._connection.executemany(
                    "UPDATE chunks SET state = ?, take = ?, fault = ?, heard = ? "
                    "WHERE job = ? AND position = ?",
                    rows,
                )
                self._doubt_exports(job)

    def save_retakes(self, job: Job, retakes: dict[int, Retake]) -> None:
        """Set the retakes of the chunks with these numbers, which are then pending."""
        with transaction(self._connection):
            self._connection.executemany(
                "UPDATE chunks SET first_attempt = ?, accepted_take = ? "
                "WHERE job = ? AND position = ?",
                ((*astuple(retake), job.id, number - 1) for number, retake in retakes.items()),
            )
            self.record(job, ((number, TakeChoice()) for number in retakes))
            self.save(job)

    def earlier_words(self, job: Job) -> list[tuple[str, int, str]]:
        """Return (voice identity, seed, spoken text) for chunks since dropped from a job."""
        query = "SELECT identity, seed, spoken FROM earlier_words WHERE job = ?"
        return [(who, int(seed), spoken) for who, seed, spoken in self._execute(query, [job.id])]

    def forget_earlier_words(self, job_id: str) -> None:
        self._execute("DELETE FROM earlier_words WHERE job = ?", [job_id])

    def _select(self, job: Job, condition: str, *values: int) -> list[StoredChunk]:
        rows = self._execute(
            f"""SELECT {_CHUNK_COLUMNS}, (SELECT checksum FROM takes WHERE key = take)
                FROM chunks WHERE job = ? AND {condition} ORDER BY position""",
            [job.id, *values],
        )
        return [_stored_chunk(row) for row in rows]

    def _doubt_exports(self, job: Job) -> None:
        """Mark the job's files as stale, until a run has compared them with its chunks."""
        self._execute("UPDATE exports SET is_stale = 1 WHERE job = ? AND NOT is_stale", [job.id])

    def _keep_words(self, job: Job, old: list[StoredChunk], contents: set[str]) -> None:
        """Record the text of chunks dropped from a job, so `clean` can trace their takes."""
        self._connection.executemany(
            "INSERT OR IGNORE INTO earlier_words VALUES (?, ?, ?, ?)",
            (
                (job.id, job.cast[each.chunk.voice].identity, str(job.seed), each.chunk.spoken)
                for each in old
                if each.content not in contents
            ),
        )

    def _carry_retakes(
        self, job: Job, old: list[StoredChunk], new: list[StoredChunk]
    ) -> list[Retake]:
        """Carry a user's retakes from `old` chunks to matching `new` ones, saving the rest."""
        retakes = [Retake()] * len(new)
        waiting = self._execute("SELECT * FROM retakes WHERE job = ?", [job.id]).fetchall()
        retaken = [each for each in old if each.retake != Retake()]
        if not waiting and not retaken:
            return retakes
        before, after = (Places([each.chunk for each in chunks]) for chunks in (old, new))
        moves, old_twins, twins = before.moves_to(after), _by_content(old), _by_content(new)
        used: list[tuple[Any, ...]] = []
        for each in retaken:
            own, start = old_twins[each.content], before.starts[each.number - 1]
            place = each.content, start, own.index(each.number), len(own)
            used.append((job.id, *place, *astuple(each.retake)))
        self._execute("DELETE FROM retakes WHERE job = ?", [job.id])
        for index, (_, content, sentence, twin, count, *retake) in enumerate([*used, *waiting]):
            own, sentence = twins[content], moves.get(sentence)
            here = [number for number in own if after.starts[number - 1] == sentence]
            # Its rank among its twins serves where the sentence does not, as after a move.
            ranked = own[twin : twin + 1] if len(own) == count else []
            if here:
                found = [number for number in ranked if number in here] or here
            else:
                found = ranked if sentence is None or index < len(used) else []
            if found and retakes[found[0] - 1] == Retake():
                retakes[found[0] - 1] = Retake(*retake)
            else:
                row = job.id, content, sentence, twin, count, *retake
                self._execute("INSERT INTO retakes VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return retakes


_CHUNK_COLUMNS = """position, chapter, content, text, spoken, seconds, break_after, voice, pause_ms,
    state, take, fault, heard, first_attempt, accepted_take"""


def _chunk_row(
    job: Job, stored: StoredChunk, retake: Retake, choice: TakeChoice
) -> tuple[Any, ...]:
    place = job.id, stored.number - 1, stored.chapter, stored.content
    return *place, *vars(stored.chunk).values(), *vars(choice).values(), *vars(retake).values()


def _stored_chunk(row: tuple[Any, ...]) -> StoredChunk:
    position, chapter, content, text, spoken, seconds, after, voice, pause, state, *rest = row
    chunk = Chunk(text, spoken, seconds, Break(after), voice, pause)
    choice, retake = TakeChoice(State(state), *rest[:3]), Retake(*rest[3:5])
    return StoredChunk(position + 1, chapter, content, chunk, choice, retake, rest[5])


def _cast_voice(voice: Voice, settings: str) -> CastVoice:
    values = json.loads(settings)
    options = values.pop("options")
    options["sampling"] = Sampling(**options["sampling"])
    return CastVoice(voice, EngineOptions(**options), **values)


def _checks(job: Job) -> tuple[bool, str, set[str]]:
    heard = {each.identity for each in job.cast.values() if each.listen}
    return job.check, job.metadata.language, heard


def _by_content(chunks: list[StoredChunk]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for each in chunks:
        numbers[each.content].append(each.number)
    return numbers

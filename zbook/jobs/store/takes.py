"""Store takes and the verdicts on them. All jobs share them, by their content."""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from zbook.audio import Audio, Flac, Mark
from zbook.errors import ZbookError
from zbook.jobs.addresses import digest_of, seed_for, take_key
from zbook.jobs.store.database import transaction
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.master.settings import Gaps
from zbook.pipeline.master.stitch import sounding, trim
from zbook.storage import atomic_write

_JOIN_SECONDS = Gaps.chunk_ms / 1000


class Half(NamedTuple):
    """This is one of the two takes that a joined take is made of."""

    take: str
    offset: int
    """Its words start here in the joined take's text."""
    start: float
    """Its sound starts so many seconds into the joined take."""
    lead: float
    """So much silence was cut from its beginning."""
    expected_seconds: float


@dataclass(frozen=True)
class StoredTake:
    key: str
    content: str
    attempt: int
    """This is negative for a take that was joined from the takes of its halves."""
    seconds: float
    ended: bool
    marks: tuple[Mark, ...]
    path: Path | None
    """This is None if the attempt gave no audio."""
    halves: tuple[Half, ...] = ()
    """It was joined from these. A take from 0.2.0 has none until a run looks at it."""

    def audio(self) -> Audio:
        try:
            return Audio(*soundfile.read(self.path, dtype="float32"))
        except soundfile.SoundFileError as error:
            raise ZbookError(f"The take {self.path} was damaged or removed just now.") from error


class TakeStore:
    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection = connection
        self.folder = folder / "takes"
        self._verified: set[tuple[str, int, int]] = set()
        self._newest: dict[str, Audio] = {}

    def add(
        self,
        content: str,
        attempt: int,
        audio: Audio,
        ended: bool,
        marks: Iterable[Mark],
        flac: Flac | None = None,
        halves: Iterable[Half] = (),
    ) -> StoredTake:
        """Store an attempt, even an empty one. Its file is whole on disk before a row names it."""
        key = take_key(content, attempt)
        if existing := self.get(key):
            return existing  # Another process spoke the same words, and may be using them.
        has_audio = audio.is_sound
        checksum = self._write(key, flac or Flac.encode(audio)) if has_audio else None
        sound = audio.seconds * has_audio, bool(ended), _dump(marks), checksum
        row = key, content, attempt, *sound, json.dumps([*halves])
        with transaction(self._connection):
            if self._connection.execute("DELETE FROM takes WHERE key = ?", [key]).rowcount:
                # This replaces a lost take, so it is not the sound that was accepted or written.
                self._connection.execute(
                    "UPDATE exports SET is_stale = 1 WHERE job IN "
                    "(SELECT job FROM chunks WHERE take = ?)",
                    [key],
                )
                for table in "chunks", "retakes":
                    query = f"UPDATE {table} SET accepted_take = NULL WHERE accepted_take = ?"
                    self._connection.execute(query, [key])
            self._connection.execute("INSERT INTO takes VALUES (?,?,?,?,?,?,?,?)", row)
            self._connection.execute("DELETE FROM unfinished WHERE take = ?", [key])
        return self._from_row(row)

    def join(self, content: str, parts: list[tuple[int, float, StoredTake]]) -> StoredTake:
        """Make one take of several, each given with its offset in the text and expected length."""
        attempt = -1 - seed_for(digest_of(*(take.key for *_, take in parts)))
        existing = self.get(take_key(content, attempt))
        if existing and existing.halves:
            return existing
        pieces, marks, halves, start = [], [], [], 0.0
        for offset, expected_seconds, take in parts:
            audio = take.audio()
            # Checks ignore silent edges, which must not become dead air in the middle.
            lead, sound = sounding(audio).start / audio.rate, trim(audio)
            pause = np.zeros(round(_JOIN_SECONDS * audio.rate), np.float32)
            marks += [
                Mark(offset + mark.offset, start + max(0.0, mark.seconds - lead))
                for mark in take.marks or (Mark(0, 0),)
            ]
            halves.append(Half(take.key, offset, start, lead, expected_seconds))
            pieces += [sound.samples, pause]
            start += sound.seconds + _JOIN_SECONDS
        if existing:
            query = "UPDATE takes SET halves = ? WHERE key = ?"
            self._connection.execute(query, [json.dumps(halves), existing.key])
            return replace(existing, halves=tuple(halves))
        joined, ended = Audio(np.concatenate(pieces), audio.rate), all(t.ended for *_, t in parts)
        return self.add(content, attempt, joined, ended, marks, halves=halves)

    def mark_split(self, content: str) -> None:
        self._connection.execute("INSERT OR IGNORE INTO splits VALUES (?)", [content])

    def was_split(self, content: str) -> bool:
        """Return whether a chunk with this content key was ever split in two to be spoken."""
        query = "SELECT 1 FROM splits WHERE content = ?"
        return self._connection.execute(query, [content]).fetchone() is not None

    def splits(self) -> set[str]:
        return {content for (content,) in self._connection.execute("SELECT content FROM splits")}

    def contents(self) -> dict[str, str]:
        """Map every take's key to its content key, the hash of its text, voice and seed."""
        query = "SELECT key, content FROM takes UNION ALL SELECT take, content FROM unfinished"
        return dict(self._connection.execute(query))

    def forget(self, contents: set[str]) -> None:
        """Delete the database rows of all takes with these content keys."""
        for table in "takes", "splits", "unfinished":
            query = f"DELETE FROM {table} WHERE content IN (SELECT value FROM json_each(?))"
            self._connection.execute(query, [json.dumps([*contents])])

    def last_attempt(self, content: str) -> int:
        query = "SELECT coalesce(max(attempt), 0) FROM takes WHERE content = ?"
        return max(0, self._connection.execute(query, [content]).fetchone()[0])

    def get(self, key: str | None) -> StoredTake | None:
        return next(iter(self._select("key", key)), None) if key else None

    def attempts(self, content: str) -> list[StoredTake]:
        """Return the takes of these words, in the order in which they were made."""
        return self._select("content", content)

    def audio(self, take: StoredTake) -> Audio:
        """Return a take's sound. The newest take is still in memory, and is not decoded."""
        return self._newest.pop(take.key, None) or take.audio()

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.flac"

    def verdict(self, key: str, checker: str) -> Verdict | None:
        query = "SELECT fault, damage, heard, words FROM verdicts WHERE take = ? AND checker = ?"
        for fault, damage, heard, words in self._connection.execute(query, [key, checker]):
            return Verdict(fault, damage, heard, _load(words))
        return None

    def record_verdict(self, take: StoredTake, checker: str, verdict: Verdict) -> None:
        self._connection.execute(
            "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?)",
            [take.key, checker, verdict.fault, verdict.damage, verdict.heard, _dump(verdict.words)],
        )

    def unfinished(self, key: str) -> bytes:
        """Return what the engine last saved of an attempt that was under way."""
        row = self._connection.execute("SELECT work FROM unfinished WHERE take = ?", [key])
        return next((work for (work,) in row), b"")

    def save_unfinished(self, work: Iterable[tuple[str, str, bytes]]) -> None:
        """Store (take key, content key, engine state) so half-spoken takes can resume."""
        with transaction(self._connection):
            self._connection.executemany("INSERT OR REPLACE INTO unfinished VALUES (?,?,?)", work)

    def _select(self, column: str, value: str) -> list[StoredTake]:
        """Return the takes whose `column` is `value`, except those with lost or bad files."""
        query = f"SELECT * FROM takes WHERE {column} = ? ORDER BY rowid"
        rows = self._connection.execute(query, [value]).fetchall()
        return [self._from_row(row) for row in rows if self._is_whole(row[0], row[6])]

    def _from_row(self, row: tuple) -> StoredTake:
        key, content, attempt, seconds, ended, marks, checksum, halves = row
        path = None if checksum is None else self.path(key)
        own = tuple(Half(*half) for half in json.loads(halves))
        return StoredTake(key, content, attempt, seconds, bool(ended), _load(marks), path, own)

    def _is_whole(self, key: str, checksum: int | None) -> bool:
        if checksum is None:
            return True
        try:
            path = self.path(key)
            status = path.stat()
            stamp = key, status.st_mtime_ns, status.st_size
            if stamp not in self._verified and zlib.crc32(path.read_bytes()) == checksum:
                self._verified.add(stamp)
        except FileNotFoundError:
            return False
        return stamp in self._verified

    def _write(self, key: str, flac: Flac) -> int:
        with atomic_write(self.path(key)) as scratch:
            scratch.write_bytes(flac.content)
        self._newest = {key: flac.audio}
        return zlib.crc32(flac.content)


def _dump(marks: Iterable[Mark]) -> str:
    return json.dumps([astuple(mark) for mark in marks])


def _load(marks: str) -> tuple[Mark, ...]:
    return tuple(Mark(*mark) for mark in json.loads(marks))

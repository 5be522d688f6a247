"""Takes, addressed by their content and shared by all jobs, and the verdicts on them."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import soundfile

from zbook.audio import Audio, Flac, Mark
from zbook.errors import ZbookError
from zbook.jobs.database import transaction
from zbook.pipeline.listen.verdict import Verdict
from zbook.pipeline.stitch import Gaps, sounding, trim
from zbook.storage import atomic_write

_JOIN_SECONDS = Gaps.chunk_ms / 1000


def _digest(*parts: str | int) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def content_key(spoken: str, identity: str, seed: int) -> str:
    """Names what is to be said and how. Every attempt at it has the same content."""
    return _digest(spoken, identity, seed)


def take_key(content: str, attempt: int) -> str:
    return _digest(content, attempt)


def seed_for(key: str) -> int:
    return int(key[:8], 16) >> 1


def joined_attempt(keys: Iterable[str]) -> int:
    """The attempt of the take that is joined from these."""
    return -1 - seed_for(_digest(*keys))


@dataclass(frozen=True)
class StoredTake:
    key: str
    content: str
    attempt: int
    """Negative for a take that was joined from the takes of its halves."""
    seconds: float
    ended: bool
    marks: tuple[Mark, ...]
    path: Path | None
    """None if the attempt gave no audio."""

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
    ) -> StoredTake:
        """The file is whole on disk before a row names it. Empty attempts are recorded too."""
        key = take_key(content, attempt)
        if existing := self.get(key):
            return existing  # Another process spoke the same words, and may be using them.
        has_audio = audio.is_sound
        checksum = self._write(key, flac or Flac.encode(audio)) if has_audio else None
        row = key, content, attempt, audio.seconds * has_audio, bool(ended), _dump(marks), checksum
        with transaction(self._connection):
            self._connection.execute("INSERT OR REPLACE INTO takes VALUES (?,?,?,?,?,?,?)", row)
            self._connection.execute("DELETE FROM unfinished WHERE take = ?", [key])
            # If this replaces a lost take, it is not the sound that a user accepted.
            self._connection.execute(
                "UPDATE edits SET accepted_take = NULL WHERE accepted_take = ?", [key]
            )
        return self._from_row(row)

    def join(self, content: str, parts: list[tuple[int, StoredTake]]) -> StoredTake:
        """One take from takes that start at these offsets in its text."""
        attempt = joined_attempt(take.key for _, take in parts)
        if existing := self.get(take_key(content, attempt)):
            return existing
        pieces, marks, start = [], [], 0.0
        for offset, take in parts:
            audio = take.audio()
            # Checks ignore silent edges, which must not become dead air in the middle.
            lead, sound = sounding(audio).start / audio.rate, trim(audio)
            pause = np.zeros(round(_JOIN_SECONDS * audio.rate), np.float32)
            marks += [
                Mark(offset + mark.offset, start + max(0.0, mark.seconds - lead))
                for mark in take.marks or (Mark(0, 0),)
            ]
            pieces += [sound.samples, pause]
            start += sound.seconds + _JOIN_SECONDS
        joined = Audio(np.concatenate(pieces), audio.rate)
        return self.add(content, attempt, joined, all(take.ended for _, take in parts), marks)

    def mark_split(self, content: str) -> None:
        self._connection.execute("INSERT OR IGNORE INTO splits VALUES (?)", [content])

    def was_split(self, content: str) -> bool:
        """Whether its halves were ever begun."""
        query = "SELECT 1 FROM splits WHERE content = ?"
        return self._connection.execute(query, [content]).fetchone() is not None

    def get(self, key: str | None) -> StoredTake | None:
        return next(iter(self._select("key", key)), None) if key else None

    def attempts(self, content: str) -> list[StoredTake]:
        """In the order in which they were made."""
        return self._select("content", content)

    def audio(self, take: StoredTake) -> Audio:
        """The newest take is checked as it arrives, so it is spared the decoding."""
        return self._newest.pop(take.key, None) or take.audio()

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.flac"

    def verdict(self, take: StoredTake, checker: str) -> Verdict | None:
        query = "SELECT fault, damage, heard, words FROM verdicts WHERE take = ? AND checker = ?"
        for fault, damage, heard, words in self._connection.execute(query, [take.key, checker]):
            return Verdict(fault, damage, heard, _load(words))
        return None

    def record_verdict(self, take: StoredTake, checker: str, verdict: Verdict) -> None:
        self._connection.execute(
            "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?)",
            [take.key, checker, verdict.fault, verdict.damage, verdict.heard, _dump(verdict.words)],
        )

    def unfinished(self, key: str) -> bytes:
        """What the engine last saved of an attempt that was under way."""
        row = self._connection.execute("SELECT work FROM unfinished WHERE take = ?", [key])
        return next((work for (work,) in row), b"")

    def save_unfinished(self, work: Iterable[tuple[str, str, bytes]]) -> None:
        """The key, the content and the engine's state of each attempt."""
        with transaction(self._connection):
            self._connection.executemany("INSERT OR REPLACE INTO unfinished VALUES (?,?,?)", work)

    def _select(self, column: str, value: str) -> list[StoredTake]:
        """Takes whose file is gone or damaged are left out, so they are spoken again."""
        query = f"SELECT * FROM takes WHERE {column} = ? ORDER BY rowid"
        rows = self._connection.execute(query, [value]).fetchall()
        return [self._from_row(row) for row in rows if self._is_whole(row[0], row[-1])]

    def _from_row(self, row: tuple) -> StoredTake:
        key, content, attempt, seconds, ended, marks, checksum = row
        path = None if checksum is None else self.path(key)
        return StoredTake(key, content, attempt, seconds, bool(ended), _load(marks), path)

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

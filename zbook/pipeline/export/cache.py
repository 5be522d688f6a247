"""Encodes chapters on other threads, and keeps them under a digest of what made them."""

import hashlib
import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import astuple, dataclass, replace
from io import BufferedIOBase
from pathlib import Path
from threading import Event, Lock
from typing import IO

from zbook.audio import Samples
from zbook.errors import ZbookError
from zbook.machine import usable_cores
from zbook.pipeline.export.encode import Encoding, encode, read_packets
from zbook.pipeline.master import master
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake
from zbook.storage import atomic_write, stamp_of

# About 70 hours of speech at the default bit rate.
MOST_BYTES = 2 * 10**9
# Raise this when a change to stitching, mastering or encoding alters the sound.
_REVISION = 2
_DIGEST_BYTES = 32
_BLOCK_SAMPLES = 2**18

OnEncoded = Callable[[float, float], None]
"""Receives the seconds encoded so far, and the total."""


@dataclass(frozen=True)
class Recipe:
    """Holds the takes and settings that decide a chapter's encoded audio, and so its cache key."""

    takes: Sequence[ChosenTake]
    gaps: Gaps
    mastering: Mastering
    encoding: Encoding

    def file_name(self) -> str:
        # A lost take is spoken again under its old name, and may not sound the same.
        # Neither its folder nor the text as written changes the sound.
        takes = [replace(each, take=Path(each.take.name), text="") for each in self.takes]
        stamps = [stamp_of(each.take) for each in self.takes]
        sound = [astuple(self.gaps), astuple(self.mastering), astuple(self.encoding)]
        parts = json.dumps([_REVISION, repr(takes), stamps, *sound])
        return f"{hashlib.sha256(parts.encode()).hexdigest()[:32]}.{self.encoding.codec}-packets"


class ChapterCache:
    """Encodes chapters in the background, and keeps them on disk for the book's next export."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pool = ThreadPoolExecutor(usable_cores(), thread_name_prefix="encode")
        self._started: dict[Path, Future[None]] = {}
        self._seconds_encoded: dict[Path, float] = {}
        self._used: set[Path] = set()
        self._starting = Lock()
        self._closed = Event()

    def start(self, book: str, recipe: Recipe) -> Path:
        """Start encoding a chapter unless it is cached, and return its cache path at once."""
        path = self._folder / book / recipe.file_name()
        with self._starting:
            if path not in self._started:
                self._started[path] = self._pool.submit(self._provide, path, recipe)
        return path

    def wait(self, seconds: dict[Path, float], report: OnEncoded) -> None:
        """Wait for chapters to be encoded, reporting progress. `seconds` maps paths to lengths."""
        left, total = dict(seconds), sum(seconds.values())
        while left:
            wait([self._started[path] for path in left], timeout=0.2)
            left = {path: most for path, most in left.items() if not self._started[path].done()}
            to_do = sum(most - self._seconds_encoded.get(path, 0) for path, most in left.items())
            report(total - to_do, total)

    def packets(self, path: Path, recipe: Recipe) -> Generator[bytes]:
        """Yield a chapter's encoded audio, encoding it again if its file is missing or damaged."""
        self._started[path].exception()
        self._used.add(path)
        while (file := _open_intact(path)) is None:
            self._encode(path, recipe)
        with file:
            yield from self._until_closed(read_packets(file))

    def drop_stale(self, book: str, encoding: Encoding) -> None:
        """Delete the book's cached chapters in this format that this export did not use."""
        for path in (self._folder / book).glob(f"*.{encoding.codec}-packets"):
            if path not in self._used:
                path.unlink(missing_ok=True)
        self._shrink()

    def close(self) -> None:
        """Cancel all encoding and trim the cache. Whoever is reading it gets a CancelledError."""
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
        self._shrink()

    def _provide(self, path: Path, recipe: Recipe) -> None:
        try:
            os.utime(path)
        except FileNotFoundError:
            self._encode(path, recipe)

    def _encode(self, path: Path, recipe: Recipe) -> None:
        try:
            with atomic_write(path) as scratch, scratch.open("w+b") as file:
                file.seek(_DIGEST_BYTES)
                encode(self._until_closed(self._blocks(path, recipe)), recipe.encoding, file)
                digest = _digest(file)
                file.seek(0)
                file.write(digest)
        except OSError as error:
            raise ZbookError(
                f"Cannot store an encoded chapter in {path.parent}: {error.strerror or error}. "
                "Check its disk."
            ) from error

    def _blocks(self, path: Path, recipe: Recipe) -> Iterator[Samples]:
        """Yield the mastered sound in short blocks, so that a stop need not wait for a take."""
        rate, samples = recipe.encoding.rate, 0
        for sound in master(recipe.takes, recipe.gaps, recipe.mastering, rate):
            for start in range(0, len(sound), _BLOCK_SAMPLES):
                yield sound[start : start + _BLOCK_SAMPLES]
            samples += len(sound)
            self._seconds_encoded[path] = samples / rate

    def _until_closed[T](self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if self._closed.is_set():
                raise CancelledError
            yield item

    def _shrink(self) -> None:
        """Delete the least recently used chapters, of any book, down to MOST_BYTES."""
        stamps = {path: stamp_of(path) or (0, 0) for path in self._folder.glob("*/*-packets")}
        bytes_left = MOST_BYTES
        for path, (size, _) in sorted(stamps.items(), key=lambda each: -each[1][1]):
            bytes_left -= size
            if bytes_left < 0:
                path.unlink(missing_ok=True)


def _digest(file: BufferedIOBase) -> bytes:
    file.seek(_DIGEST_BYTES)
    return hashlib.file_digest(file, "sha256").digest()


def _open_intact(path: Path) -> IO[bytes] | None:
    """Open a cached chapter just past its checksum, or return None if it is missing or damaged."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return None
    digest = _digest(file)
    file.seek(0)
    if file.read(_DIGEST_BYTES) == digest:
        return file
    file.close()
    return None

"""Stores uploaded books. Each has a folder in ZBOOK_HOME, which also gets its audiobook."""

import hashlib
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from threading import Lock

from zbook.api.prepare.cast import Casting
from zbook.api.prepare.choices import Choices, given_values
from zbook.api.prepare.draft import Command, Draft
from zbook.api.prepare.planner import Planner
from zbook.api.status import status
from zbook.api.voices import listed_voice
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.jobs.store.workspace import read_workspace
from zbook.pipeline.export.target import safe_name
from zbook.pipeline.read.read_book import read_book
from zbook.storage import atomic_write, home

_UNUSED_SECONDS = 7 * 24 * 3600

# A large book takes hundreds of megabytes to read.
_one_at_a_time = Lock()


@dataclass(frozen=True)
class Upload:
    book: Path

    @classmethod
    def add(cls, name: str, content: Path) -> Upload:
        """Check and store an uploaded book. The same name and content give the same upload."""
        given = PurePosixPath(name.replace("\\", "/"))
        suffix = given.suffix.lower() if re.fullmatch(r"\.\w{1,9}", given.suffix, re.ASCII) else ""
        trial = cls(content.rename(content.with_name(f"{safe_name(given.stem) or 'book'}{suffix}")))
        trial._check()
        _remove_unused()
        with trial.book.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(trial.book.name.encode()))
        upload = cls(_books() / digest.hexdigest()[:16] / "source" / trial.book.name)
        with atomic_write(upload.book) as scratch:
            shutil.copyfile(trial.book, scratch)
        return upload

    @classmethod
    def find(cls, upload_id: str) -> Upload:
        if re.fullmatch("[0-9a-f]{16}", upload_id):
            for book in (_books() / upload_id).glob("source/[!.]*"):
                return cls(book)
        raise ZbookError("That upload is gone. Choose the book again.")

    @property
    def folder(self) -> Path:
        return self.book.parent.parent

    @property
    def job(self) -> str:
        with self.reading(), read_workspace() as workspace:
            return Draft(self.book, Command(), Planner(workspace)).found.job_id

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yield the uploaded book's path under a global lock, and strip its folder from errors."""
        try:
            with _one_at_a_time:
                yield self.book
        except ZbookError as error:
            raise ZbookError(error.without_flags.replace(f"{self.book.parent}/", "")) from error

    def require_default_voice(self, language: str | None, options: EngineOptions) -> None:
        """Fail now if the book's language has no voice, as a render may first wait for hours."""
        with self.reading():
            found = read_book(self.book, language).metadata.language
            Casting().voice(None, found, Choices.of(given_values(options)).for_language(found))

    def _check(self) -> None:
        """Refuse an unreadable book, or a script whose voices name files on this machine."""
        with self.reading():
            chapters = read_book(self.book, "en").chapters
            for voice in {each.voice for chapter in chapters for each in chapter.paragraphs}:
                if voice is not None and listed_voice(voice) is None:
                    raise ZbookError("A script returns to its narrator with {voice: narrator}.")


def _books() -> Path:
    return home() / "books"


def _remove_unused() -> None:
    """Delete the old uploads that never became a job or an audiobook."""
    jobs = {each.source for each in status()}
    for upload in map(Upload, list(_books().glob("*/source/[!.]*"))):
        is_old = time.time() - upload.book.stat().st_mtime > _UNUSED_SECONDS
        has_job = str(upload.book.resolve()) in jobs
        if is_old and not has_job and len(list(upload.folder.iterdir())) == 1:
            shutil.rmtree(upload.folder, ignore_errors=True)

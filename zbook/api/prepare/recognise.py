"""Finds the job that a book's file belongs to, by its content as well as its path."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

from rapidfuzz.distance import Indel

from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.revise import as_pieces, body_of
from zbook.jobs.store.database import path_text
from zbook.jobs.store.status import (
    book_digest,
    job_at,
    job_id_for,
    job_moved_away,
    job_sources,
    job_with,
)
from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.book import PARAGRAPH_BREAK, Book, Break
from zbook.pipeline.plan.corrections import BookText, undoing
from zbook.pipeline.sentences import TOKEN

ReadFor = Callable[[Path, Job | None], Book]
"""Reads a file with the options that this job would have."""

# Under the old name, a heavy revision is still the same book. Under a new one, little may differ.
_ALIKE_IN_PLACE, _CONTAINED_IN_PLACE, _ALIKE_ELSEWHERE = 0.4, 0.25, 0.9
_RUN_WORDS, _MOST_WORDS_COMPARED = 5, 3000
_OPENING_CHARS, _PARAGRAPHS_INDEXED = 40, 200


@dataclass(frozen=True)
class Found:
    job_id: str
    job: Job | None
    source: str
    """The job remembers this path. For a copy of a book, it is the original's."""
    digest: str | None


class Recogniser:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._connection = workspace, workspace.connection
        self._claimed: set[str] = set()
        self._new: dict[str | None, Found] = {}

    def find(self, path: Path, read: ReadFor) -> Found:
        source, digest = path_text(path.resolve()), book_digest(path)
        here = self._load(job_at(self._connection, path))
        if here and digest in (None, here.digest):
            return Found(here.id, here, source, here.digest)
        # Two files that have swapped names each keep their own job.
        if here and (moved := self._load(job_moved_away(self._connection, digest))):
            self._claimed.add(moved.id)
            return Found(moved.id, moved, source, digest)
        if here and self._is_revision(here, read(path, here)):
            return Found(here.id, here, source, digest)
        if same := self._load(job_with(self._connection, digest)):
            self._claimed.add(same.id)
            return Found(same.id, same, same.source if self._stays(same, read) else source, digest)
        if digest and (moved := self._moved_and_edited(path, read)):
            self._claimed.add(moved.id)
            return Found(moved.id, moved, source, digest)
        # Another book's job may have got its id from this path.
        is_taken = self._load(job_id_for(path)) is not None
        new = Found(job_id_for(path, str(digest) if is_taken else ""), None, source, digest)
        return self._new.setdefault(digest, new) if digest else new

    def _load(self, job_id: str | None) -> Job | None:
        return self._workspace.jobs.load(job_id) if job_id else None

    def _stays(self, job: Job, read: ReadFor) -> bool:
        """Return whether the job's book is still at its path, perhaps edited."""
        with suppress(ZbookError):
            digest = book_digest(path := Path(job.source))
            return digest == job.digest or bool(digest and self._is_revision(job, read(path, job)))
        return False

    def _is_revision(self, job: Job, book: Book) -> bool:
        alike, contained = self._likeness(job, book)
        return alike >= _ALIKE_IN_PLACE or contained >= _CONTAINED_IN_PLACE

    def _moved_and_edited(self, path: Path, read: ReadFor) -> Job | None:
        if not self._openings:
            return None
        paragraphs = (each for chapter in read(path, None).chapters for each in chapter.paragraphs)
        owners = (self._openings.get(each.text[:_OPENING_CHARS], ()) for each in paragraphs)
        votes = Counter(job for jobs in owners for job in jobs if job not in self._claimed)
        jobs = (self._workspace.job(job_id) for job_id, _ in votes.most_common(2))
        alike = (j for j in jobs if self._likeness(j, read(path, j))[0] >= _ALIKE_ELSEWHERE)
        return next(alike, None)

    @cached_property
    def _openings(self) -> dict[str, set[str]]:
        """Map paragraphs' first words to job ids, for jobs whose book file is missing."""
        openings: dict[str, set[str]] = {}
        for job_id, source in job_sources(self._connection).items():
            if not os.path.isfile(source):  # noqa: PTH113 (an empty path is no file)
                for text in self._paragraphs(self._workspace.job(job_id))[:_PARAGRAPHS_INDEXED]:
                    openings.setdefault(text[:_OPENING_CHARS], set()).add(job_id)
        return openings

    def _paragraphs(self, job: Job) -> list[str]:
        """Return a job's uncorrected text, without the headings that unrelated books share."""
        body = body_of(self._workspace, job)
        pieces = BookText(as_pieces(body)).changed(undoing(job.corrections).values())
        is_prose = (chunk.break_after is not Break.HEADING for _, chunk in body)
        return "".join(compress(pieces, is_prose)).split(PARAGRAPH_BREAK)

    def _likeness(self, job: Job, book: Book) -> tuple[float, float]:
        """Return how alike two texts are, and how much of the shorter one is in the longer."""
        paragraphs = [each for chapter in book.chapters for each in chapter.paragraphs]
        headings = {each.text for each in paragraphs if each.is_heading}
        old = _words(text for text in self._paragraphs(job) if text not in headings)
        new = _words(each.text for each in paragraphs if not each.is_heading)
        before, after = (
            set(map(hash, zip(*(words[n:] for n in range(_RUN_WORDS)), strict=False)))
            for words in (old, new)
        )
        shared = len(before & after)
        contained = shared / max(1, min(len(before), len(after)))
        if max(len(old), len(new)) <= _MOST_WORDS_COMPARED:
            return Indel.normalized_similarity(old, new), contained
        return 2 * shared / (len(before) + len(after)), contained


def _words(texts: Iterable[str]) -> list[str]:
    return [token for text in texts for token in TOKEN.findall(text.lower()) if token[0].isalnum()]

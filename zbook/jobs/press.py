"""Encoding chapters and writing books while the engine goes on speaking."""

from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from zbook.errors import ZbookError
from zbook.jobs.database import EXPECTED_FAILURES, explain
from zbook.jobs.job import Job
from zbook.jobs.publish import chunks_to_export, open_cache, publish
from zbook.jobs.queue import Choice, QueuedChunk, State
from zbook.jobs.reports import passage_of
from zbook.jobs.results import Result, Spoken
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.export import ChapterCache


class Press:
    def __init__(self, workspace: Workspace, *, force: bool) -> None:
        self._workspace, self._force = workspace, force
        self._cache = open_cache()
        self._chapters: dict[str, _Chapters] = {}
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="write")
        self._books: dict[str, Future[Result]] = {}

    def settled(self, job: Job, content: str, choice: Choice) -> None:
        """Start encoding the chapters that now have all their takes."""
        if job.id not in self._chapters:
            self._chapters[job.id] = _Chapters(self._workspace, job, self._cache)
        self._chapters[job.id].settle(content, choice)

    def write(self, job: Job, spoken: Spoken) -> None:
        """Does not wait."""
        self._chapters.pop(job.id, None)
        self._books[job.id] = self._writer.submit(self._write, job, spoken)

    def failures(self) -> list[str]:
        """Wait for the books, and give the reason for each one that is not written."""
        wait(self._books.values())
        failures = []
        for book in self._books.values():
            try:
                book.result()
            except EXPECTED_FAILURES as error:
                failures.append(explain(error))
        return failures

    def results(self) -> dict[str, Result]:
        return {
            job_id: book.result()
            for job_id, book in self._books.items()
            if book.done() and not book.cancelled() and not book.exception()
        }

    def close(self) -> None:
        """Abandon whatever is under way."""
        self._writer.shutdown(wait=False, cancel_futures=True)
        self._cache.close()
        self._writer.shutdown()

    def _write(self, job: Job, spoken: Spoken) -> Result:
        # A connection serves only the thread that opened it.
        with open_workspace() as workspace:
            result = publish(workspace, job, spoken, self._cache, force=self._force)
            workspace.queue.update(job, finished=True)
            return result


class _Chapters:
    """What each chapter of one job is waiting for."""

    def __init__(self, workspace: Workspace, job: Job, cache: ChapterCache) -> None:
        self._store, self._job, self._cache = workspace.store, job, cache
        self._chunks: defaultdict[int, list[QueuedChunk]] = defaultdict(list)
        self._choices: dict[str, Choice] = {}
        self._wanted_by: defaultdict[str, list[int]] = defaultdict(list)
        self._missing: Counter[int] = Counter()
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._rate = 0
        for queued in chunks_to_export(workspace, job):
            chapter = queued.chapter
            self._chunks[chapter].append(queued)
            self._choices[queued.content] = queued.choice
            self._seconds[chapter] += job.settings.edition.planned_seconds(queued.chunk)
            if queued.choice.state is State.PENDING:
                self._wanted_by[queued.content].append(chapter)
                self._missing[chapter] += 1
        for chapter in self._chunks:
            self._encode_if_whole(chapter)

    def settle(self, content: str, choice: Choice) -> None:
        self._choices[content] = choice
        for chapter in self._wanted_by.pop(content, ()):
            self._missing[chapter] -= 1
            self._encode_if_whole(chapter)

    def _encode_if_whole(self, chapter: int) -> None:
        if self._missing[chapter]:
            return
        job, edition = self._job, self._job.settings.edition
        # Writing the book meets the same fault and reports it. Speaking need not stop.
        with suppress(ZbookError):
            passages = [
                passage_of(self._store, job, replace(queued, choice=self._choices[queued.content]))
                for queued in self._chunks[chapter]
            ]
            rate, self._seconds[chapter] = edition.measure(passages)
            self._rate = max(self._rate, rate)
            # The book's length and rate are partly a guess. If it is wrong, export encodes anew.
            encoding = edition.encoding(self._rate, self._seconds.values())
            self._cache.start(job.id, edition.recipe(passages, encoding))

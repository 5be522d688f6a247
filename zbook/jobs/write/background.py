"""Encode chapters and write books on other threads, while the engine goes on speaking."""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from zbook.errors import ZbookError
from zbook.jobs.chosen_takes import chosen_take
from zbook.jobs.job import Job
from zbook.jobs.results import Result, Spoken
from zbook.jobs.store.database import EXPECTED_FAILURES, explain
from zbook.jobs.store.exports import Export
from zbook.jobs.store.jobs import State, StoredChunk, TakeChoice
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.jobs.write.export import (
    check_exports,
    load_exported,
    needs_writing,
    open_cache,
    publish,
    unwritten_result,
)
from zbook.jobs.write.work import Work
from zbook.pipeline.export.cache import ChapterCache


class BackgroundWriter:
    def __init__(self, workspace: Workspace, works: list[Work], *, force: bool) -> None:
        self._workspace, self._force = workspace, force
        self._works = {work.job.id: work for work in works}
        self._cache = open_cache()
        self._chapters: dict[str, _Chapters] = {}
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="write")
        self._books: dict[str, Future[Result]] = {}

    def settled(self, job: Job, number: int, choice: TakeChoice) -> None:
        """Record a chunk's final take, and start encoding its chapter if that is complete."""
        if job.id not in self._chapters:
            export = self._works[job.id].exports[0]
            self._chapters[job.id] = _Chapters(self._workspace, job, export, self._cache)
        self._chapters[job.id].settle(number, choice)

    def write(self, job: Job, spoken: Spoken) -> None:
        """Start writing a job's books, without waiting for them."""
        self._chapters.pop(job.id, None)
        if (work := self._works[job.id]).is_done:
            self._books[job.id] = Future()
            result = unwritten_result(self._workspace, job, work.exports[0], spoken)
            self._books[job.id].set_result(result)
        else:
            self._books[job.id] = self._writer.submit(self._write, work, spoken)

    def failures(self) -> list[str]:
        """Wait until all audiobooks are written, and report why any of them failed."""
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
        self._writer.shutdown(wait=False, cancel_futures=True)
        self._cache.close()
        self._writer.shutdown()

    def _write(self, work: Work, spoken: Spoken) -> Result:
        # A connection serves only the thread that opened it.
        with open_workspace() as workspace:
            job, results = work.job, list[Result]()
            for wanted in work.exports:
                # Writing one export can settle another, so each is looked up anew.
                now = {each.key: each for each in check_exports(workspace, job)}
                export, force = now.get(wanted.key), self._force and not results
                if export and (force or needs_writing(export)):
                    results.append(
                        publish(workspace, job, export, spoken, self._cache, force=force)
                    )
                elif not results:
                    results.append(unwritten_result(workspace, job, export or wanted, spoken))
            first, *others = results
            return replace(first, notes=[*first.notes, *(f"Renewed {r.output}." for r in others)])


class _Chapters:
    """This starts encoding each chapter of one job as soon as it has all its takes."""

    def __init__(self, workspace: Workspace, job: Job, export: Export, cache: ChapterCache) -> None:
        self._store, self._job, self._cache = workspace.takes, job, cache
        self._edition = export.edition
        self._chunks: defaultdict[int, list[StoredChunk]] = defaultdict(list)
        self._choices: dict[int, TakeChoice] = {}
        self._chapter_of_pending: dict[int, int] = {}
        self._seconds: defaultdict[int, float] = defaultdict(float)
        self._rate = 0
        for stored in load_exported(workspace, job, export)[1]:
            chapter = stored.chapter
            self._chunks[chapter].append(stored)
            self._choices[stored.number] = stored.choice
            self._seconds[chapter] += self._edition.planned_seconds(stored.chunk)
            if stored.choice.state is State.PENDING:
                self._chapter_of_pending[stored.number] = chapter
        for chapter in self._chunks:
            self._encode_if_whole(chapter)

    def settle(self, number: int, choice: TakeChoice) -> None:
        self._choices[number] = choice
        if (chapter := self._chapter_of_pending.pop(number, None)) is not None:
            self._encode_if_whole(chapter)

    def _encode_if_whole(self, chapter: int) -> None:
        if chapter in self._chapter_of_pending.values():
            return
        job, edition = self._job, self._edition
        # Writing the book meets the same fault and reports it. Speaking need not stop.
        with suppress(ZbookError):
            takes = [
                chosen_take(self._store, job, replace(stored, choice=self._choices[stored.number]))
                for stored in self._chunks[chapter]
            ]
            rate, self._seconds[chapter] = edition.measure(takes)
            self._rate = max(self._rate, rate)
            # The book's length and rate are partly a guess. If it is wrong, export encodes anew.
            encoding = edition.encoding(self._rate, self._seconds.values())
            self._cache.start(job.id, edition.recipe(takes, encoding))

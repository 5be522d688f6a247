import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from zbook.api import StrPath
from zbook.errors import ZbookError
from zbook.jobs.results import Result, Unfinished
from zbook.jobs.store.database import DiskFull
from zbook.jobs.store.locks import lock_job
from zbook.jobs.write.work import Work
from zbook.machine import allow_open_files

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 2
_MOST_NAMED = 20


class Failures:
    """Collects the failures of a command's books, so that one bad book stops no other.

    With `alone`, the command has one book, and its failure is raised at once.
    """

    def __init__(self, size: int, *, alone: bool) -> None:
        self._size, self._alone = size, alone
        self._failures: list[str] = []
        self._locks: dict[StrPath, ExitStack] = {}
        if not alone:
            allow_open_files(size)

    def each[T](self, doing: str, items: Sequence[T]) -> Iterator[T]:
        """Yield `items`, logging a line such as "Planning book 3 of 9" every few seconds."""
        shown = time.monotonic()
        for number, item in enumerate(items, 1):
            if time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
                shown = time.monotonic()
                log.info("%s book %d of %d", doing, number, len(items))
            yield item

    @contextmanager
    def trying(self, book: StrPath) -> Iterator[None]:
        """Log a failure in this block and record it, instead of raising it."""
        try:
            yield
        except Exception as error:
            if self._alone or isinstance(error, sqlite3.Error | DiskFull):
                raise
            log.debug("%s failed", book, exc_info=True)
            self._failures.append(_line(book, error))
            log.warning("%s", self._failures[-1])
            self._locks.pop(book, ExitStack()).close()

    def leave_out(self) -> None:
        self._size -= 1

    def lock(self, book: StrPath, job_id: str) -> None:
        """Lock the book's job until the book fails or `close` is called."""
        self._locks.setdefault(book, ExitStack()).enter_context(lock_job(job_id))

    def close(self) -> None:
        for lock in self._locks.values():
            lock.close()

    def finish(self, works: list[Work], run: Callable[[], list[Result]]) -> list[Result]:
        """Call `run` to render `works` and return its results, or raise if any book failed."""
        try:
            results = run() if works else []
        except Unfinished as error:
            if self._alone:
                raise
            left = [work.job.source for work in works if work.job.id in error.jobs]
            more = f" and {len(left) - _MOST_NAMED} more" if len(left) > _MOST_NAMED else ""
            self._failures += [str(error), f"Not finished: {', '.join(left[:_MOST_NAMED])}{more}"]
            raise self._summary(error.jobs, error.results) from error
        return self.conclude(results)

    def conclude(self, results: list[Result]) -> list[Result]:
        if self._failures:
            raise self._summary([], results)
        return results

    def _summary(self, jobs: list[str], results: list[Result]) -> Unfinished:
        count = f"Books not written: {self._size - len(results)} of {self._size}."
        return Unfinished("\n".join([*self._failures, count]), jobs, results)


def _line(book: StrPath, error: Exception) -> str:
    cause = str(error)
    if not isinstance(error, ZbookError | OSError):
        cause = f"zbook failed on it ({type(error).__name__}: {cause}). Please report that."
    names_it = cause.startswith((f"{book} ", f"{book}:", f"{book},", f"Cannot read {book}:"))
    return " ".join((cause if names_it else f"{book}: {cause}").splitlines())

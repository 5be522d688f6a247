"""Work in the background, for a front end that must stay responsive.

What was asked for is on disk until it has ended, so a later runner takes up what this one left.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import RLock, Semaphore, Thread
from typing import Any

from zbook.api.proof import NotFound
from zbook.api.status import status
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.storage import atomic_write, home
from zbook.web.task_process import Child

_MOST_WAITING = 200
_WHOLE_BOOK = ("render", "resume")


@dataclass(frozen=True, eq=False)
class _Run:
    job: str
    title: str
    function: str
    arguments: dict[str, Any]
    name: str
    is_long: bool
    """A correction to an unfinished book goes on to speak the rest of it."""
    takes_over: bool = False
    """From a render, which must go on even if this correction is refused."""

    @property
    def path(self) -> Path:
        return _folder() / self.name

    def saved(self) -> _Run:
        with atomic_write(self.path) as scratch:
            scratch.write_text(json.dumps(asdict(self)))
        return self


class Runner:
    """One book is rendered at a time, and one short piece of work may run beside it."""

    def __init__(self, options: EngineOptions, free_memory: Callable[[], None]) -> None:
        self._options, self._free_memory = options, free_memory
        self._changing, self._calling = RLock(), Semaphore()
        self._runs = [
            _Run(**json.loads(p.read_text())) for p in sorted(_folder().glob("[0-9]*.json"))
        ]
        self._children: dict[_Run, Child] = {}
        self._speaking: set[_Run] = set()
        self._stopping: set[_Run] = set()
        self._called: Child | None = None
        self._failures: dict[str, str] = {}
        self._new_books: dict[str, _Run] = {run.job: run for run in self._runs if run.title}
        self._is_closed = False
        self._start_next()

    def start(self, job_id: str, function: str, /, title: str = "", **arguments: Any) -> None:
        """Call this function of `zbook`, after any earlier work on the job."""
        with self._changing:
            earlier = self._of(job_id)
            state = next((each.state for each in status() if each.job == job_id), None)
            is_busy = any(run.is_long for run in earlier)
            if len(self._runs) >= _MOST_WAITING:
                raise ZbookError(f"{_MOST_WAITING} pieces of work are waiting. Let some finish.")
            if state == "running" and not earlier:
                raise ZbookError("Another zbook is working on that book. Wait for it, or stop it.")
            if function in _WHOLE_BOOK and is_busy:
                raise ZbookError("That book is being rendered already. Stop it first.")
            is_long = function in _WHOLE_BOOK or is_busy or (state != "done" and not earlier)
            takes_over = any(run.is_long and run not in self._stopping for run in earlier)
            name = f"{time.time_ns():020}.json"
            run = _Run(job_id, title, function, arguments, name, is_long, takes_over).saved()
            self._failures.pop(job_id, None)
            if title and state is None:
                self._new_books[job_id] = run
            self._runs.insert(
                self._runs.index(earlier[-1]) + 1 if earlier else len(self._runs), run
            )
            self._start_next()

    def resume(self, job_id: str) -> None:
        """A book that stopped or failed before it had a job starts again."""
        with self._changing:
            if any(each.job == job_id for each in status()):
                self.start(job_id, "resume", job=job_id)
            elif run := self._new_books.get(job_id):
                self.start(job_id, run.function, run.title, **run.arguments)
            else:
                raise NotFound("There is no such job.")

    def dismiss(self, job_id: str) -> None:
        """Forget its failure, and the book too if it never became a job."""
        with self._changing:
            self._failures.pop(job_id, None)
            if not self._of(job_id):
                self._new_books.pop(job_id, None)

    def call(self, function: str, /, **arguments: Any) -> None:
        """For work that belongs to no job. Waits for it."""
        if not self._calling.acquire(blocking=False):
            raise ZbookError("Another sample or enrolment is under way. Try again in a moment.")
        try:
            self._free_memory()
            self._called = Child(function, arguments, self._options)
            if (failure := self._called.wait()) or self._is_closed:
                raise ZbookError(failure or "The server was stopped.")
        finally:
            self._calling.release()

    def stop(self, job_id: str) -> None:
        """A correction runs only until it is saved in the job, so none is lost."""
        with self._changing:
            for run in self._of(job_id):
                self._stopping.add(run)
                if run.function not in _WHOLE_BOOK:
                    continue
                if run in self._children:
                    run.path.unlink(missing_ok=True)
                    self._children[run].stop()
                else:
                    self._forget(run)
            self._start_next()

    def view(self, statuses: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """These jobs with what is being done to them, after the books that have no job yet."""
        with self._changing:
            known = {each["job"] for each in statuses}
            new = [_unplanned(run) for job, run in self._new_books.items() if job not in known]
            return [self._viewed(each) for each in (*new, *statuses)]

    def close(self) -> None:
        with self._changing:
            self._is_closed = True
            for child in filter(None, [self._called, *self._children.values()]):
                child.stop()

    def _viewed(self, job: dict[str, Any]) -> dict[str, Any]:
        runs, failure = self._of(job["job"]), self._failures.get(job["job"])
        state = "running" if self._children.keys() & runs else "queued" if runs else job["state"]
        can_stop = not self._stopping.issuperset(runs)
        return job | {"state": state, "can_stop": can_stop, "error": failure}

    def _of(self, job_id: str) -> list[_Run]:
        return [run for run in self._runs if run.job == job_id]

    def _start_next(self) -> None:
        for run in self._runs:
            first, *later = self._of(run.job)
            is_free = all(other.is_long != run.is_long for other in self._children)
            if run is first and is_free and not self._is_closed:
                self._free_memory()
                self._children[run] = Child(run.function, run.arguments, self._options, run.job)
                Thread(target=self._await, args=[run], daemon=True).start()
            elif run in self._speaking and (run in self._stopping or (run.is_long and later)):
                # A correction need not wait all night: it takes the book over.
                self._children[run].stop()

    def _await(self, run: _Run) -> None:
        def on_speaking() -> None:
            with self._changing:
                self._speaking.add(run)
                self._start_next()

        failure = self._children[run].wait(on_speaking)
        with self._changing:
            del self._children[run]
            was_refused = failure and run not in self._speaking and run not in self._stopping
            self._speaking.discard(run)
            if self._is_closed:
                return
            if failure:
                self._failures[run.job] = failure
            if was_refused and run.takes_over and self._of(run.job) == [run]:
                resumed = replace(
                    run, function="resume", arguments={"job": run.job}, takes_over=False
                )
                self._runs[self._runs.index(run)] = resumed.saved()
            else:
                self._forget(run)
            if run.title and any(each.job == run.job for each in status()):
                self._new_books.pop(run.job, None)
            self._start_next()

    def _forget(self, run: _Run) -> None:
        self._runs.remove(run)
        self._stopping.discard(run)
        run.path.unlink(missing_ok=True)


def _folder() -> Path:
    return home() / "waiting"


def _unplanned(run: _Run) -> dict[str, Any]:
    counts = {"chunks": 0, "done": 0, "flagged": 0}
    about = {"job": run.job, "title": run.title, "author": None, "has_cover": False}
    return about | counts | {"state": "unfinished", "files": []}

"""Work in the background, for a front end that must stay responsive.

What was asked for is on disk until it has ended, so a later runner takes up what this one left.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import RLock, Semaphore, Thread
from typing import Any

from zbook.api.child import Child
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.storage import atomic_write, home

_MOST_WAITING = 200
_WHOLE_BOOK = ("render", "resume")


@dataclass(frozen=True, eq=False)
class _Run:
    job: str
    title: str
    function: str
    arguments: dict[str, Any]
    name: str

    @property
    def path(self) -> Path:
        return _folder() / self.name

    @property
    def is_long(self) -> bool:
        return self.function in _WHOLE_BOOK


class Runner:
    """One book is rendered at a time, and one short piece of work may run beside it."""

    def __init__(self, options: EngineOptions, free_memory: Callable[[], None]) -> None:
        self._options, self._free_memory = options, free_memory
        self._changing, self._calling = RLock(), Semaphore()
        self._runs = [_Run(**json.loads(p.read_text())) for p in sorted(_folder().glob("*.json"))]
        self._children: dict[_Run, Child] = {}
        self._failures: dict[str, tuple[_Run, str]] = {}
        self._is_closed = False
        self._start_next()

    def start(self, job_id: str, function: str, /, title: str = "", **arguments: Any) -> None:
        """Call this function of `zbook`, after any earlier work on the job."""
        run = _Run(job_id, title, function, arguments, f"{time.time_ns():020}.json")
        with self._changing:
            if len(self._runs) >= _MOST_WAITING:
                raise ZbookError(f"{_MOST_WAITING} pieces of work are waiting. Let some finish.")
            if run.is_long and any(other.is_long for other in self._of(job_id)):
                raise ZbookError("That book is being rendered already. Stop it first.")
            with atomic_write(run.path) as scratch:
                scratch.write_text(json.dumps(asdict(run)))
            self._failures.pop(job_id, None)
            self._runs.append(run)
            self._start_next()

    def call(self, function: str, /, **arguments: Any) -> None:
        """For work that belongs to no job. Waits for it."""
        if not self._calling.acquire(blocking=False):
            raise ZbookError("Another sample or enrolment is under way. Try again in a moment.")
        try:
            self._free_memory()
            if failure := Child(function, arguments, self._options).wait():
                raise ZbookError(failure)
        finally:
            self._calling.release()

    def stop(self, job_id: str) -> None:
        """Corrections that wait behind a render are kept, and so would go on with the book."""
        with self._changing:
            for run in self._of(job_id):
                if run in self._children:
                    self._children[run].stop()
                elif run.is_long:
                    self._forget(run)

    def view(self, statuses: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """These jobs with what is being done to them, after the books that have no job yet."""
        with self._changing:
            known = {status["job"] for status in statuses}
            runs = [*self._runs, *(run for run, _ in self._failures.values())]
            new = {run.job: _unplanned(run) for run in runs if run.title and run.job not in known}
            return [self._viewed(status) for status in (*new.values(), *statuses)]

    def close(self) -> None:
        with self._changing:
            self._is_closed = True
            for child in self._children.values():
                child.stop()

    def _viewed(self, status: dict[str, Any]) -> dict[str, Any]:
        runs, failure = self._of(status["job"]), self._failures.get(status["job"])
        state = "running" if self._children.keys() & runs else "queued" if runs else status["state"]
        return status | {"state": state, "can_stop": bool(runs), "error": failure and failure[1]}

    def _of(self, job_id: str) -> list[_Run]:
        return [run for run in self._runs if run.job == job_id]

    def _start_next(self) -> None:
        for run in self._runs:
            is_free = all(other.is_long != run.is_long for other in self._children)
            if is_free and run is self._of(run.job)[0]:
                self._free_memory()
                self._children[run] = Child(run.function, run.arguments, self._options)
                Thread(target=self._await, args=[run], daemon=True).start()

    def _await(self, run: _Run) -> None:
        failure = self._children[run].wait()
        with self._changing:
            del self._children[run]
            if not self._is_closed:
                if failure:
                    self._failures[run.job] = run, failure
                self._forget(run)
                self._start_next()

    def _forget(self, run: _Run) -> None:
        self._runs.remove(run)
        run.path.unlink(missing_ok=True)


def _folder() -> Path:
    return home() / "waiting"


def _unplanned(run: _Run) -> dict[str, Any]:
    counts = {"chunks": 0, "done": 0, "flagged": 0}
    about = {"job": run.job, "title": run.title, "author": None, "has_cover": False}
    return about | counts | {"state": "unfinished", "files": []}

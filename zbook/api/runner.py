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
from zbook.api.machine import status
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
    is_long: bool
    """A correction to an unfinished book goes on to speak the rest of it."""

    @property
    def path(self) -> Path:
        return _folder() / self.name


class Runner:
    """One book is rendered at a time, and one short piece of work may run beside it."""

    def __init__(self, options: EngineOptions, free_memory: Callable[[], None]) -> None:
        self._options, self._free_memory = options, free_memory
        self._changing, self._calling = RLock(), Semaphore()
        self._runs = [_Run(**json.loads(p.read_text())) for p in sorted(_folder().glob("*.json"))]
        self._children: dict[_Run, Child] = {}
        self._speaking: set[_Run] = set()
        self._failures: dict[str, tuple[_Run, str]] = {}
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
            run = _Run(job_id, title, function, arguments, f"{time.time_ns():020}.json", is_long)
            with atomic_write(run.path) as scratch:
                scratch.write_text(json.dumps(asdict(run)))
            self._failures.pop(job_id, None)
            self._runs.insert(
                self._runs.index(earlier[-1]) + 1 if earlier else len(self._runs), run
            )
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
        """Corrections that have not begun are kept."""
        with self._changing:
            for run in self._of(job_id):
                if run in self._children:
                    self._children[run].stop()
                elif run.function in _WHOLE_BOOK:
                    self._forget(run)

    def view(self, statuses: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """These jobs with what is being done to them, after the books that have no job yet."""
        with self._changing:
            known = {each["job"] for each in statuses}
            runs = [*self._runs, *(run for run, _ in self._failures.values())]
            new = {run.job: _unplanned(run) for run in runs if run.title and run.job not in known}
            return [self._viewed(each) for each in (*new.values(), *statuses)]

    def close(self) -> None:
        with self._changing:
            self._is_closed = True
            for child in self._children.values():
                child.stop()

    def _viewed(self, job: dict[str, Any]) -> dict[str, Any]:
        runs, failure = self._of(job["job"]), self._failures.get(job["job"])
        state = "running" if self._children.keys() & runs else "queued" if runs else job["state"]
        return job | {"state": state, "can_stop": bool(runs), "error": failure and failure[1]}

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
            elif run in self._speaking and run.is_long and later:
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
            self._speaking.discard(run)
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

"""Runs renders and corrections in the background, so that the server stays responsive.

Each task is kept in ZBOOK_HOME/waiting until it ends, so a restarted server takes it up again.
"""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from enum import Enum
from pathlib import Path
from threading import RLock, Semaphore, Thread
from typing import Any

from zbook.api.proof import NotFound
from zbook.api.status import status
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.storage import atomic_write, home
from zbook.web.errors import without_upload_folders
from zbook.web.task_process import TaskProcess

_MOST_WAITING = 200
_WHOLE_BOOK = ("render", "resume")

_State = Enum("_State", ["WAITING", "STARTING", "SPEAKING", "ENDED"])
"""A task goes through these in order. Once it is SPEAKING, its change is saved in the job."""


@dataclass(frozen=True)
class _Call:
    """Describes a background call of a `zbook` function. It is stored as JSON under these keys."""

    job: str
    title: str
    """The page shows this for a new book until it has a job."""
    function: str
    arguments: dict[str, Any]
    name: str
    """The stored file has this name."""
    is_long: bool
    """A correction to an unfinished book is long too, as it goes on to speak the rest."""
    takes_over: bool = False
    """The task interrupts a render, which must go on even if this correction is refused."""

    def saved(self) -> _Call:
        with atomic_write(_folder() / self.name) as scratch:
            scratch.write_text(json.dumps(asdict(self)))
        return self

    def delete(self) -> None:
        (_folder() / self.name).unlink(missing_ok=True)


@dataclass(eq=False)
class _Task:
    """Tracks one background call of `zbook`: its state, its process and any error message."""

    call: _Call
    state: _State = _State.WAITING
    process: TaskProcess | None = None
    should_stop: bool = False
    failure: str | None = None


class TaskRunner:
    """Runs the web interface's background work: one render and one short task at a time."""

    def __init__(self, options: EngineOptions, free_memory: Callable[[], None]) -> None:
        self._options, self._free_memory = options, free_memory
        self._lock, self._one_call = RLock(), Semaphore()
        stored = sorted(_folder().glob("[0-9]*.json"))
        self._tasks = [_Task(_Call(**json.loads(path.read_text()))) for path in stored]
        self._called: TaskProcess | None = None
        self._is_closed = False
        with self._lock:
            self._advance()

    def start(self, job_id: str, function: str, /, title: str = "", **arguments: Any) -> None:
        """Queue a background call of `zbook.<function>`, to run after the job's earlier tasks."""
        with self._lock:
            earlier, state = self._active(job_id), _job_state(job_id)
            is_busy = any(task.call.is_long for task in earlier)
            if len(self._active()) >= _MOST_WAITING:
                raise ZbookError(f"{_MOST_WAITING} pieces of work are waiting. Let some finish.")
            if state == "running" and not earlier:
                raise ZbookError("Another zbook is working on that book. Wait for it, or stop it.")
            if function in _WHOLE_BOOK and is_busy:
                raise ZbookError("That book is being rendered already. Stop it first.")
            is_long = function in _WHOLE_BOOK or is_busy or (state != "done" and not earlier)
            takes_over = any(task.call.is_long and not task.should_stop for task in earlier)
            name = f"{time.time_ns():020}.json"
            call = _Call(job_id, title, function, arguments, name, is_long, takes_over).saved()
            self.dismiss(job_id)
            place = self._tasks.index(earlier[-1]) + 1 if earlier else len(self._tasks)
            self._tasks.insert(place, _Task(call))
            self._advance()

    def resume(self, job_id: str) -> None:
        """Resume a job, or restart an uploaded book whose render ended before creating its job."""
        with self._lock:
            if _job_state(job_id):
                self.start(job_id, "resume", job=job_id)
            elif call := self._new_books().get(job_id):
                self.start(job_id, call.function, call.title, **call.arguments)
            else:
                raise NotFound("There is no such job.")

    def dismiss(self, job_id: str) -> None:
        """Clear a job's error messages and ended tasks, so that the web page stops showing them."""
        with self._lock:
            for task in self._of(job_id):
                task.failure = None
                if task.state is _State.ENDED:
                    self._tasks.remove(task)

    def call(self, function: str, /, **arguments: Any) -> None:
        """Call a function of `zbook` that belongs to no job, and wait for it."""
        if not self._one_call.acquire(blocking=False):
            raise ZbookError("Another sample or enrolment is under way. Try again in a moment.")
        try:
            self._free_memory()
            self._called = TaskProcess(function, arguments, self._options)
            if (failure := self._called.wait()) or self._is_closed:
                raise ZbookError(failure or "The server was stopped.")
        finally:
            self._one_call.release()

    def stop(self, job_id: str) -> None:
        """Stop a job's background tasks. An edit or retake is saved first, so that none is lost."""
        with self._lock:
            for task in self._active(job_id):
                task.should_stop = True
                if task.call.function not in _WHOLE_BOOK:
                    continue
                if task.process:
                    task.call.delete()
                    task.process.stop()
                else:
                    self._end(task)
            self._advance()

    def view(self, jobs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return the web page's list: books that await a job, then `jobs`, with task states."""
        with self._lock:
            known = {each["job"] for each in jobs}
            new = [_without_job(c) for job, c in self._new_books().items() if job not in known]
            return [self._with_tasks(each) for each in (*new, *jobs)]

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in filter(None, [self._called, *(task.process for task in self._tasks)]):
                process.stop()

    def _with_tasks(self, job: dict[str, Any]) -> dict[str, Any]:
        active = self._active(job["job"])
        is_running = any(task.process for task in active)
        return job | {
            "state": "running" if is_running else "queued" if active else job["state"],
            "can_stop": any(not task.should_stop for task in active),
            "error": next((t.failure for t in reversed(self._of(job["job"])) if t.failure), None),
        }

    def _of(self, job_id: str | None) -> list[_Task]:
        return [task for task in self._tasks if job_id in (None, task.call.job)]

    def _active(self, job_id: str | None = None) -> list[_Task]:
        return [task for task in self._of(job_id) if task.state is not _State.ENDED]

    def _new_books(self) -> dict[str, _Call]:
        return {task.call.job: task.call for task in self._tasks if task.call.title}

    def _advance(self) -> None:
        """Start queued tasks that can run, and stop those cancelled or blocking a correction."""
        for task in self._active():
            call = task.call
            first, *later = self._active(call.job)
            is_free = all(t.call.is_long != call.is_long for t in self._tasks if t.process)
            # A correction takes the book over, rather than wait all night for the render.
            must_yield = task.should_stop or (call.is_long and later)
            if task is first and is_free and not self._is_closed:
                self._free_memory()
                task.process = TaskProcess(call.function, call.arguments, self._options, call.job)
                task.state = _State.STARTING
                Thread(target=self._watch, args=[task, task.process], daemon=True).start()
            elif task.process and task.state is _State.SPEAKING and must_yield:
                task.process.stop()

    def _watch(self, task: _Task, process: TaskProcess) -> None:
        def on_speaking() -> None:
            with self._lock:
                task.state = _State.SPEAKING
                self._advance()

        failure, job_id = process.wait(on_speaking), task.call.job
        with self._lock:
            task.process = None
            if self._is_closed:
                return
            task.failure = without_upload_folders(failure) if failure else task.failure
            was_refused = failure and task.state is _State.STARTING and not task.should_stop
            if was_refused and task.call.takes_over and self._active(job_id) == [task]:
                resume = replace(task.call, function="resume", arguments={"job": job_id})
                task.call, task.state = replace(resume, takes_over=False).saved(), _State.WAITING
            else:
                self._end(task)
            self._advance()

    def _end(self, task: _Task) -> None:
        task.state = _State.ENDED
        task.call.delete()
        if task.call.title and _job_state(task.call.job):
            task.call = replace(task.call, title="")
        if not (task.failure or task.call.title):
            self._tasks.remove(task)


def _folder() -> Path:
    return home() / "waiting"


def _job_state(job_id: str) -> str | None:
    return next((each.state for each in status() if each.job == job_id), None)


def _without_job(call: _Call) -> dict[str, Any]:
    about = {"job": call.job, "title": call.title, "author": None, "has_cover": False}
    return about | {"chunks": 0, "done": 0, "flagged": 0, "state": "unfinished", "files": []}

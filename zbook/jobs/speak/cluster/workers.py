"""Chooses the workers that take part, and tracks the tasks that they were given.

Dask places the tasks, moves them from slow workers and reruns those of dead ones. All that is
decided here is who takes part, and how much is handed over at a time.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

from zbook.errors import ZbookError
from zbook.jobs.speak.cluster import remote
from zbook.jobs.speak.cluster.address import is_private
from zbook.jobs.speak.cluster.connection import Connection

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.5
_REMINDER_SECONDS = 600
_PREPARE_PRIORITY = 9
_MOST_FAILURES, _MOST_TRIES = 3, 8


@dataclass
class _DaskWorker:
    name: str
    threads: int
    question: Future[Any] | None = None
    """The open request for its version or its readiness, while it is vetted."""
    has_same_version: bool = False
    ready: remote.Ready | None = None


@dataclass(eq=False)
class _DaskTask:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    priority: int
    result: Future[Any] = field(default_factory=Future)
    sent: Future[Any] | None = None
    allowed: frozenset[str] = frozenset()
    tries: int = 0
    failed_on: set[str] = field(default_factory=set)


class WorkerGroup:
    """Runs tasks on the accepted workers. Use it from one thread, which calls `poll` often."""

    def __init__(self, connection: Connection, required: remote.Requirements) -> None:
        self._connection, self._required = connection, required
        self._workers: dict[str, _DaskWorker] = {}
        self._tasks: dict[_DaskTask, None] = {}
        self._ended: SimpleQueue[tuple[_DaskTask, Future[Any]]] = SimpleQueue()
        self._next_refresh = self._next_reminder = 0.0
        self._losses = 0
        self._vet_scheduler()

    @property
    def capacity(self) -> int:
        """Return how many speech requests to keep in flight so that no worker is idle."""
        return sum(w.ready.capacity + 2 * w.threads for w in self._workers.values() if w.ready)

    def submit(self, function: Callable[..., Any], *arguments: Any, priority: int) -> Future[Any]:
        task = _DaskTask(function, arguments, priority)
        self._tasks[task] = None
        self._send(task)
        return task.result

    def poll(self, seconds: float) -> None:
        """Wait so long at most for a task to end, and keep up with workers that come and go."""
        if time.monotonic() >= self._next_refresh:
            self._refresh()
        self._read_answers()
        with suppress(Empty):
            self._collect(*self._ended.get(timeout=min(seconds, 0.05 if self._is_vetting else 0.5)))

    def close(self) -> None:
        """Cancel all unfinished tasks, so that the workers are free for the next job."""
        for sent in *(t.sent for t in self._tasks), *(w.question for w in self._workers.values()):
            if sent:
                sent.cancel()

    @property
    def _accepted(self) -> frozenset[str]:
        return frozenset(address for address, worker in self._workers.items() if worker.ready)

    @property
    def _is_vetting(self) -> bool:
        return any(worker.question for worker in self._workers.values())

    def _vet_scheduler(self) -> None:
        """Refuse a scheduler with another zbook, since it unpickles every task on the way."""
        answer = self._connection.version_on(None)
        while not wait([answer], timeout=1).done:
            self._connection.workers()
        if error := _failure(answer):
            self._connection.workers()
        if objection := _reason(error) if error else _objection_to(answer.result()):
            raise ZbookError(
                f"The scheduler {self._connection.address} is refused. {objection} "
                "Install this zbook there, and start the scheduler again."
            )

    def _refresh(self) -> None:
        present = self._connection.workers()
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS
        # One that keeps dying must not end the run while an earlier one is still loading.
        earliest = next((address for address, w in self._workers.items() if w.question), None)
        for address in self._workers.keys() - present.keys():
            worker = self._workers.pop(address)
            if worker.question:
                worker.question.cancel()
                log.warning("The worker %s has left before it was ready.", worker.name)
                if address == earliest and not self._accepted:
                    self._count_loss()
            elif worker.ready:
                log.info("The worker %s has left. Others take over its chunks.", worker.name)
        for address in present.keys() - self._workers.keys():
            self._add(address, present[address])
        self._send_stranded()
        if self._accepted or self._is_vetting:
            self._next_reminder = 0
        elif time.monotonic() >= self._next_reminder:
            self._next_reminder = time.monotonic() + _REMINDER_SECONDS
            log.info(
                "Waiting for a worker that can speak this. Start `dask worker %s` with the "
                "options of docs/cluster.md.",
                self._connection.address,
            )

    def _add(self, address: str, about: dict[str, Any]) -> None:
        name = address if about["name"] == address else f"{about['name']} ({address})"
        worker = self._workers[address] = _DaskWorker(name, about["nthreads"])
        if is_private(address):
            log.info("Preparing the worker %s.", name)
            worker.question = self._connection.version_on(address)
        else:
            self._refuse(worker, "It is not on loopback, and does not use TLS.")

    def _read_answers(self) -> None:
        for address, worker in self._workers.items():
            if not (question := worker.question) or not question.done():
                continue
            worker.question = None
            if error := _failure(question):
                self._connection.workers()  # The fault may be the scheduler's.
                self._refuse(worker, _reason(error))
            elif worker.has_same_version:
                worker.ready = ready = question.result()
                log.info("The worker %s speaks with %s.", worker.name, ready.description)
                self._send_stranded()
            elif objection := _objection_to(question.result()):
                self._refuse(worker, objection)
            else:
                worker.has_same_version = True
                worker.question = self._connection.start(
                    remote.prepare, (self._required,), workers=[address], priority=_PREPARE_PRIORITY
                )

    def _refuse(self, worker: _DaskWorker, reason: str) -> None:
        worker.ready = None
        log.warning("The worker %s is refused. %s", worker.name, reason)

    def _send_stranded(self) -> None:
        accepted = self._accepted
        stranded = [task for task in self._tasks if not task.allowed & accepted]
        if any(task.sent for task in stranded):
            self._count_loss()
        for task in stranded:
            self._send(task)

    def _count_loss(self) -> None:
        """Count a worker's death, and raise after too many, since Dask restarts them forever."""
        self._losses += 1
        if self._losses > _MOST_TRIES:
            raise ZbookError(
                "Workers keep dying before they finish a chunk. See their logs. If they run out "
                "of memory, resume with a smaller --batch."
            )

    def _send(self, task: _DaskTask) -> None:
        """Send a task to the accepted workers. If there are none, it waits for one."""
        if task.sent:
            task.sent.cancel()
        task.allowed, task.sent = self._accepted, None
        if task.allowed:
            placing = {"workers": sorted(task.allowed), "priority": task.priority}
            task.sent = self._connection.start(task.function, task.arguments, **placing)
            task.sent.add_done_callback(lambda sent: self._ended.put((task, sent)))

    def _collect(self, task: _DaskTask, sent: Future[Any]) -> None:
        if sent is not task.sent:
            return
        if error := _failure(sent):
            self._refresh()
            self._retry(task, error)
        else:
            del self._tasks[task]
            task.sent, self._losses = None, 0
            task.result.set_result(sent.result())

    def _retry(self, task: _DaskTask, error: BaseException) -> None:
        """Send a failed task to another worker, and stop the run if it fails everywhere."""
        if isinstance(error, remote.WorkerFailed):
            task.failed_on.add(error.address)
            if (worker := self._workers.get(error.address)) and worker.ready:
                self._refuse(worker, error.reason)
        has_help = self._accepted or self._is_vetting
        if len(task.failed_on) >= _MOST_FAILURES or (task.failed_on and not has_help):
            raise ZbookError(f"Every worker that tried a chunk has failed. {_reason(error)}")
        task.tries += 1
        if task.tries > _MOST_TRIES:
            raise ZbookError(f"Workers keep dying on one chunk. {_reason(error)}")
        self._send(task)


def _failure(ended: Future[Any]) -> BaseException | None:
    return CancelledError("Dask dropped the task.") if ended.cancelled() else ended.exception()


def _objection_to(version: str) -> str | None:
    own = remote.version()
    return None if version == own else f"It has zbook {version}, and this is {own}."


def _reason(error: BaseException) -> str:
    if isinstance(error, remote.WorkerFailed):
        return error.reason
    if isinstance(error, ImportError | AttributeError):
        return f"It lacks this zbook ({error})."
    return str(error) if isinstance(error, ZbookError) else f"{type(error).__name__}: {error}"

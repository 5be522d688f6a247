"""The workers that may do an order, and the tasks that they were given.

Dask places the tasks, moves them from slow workers and reruns those of dead ones. All that is
decided here is who takes part, and how much is handed over at a time.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

import distributed

from zbook.errors import ZbookError
from zbook.jobs.cluster import remote
from zbook.jobs.cluster.address import is_private
from zbook.jobs.cluster.connection import LOST, Connection

log = logging.getLogger(__name__)

_ROLL_CALL_SECONDS = 0.5
_REMINDER_SECONDS = 600
_FETCH_SECONDS = 60
_MOST_FAILURES, _MOST_TRIES = 3, 8


@dataclass
class _Worker:
    name: str
    threads: int
    question: distributed.Future | None = None
    """Under way while it is vetted."""
    has_same_version: bool = False
    ready: remote.Ready | None = None


@dataclass(eq=False)
class _Errand:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    priority: int
    result: Future[Any] = field(default_factory=Future)
    sent: distributed.Future | None = None
    allowed: frozenset[str] = frozenset()
    tries: int = 0
    failed_on: set[str] = field(default_factory=set)


class Team:
    """For one thread, which must call `attend` often."""

    def __init__(self, connection: Connection, order: remote.Order) -> None:
        self._connection, self._order = connection, order
        self._workers: dict[str, _Worker] = {}
        self._errands: dict[_Errand, None] = {}
        self._ended: SimpleQueue[tuple[_Errand, distributed.Future]] = SimpleQueue()
        self._next_roll_call = self._next_reminder = 0.0

    @property
    def room(self) -> int:
        """Enough to fill every batch, with a little in reserve for each free slot."""
        return sum(w.ready.capacity + 2 * w.threads for w in self._workers.values() if w.ready)

    def submit(self, function: Callable[..., Any], *arguments: Any, priority: int) -> Future[Any]:
        errand = _Errand(function, arguments, priority)
        self._errands[errand] = None
        self._send(errand)
        return errand.result

    def attend(self, seconds: float) -> None:
        """Wait so long at most for a task to end, and keep up with workers that come and go."""
        try:
            if time.monotonic() >= self._next_roll_call:
                self._call_roll()
            self._hear_answers()
            self._collect(*self._ended.get(timeout=min(seconds, 0.05 if not self.room else 1)))
        except Empty:
            pass
        except LOST as error:
            raise self._connection.lost() from error

    @property
    def _accepted(self) -> frozenset[str]:
        return frozenset(address for address, worker in self._workers.items() if worker.ready)

    def _call_roll(self) -> None:
        present = self._connection.workers()
        self._next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
        for address in self._workers.keys() - present.keys():
            if (worker := self._workers.pop(address)).ready:
                log.info("The worker %s has left. Others take over its chunks.", worker.name)
        for address in present.keys() - self._workers.keys():
            self._greet(address, present[address])
        accepted = self._accepted
        for errand in self._errands:
            if not errand.allowed & accepted:
                self._send(errand)
        if accepted or any(worker.question for worker in self._workers.values()):
            self._next_reminder = 0
        elif time.monotonic() >= self._next_reminder:
            self._next_reminder = time.monotonic() + _REMINDER_SECONDS
            log.info(
                "Waiting for a worker that can speak this. Start one with: dask worker %s",
                self._connection.address,
            )

    def _greet(self, address: str, about: dict[str, Any]) -> None:
        name = address if about["name"] == address else f"{about['name']} ({address})"
        worker = self._workers[address] = _Worker(name, about["nthreads"])
        if is_private(address):
            log.info("Preparing the worker %s.", name)
            worker.question = self._submit(remote.version, (), [address])
        else:
            self._refuse(worker, "It is not on loopback, and does not use TLS.")

    def _hear_answers(self) -> None:
        for address, worker in self._workers.items():
            if not (question := worker.question) or not question.done():
                continue
            worker.question = None
            if error := question.exception():
                self._refuse(worker, _reason(error))
            elif worker.has_same_version:
                worker.ready = ready = question.result()
                log.info("The worker %s speaks with %s.", worker.name, ready.description)
                self._next_roll_call = 0
            elif (theirs := question.result()) == remote.version():
                worker.has_same_version = True
                worker.question = self._submit(remote.prepare, (self._order,), [address])
            else:
                self._refuse(worker, f"It has zbook {theirs}, and this is {remote.version()}.")

    def _refuse(self, worker: _Worker, reason: str) -> None:
        worker.ready = None
        log.warning("The worker %s is refused. %s", worker.name, reason)

    def _send(self, errand: _Errand) -> None:
        """With nobody to do it, it waits for the next roll call. Dropping a future cancels it."""
        errand.allowed, errand.sent = self._accepted, None
        if errand.allowed:
            allowed = sorted(errand.allowed)
            errand.sent = self._submit(errand.function, errand.arguments, allowed, errand.priority)
            errand.sent.add_done_callback(lambda sent: self._ended.put((errand, sent)))

    def _submit(
        self, function: Callable[..., Any], arguments: tuple, workers: list[str], priority: int = 9
    ) -> distributed.Future:
        client = self._connection.client
        if client.status != "running":
            raise self._connection.lost()
        return client.submit(function, *arguments, workers=workers, priority=priority, pure=False)

    def _collect(self, errand: _Errand, sent: distributed.Future) -> None:
        if sent is not errand.sent:
            return
        try:
            value = sent.result(timeout=_FETCH_SECONDS)
        # A task can raise anything. Dask adds its own errors when workers die with it.
        except Exception as error:
            self._call_roll()
            self._retry(errand, error)
        else:
            del self._errands[errand]
            errand.sent = None
            errand.result.set_result(value)

    def _retry(self, errand: _Errand, error: Exception) -> None:
        """One worker's trouble must not end the night. The same failure everywhere does."""
        if isinstance(error, remote.WorkerFailed):
            errand.failed_on.add(error.address)
            if (worker := self._workers.get(error.address)) and worker.ready:
                self._refuse(worker, error.reason)
        if len(errand.failed_on) >= _MOST_FAILURES or (errand.failed_on and not self._accepted):
            raise ZbookError(f"Every worker that tried a chunk has failed. {_reason(error)}")
        errand.tries += 1
        if errand.tries > _MOST_TRIES:
            raise ZbookError(f"Workers keep dying on one chunk. {_reason(error)}")
        self._send(errand)


def _reason(error: BaseException) -> str:
    if isinstance(error, remote.WorkerFailed):
        return error.reason
    if isinstance(error, ImportError | AttributeError):
        return f"It lacks this zbook ({error})."
    return str(error) if isinstance(error, ZbookError) else f"{type(error).__name__}: {error}"

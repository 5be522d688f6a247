"""Choose where a run's speaking and listening is done, which by default is this machine."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Protocol

from zbook.engines.interface import Engine
from zbook.engines.options import EngineOptions
from zbook.jobs.store.takes import StoredTake
from zbook.pipeline.check.listener import Listener, takes_at_once
from zbook.pipeline.check.verdict import Verdict

OpenEngine = Callable[[str, EngineOptions], Engine]


class ListenQueue(Protocol):
    """Listens to the takes of one engine while it goes on speaking."""

    def prepare(self, listener: Listener) -> None: ...

    def listen(self, listener: Listener, take: StoredTake, spoken: str) -> Future[Verdict]: ...

    def wait(self, verdict: Future[Verdict]) -> None:
        """Wait for a verdict, for about a second at most."""

    def close(self) -> None: ...


class Machines(Protocol):
    def open_engine(self, name: str, options: EngineOptions) -> Engine: ...

    def open_listen_queue(self, engine: Engine) -> ListenQueue: ...


class ThisMachine:
    def __init__(self, open_engine: OpenEngine) -> None:
        self._open_engine = open_engine

    def open_engine(self, name: str, options: EngineOptions) -> Engine:
        return self._open_engine(name, options)

    def open_listen_queue(self, engine: Engine) -> ListenQueue:
        return _LocalListenQueue()


class _LocalListenQueue:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(takes_at_once(), thread_name_prefix="listen")

    def prepare(self, listener: Listener) -> None:
        listener.prepare()

    def listen(self, listener: Listener, take: StoredTake, spoken: str) -> Future[Verdict]:
        return self._threads.submit(lambda: listener.judge(take.audio(), spoken))

    def wait(self, verdict: Future[Verdict]) -> None:
        wait([verdict], timeout=1)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

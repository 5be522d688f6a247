"""Puts a cluster behind the engine interface, so that the one worker loop drives it."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np

from zbook.audio import Audio, Flac
from zbook.engines.interface import Engine, Event, NextRequest, Progress, Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.jobs.job import Job
from zbook.jobs.speak.cluster import remote
from zbook.jobs.speak.cluster.connection import Connection
from zbook.jobs.speak.cluster.workers import WorkerGroup
from zbook.jobs.speak.machines import ListenQueue, Machines
from zbook.jobs.store.takes import StoredTake
from zbook.pipeline.check.listener import Listener
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.voice import Voice

_USUAL_RATE = 22050


class Cluster:
    def __init__(self, address: str, jobs: list[Job], local: Machines) -> None:
        self._address, self._local = address, local
        self._cast = [each for job in jobs for each in job.cast.values()]

    def open_engine(self, name: str, options: EngineOptions) -> Engine:
        if options.server:
            return self._local.open_engine(name, options)  # Its key stays on this machine.
        own = (each for each in self._cast if (each.voice.engine, each.options) == (name, options))
        identities = {each.voice: each.identity for each in own}
        return _ClusterEngine(self._connection, name, options, identities)

    def open_listen_queue(self, engine: Engine) -> ListenQueue:
        return (
            engine if isinstance(engine, _ClusterEngine) else self._local.open_listen_queue(engine)
        )

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @cached_property
    def _connection(self) -> Connection:
        return Connection(self._address)


class _ClusterEngine:
    """Runs speech and Whisper on a Dask cluster's workers, and loads no model locally."""

    can_skip_words = True
    capacity = 1

    def __init__(
        self,
        connection: Connection,
        name: str,
        options: EngineOptions,
        identities: dict[Voice, str],
    ) -> None:
        self._connection, self._name, self._options = connection, name, options
        self.description = f"{name} on the cluster {connection.address}"
        self._identities = identities
        self._languages: set[str] = set()

    def identity(self, voice: Voice) -> str:
        return self._identities[voice]

    def sample_rate(self, voice: Voice) -> int:
        return SPECS[self._name].rate or _USUAL_RATE

    def can_speak(self, text: str, seconds: float) -> bool:
        return True

    def speak(self, next_request: NextRequest) -> Iterator[Event]:
        under_way: dict[Future[remote.PackedTake], Request] = {}
        unpacking: deque[Future[Take]] = deque()
        with ThreadPoolExecutor(1, thread_name_prefix="unpack") as aside:
            while True:
                # One is handed over even with no worker, so that there is something to wait for.
                capacity = max(self._workers.capacity, 1)
                while len(under_way) < capacity and (request := next_request()):
                    task = self._name, self._options, self._identities[request.voice], request
                    under_way[self._workers.submit(remote.speak, *task, priority=0)] = request
                if not (under_way or unpacking):
                    return
                self._workers.poll(seconds=0 if unpacking else 1)
                arrived = [sent for sent in under_way if sent.done()]
                unpacking += [aside.submit(_take, under_way.pop(a), a.result()) for a in arrived]
                # While more arrive, the newest is unpacked as the one before it is stored.
                while len(unpacking) > bool(arrived):
                    yield unpacking.popleft().result()
                yield Progress({})

    def prepare(self, listener: Listener) -> None:
        self._languages.add(listener.language)

    def listen(self, listener: Listener, take: StoredTake, spoken: str) -> Future[Verdict]:
        flac = take.path.read_bytes() if take.path else b""
        return self._workers.submit(remote.listen, listener.language, flac, spoken, priority=1)

    def wait(self, verdict: Future[Verdict]) -> None:
        self._workers.poll(seconds=1)

    def close(self) -> None:
        if workers := vars(self).pop("_workers", None):
            workers.close()

    @cached_property
    def _workers(self) -> WorkerGroup:
        languages = frozenset(self._languages)
        required = remote.Requirements(self._name, self._options, self._identities, languages)
        return WorkerGroup(self._connection, required)


def _take(request: Request, packed: remote.PackedTake) -> Take:
    flac = Flac.decode(packed.flac) if packed.flac else None
    audio = flac.audio if flac else Audio(np.zeros(0, np.float32), packed.rate)
    return Take(request, audio, packed.ended, packed.marks, flac)

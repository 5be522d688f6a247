"""Defines the tasks that run on Dask workers."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from distributed import get_worker, secede

from zbook.audio import Flac, Mark
from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.pool import EnginePool
from zbook.engines.table import SPECS
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import ZbookError
from zbook.jobs.speak.checks import listener_for
from zbook.machine import code_version, limit_cores
from zbook.pipeline.check.listener import takes_at_once
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.voice import Voice

_TIMER_MS = 500
_pool = EnginePool()


@dataclass(frozen=True)
class Requirements:
    """Lists the engine, voices and languages that a Dask worker must load to serve a job."""

    engine: str
    options: EngineOptions
    identities: dict[Voice, str]
    languages: frozenset[str]
    """The languages in which takes are listened to."""


@dataclass(frozen=True)
class Ready:
    description: str
    capacity: int


@dataclass(frozen=True)
class PackedTake:
    """Holds a take compressed as FLAC on a worker, so that less crosses the network."""

    flac: bytes
    """It is empty if there is no sound."""
    rate: int
    ended: bool
    marks: tuple[Mark, ...]


@dataclass(eq=False)
class WorkerFailed(Exception):
    """Carries a task's failure with the worker's address, which Dask does not report."""

    address: str
    reason: str

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return WorkerFailed, (self.address, self.reason)


@contextmanager
def _naming_worker() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = str(error) if isinstance(error, ZbookError) else repr(error)
        raise WorkerFailed(get_worker().address, reason) from error


def version() -> str:
    """Return the version of this worker's code. Other releases ask for it by this path."""
    return code_version()


def prepare(required: Requirements) -> Ready:
    """Load the engine and Whisper models that a job needs on this Dask worker, or raise."""
    limit_cores(get_worker().state.nthreads)
    _slow_timers()
    with _pool.using(required.engine, _local_options(required.engine, required.options)) as engine:
        _pool.unload()  # Other engines give up their memory before this one loads.
        for voice, identity in required.identities.items():
            if not is_same_identity(identity, engine.identity(voice)):
                raise ZbookError(
                    f"It has other weights for the voice {voice.name} than the job has."
                )
        for language in required.languages:
            _listening().submit(listener_for(language).prepare).result()
        return Ready(*engine.description_and_capacity())


def speak(name: str, options: EngineOptions, identity: str, request: Request) -> PackedTake:
    """Speak one request on this Dask worker, and return its audio as FLAC."""
    with _pool.using(name, _local_options(name, options)) as engine:
        ticket = engine.submit(request, identity)
    ticket.admitted.wait()
    secede()
    with _naming_worker():
        take = ticket.take.result()
    flac = Flac.encode(take.audio).content if take.audio.is_sound else b""
    return PackedTake(flac, take.audio.rate, take.ended, take.marks)


def listen(language: str, flac: bytes, spoken: str) -> Verdict:
    secede()
    audio = Flac.decode(flac).audio
    with _naming_worker():
        return _listening().submit(listener_for(language).judge, audio, spoken).result()


@cache
def _listening() -> ThreadPoolExecutor:
    """Return the threads that listen, made on first use, when the worker's cores are known."""
    return ThreadPoolExecutor(takes_at_once(), thread_name_prefix="listen")


def _slow_timers() -> None:
    """Slow Dask's profiler and clock, which wake 150 times a second and cost 3% of a core."""
    for name, timer in get_worker().periodic_callbacks.items():
        if name in ("profile", "tick"):
            timer.callback_time = max(timer.callback_time, _TIMER_MS)


def _local_options(engine: str, options: EngineOptions) -> EngineOptions:
    """Return the options with this machine's model folder, which may differ or be missing."""
    folder = os.environ.get("ZBOOK_MODEL_DIR")
    if folder and (options.model_dir or SPECS[engine].claims_model_dir):
        return replace(options, model_dir=folder)
    if options.model_dir and not Path(options.model_dir).is_dir():
        return replace(options, model_dir=None)
    return options

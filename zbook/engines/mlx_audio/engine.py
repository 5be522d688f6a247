"""Speaks one chunk at a time with any model of mlx-audio."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue

import mlx.core as mx
import numpy as np

from zbook.audio import Audio, Mark, fade_edges
from zbook.engines.interface import Engine, NextRequest, Progress, Request, Take
from zbook.engines.mlx_audio.kitten import Kitten
from zbook.engines.mlx_audio.model import ModelAdapter
from zbook.engines.mlx_audio.stepwise import Maya2, VoxCPM2
from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.voices.voice import Voice

_ADAPTERS: dict[str, Callable[[EngineOptions], ModelAdapter]] = {
    "kitten": Kitten,
    "voxcpm2": VoxCPM2,
    "maya2": Maya2,
}
# Raise it when a change here, or of mlx-audio's version, alters the sound.
_REVISION = 1
_PAUSE_SECONDS = 0.25
_PROGRESS_SECONDS = 1.0


def open_engine(name: str, options: EngineOptions) -> Engine:
    return MlxAudioEngine(name, _ADAPTERS[name](options))


def on_model_thread(job: Callable[[], object]) -> Future:
    """Run a function on the one thread that all MLX models share, as MLX ties arrays to threads."""
    future: Future = Future()
    _jobs().put((job, future))
    return future


@cache
def _jobs() -> SimpleQueue:
    jobs: SimpleQueue = SimpleQueue()

    def run(job: Callable[[], object], future: Future) -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    def serve() -> None:
        while True:
            run(*jobs.get())

    # Unlike an executor's thread, a daemon lets a second Ctrl-C end the program at once.
    threading.Thread(target=serve, name="mlx-audio", daemon=True).start()
    return jobs


@dataclass
class _TakeProgress:
    """Passes progress from the model's thread to the caller, and a request to stop back."""

    finished_seconds: float = 0.0
    seconds: float = 0.0
    abandoned: bool = False

    def report(self, seconds: float) -> None:
        if self.abandoned:
            raise CancelledError
        self.seconds = self.finished_seconds + seconds


class MlxAudioEngine:
    capacity = 1

    def __init__(self, name: str, adapter: ModelAdapter) -> None:
        self._name, self._adapter = name, adapter
        self.can_skip_words = adapter.can_skip_words

    @property
    def description(self) -> str:
        gpu = "Metal" if mx.metal.is_available() else "CUDA"
        return f"{self._adapter.title} on {gpu if mx.default_device() == mx.gpu else 'the CPU'}"

    def identity(self, voice: Voice) -> str:
        digest = hashlib.sha256(self._adapter.voice_bytes(voice)).hexdigest()[:16]
        return f"{self._name}/{_REVISION}/{self._adapter.fingerprint}/{digest}"

    def sample_rate(self, voice: Voice) -> int:
        rate = SPECS[self._name].rate
        assert rate is not None
        return rate

    def can_speak(self, text: str, seconds: float) -> bool:
        spec = SPECS[self._name]
        return len(text) <= spec.max_chars and seconds <= spec.max_seconds

    def speak(self, next_request: NextRequest) -> Iterator[Progress | Take]:
        while (request := next_request()) is not None:
            work = _TakeProgress()
            take = on_model_thread(partial(self._take, request, work))
            try:
                while wait([take], _PROGRESS_SECONDS).not_done:
                    yield Progress({request.key: work.seconds})
            finally:
                work.abandoned = True
                wait([take])
            yield take.result()

    def _take(self, request: Request, work: _TakeProgress) -> Take:
        rate = self.sample_rate(request.voice)
        pause = np.zeros(round(_PAUSE_SECONDS * rate), np.float32)
        sounds, marks, ended = [pause[:0]], [], True
        # Loading draws random numbers, so it comes before the seed.
        self._adapter.load()
        mx.random.seed(request.seed % 2**64)
        pieces = list(self._adapter.pieces(request))
        for offset, text in pieces:
            work.report(0)
            seconds = request.seconds * len(text) / sum(len(each) for _, each in pieces)
            samples, ended = self._adapter.say(text, request.voice, seconds, work.report)
            # A piece that gave no sound would leave a hole too small for a length check to see.
            if not len(samples) or not np.isfinite(samples).all():
                ended = False
                break
            marks.append(Mark(offset, work.finished_seconds))
            sounds += [fade_edges(Audio(samples, rate)).samples, pause]
            work.finished_seconds += (len(samples) + len(pause)) / rate
            if not ended:
                break
        mx.clear_cache()
        return Take(request, Audio(np.concatenate(sounds), rate), ended, tuple(marks))

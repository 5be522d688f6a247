"""Runs the small engines on the CPU, one sentence at a time on each core."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnxruntime import RunOptions

from zbook.audio import Audio, Mark
from zbook.engines.interface import NextRequest, Progress, Request, Take
from zbook.machine import usable_cores
from zbook.voices.voice import Voice

Synthesis = Callable[[np.random.Generator, RunOptions], NDArray[np.float32]]
"""Makes the sound of one sentence, on any thread."""


@dataclass
class _PendingTake:
    request: Request
    rate: int
    sentences: list[tuple[int, Future[NDArray[np.float32]]]]
    """Where each starts in the request's text, and its sound."""

    @property
    def unfinished(self) -> list[Future[NDArray[np.float32]]]:
        return [sound for _, sound in self.sentences if not sound.done()]

    @property
    def seconds(self) -> float:
        return sum(len(sound.result()) for _, sound in self.sentences if sound.done()) / self.rate

    def take(self, pause_seconds: float) -> Take:
        pause = np.zeros(round(pause_seconds * self.rate), np.float32)
        pieces, marks, length = [pause[:0]], [], 0
        for offset, sound in self.sentences:
            marks.append(Mark(offset, length / self.rate))
            pieces += [sound.result(), pause]
            length += len(sound.result()) + len(pause)
        return Take(self.request, Audio(np.concatenate(pieces), self.rate), marks=tuple(marks))


class SentenceEngine(ABC):
    can_skip_words = False
    capacity = 1  # All cores share the sentences of one chunk.
    pause_seconds: float
    """The silence added after each sentence."""

    @abstractmethod
    def sample_rate(self, voice: Voice) -> int: ...

    @abstractmethod
    def sentences(self, text: str, voice: Voice) -> Iterator[tuple[int, Synthesis]]:
        """Yield where each sentence starts in `text`, and a function that makes its sound."""

    def can_speak(self, text: str, seconds: float) -> bool:
        return True

    def speak(self, next_request: NextRequest) -> Iterator[Progress | Take]:
        cores = usable_cores()
        under_way = self._under_way = deque[_PendingTake]()
        pool = ThreadPoolExecutor(cores, thread_name_prefix="sentence")
        run = RunOptions()
        run.log_severity_level = 4  # onnxruntime would print a stop as an error.
        try:
            while True:
                # Sentences wait in reserve, so no core idles while the caller stores a take.
                while sum(len(work.unfinished) or 1 for work in under_way) < 4 * cores:
                    request = next_request()
                    if request is None:
                        break
                    under_way.append(self._start(request, pool, run))
                if not under_way:
                    return
                wait(under_way[0].unfinished[:1], timeout=1)
                if under_way[0].unfinished:
                    yield Progress({work.request.key: work.seconds for work in under_way})
                else:
                    yield under_way.popleft().take(self.pause_seconds)
        finally:
            run.terminate = True
            pool.shutdown(cancel_futures=True)

    def withdraw(self, key: str) -> None:
        work = next(work for work in self._under_way if work.request.key == key)
        self._under_way.remove(work)
        for sound in work.unfinished:
            sound.cancel()

    def _start(self, request: Request, pool: ThreadPoolExecutor, run: RunOptions) -> _PendingTake:
        sounds = []
        for offset, synthesis in self.sentences(request.text, request.voice):
            random = np.random.default_rng([request.seed % 2**64, offset])
            sounds.append((offset, pool.submit(synthesis, random, run)))
        return _PendingTake(request, self.sample_rate(request.voice), sounds)

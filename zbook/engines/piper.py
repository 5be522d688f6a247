"""Piper voices on the CPU: one sentence at a time on each core."""

import hashlib
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zbook import hub
from zbook.audio import Audio, Mark
from zbook.engines.interface import Engine, NextRequest, Progress, Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.piper_model import PiperModel
from zbook.errors import ZbookError
from zbook.machine import usable_cores
from zbook.voices.voice import Voice

REPO = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<speaker>\w+)-(?P<quality>\w+)")
# Raise it when a change here alters the sound, so that stored takes are not mixed with new ones.
_REVISION = 1
_SENTENCE_PAUSE_SECONDS = 0.25


def open_engine(name: str, options: EngineOptions) -> Engine:
    return PiperEngine()


@dataclass
class _UnderWay:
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

    def take(self) -> Take:
        pause = np.zeros(round(_SENTENCE_PAUSE_SECONDS * self.rate), np.float32)
        pieces, marks, length = [pause[:0]], [], 0
        for offset, sound in self.sentences:
            marks.append(Mark(offset, length / self.rate))
            pieces += [sound.result(), pause]
            length += len(sound.result()) + len(pause)
        return Take(self.request, Audio(np.concatenate(pieces), self.rate), marks=tuple(marks))


class PiperEngine:
    can_skip_words = False
    description = "Piper on the CPU"

    def __init__(self) -> None:
        self._models: dict[str, PiperModel] = {}
        self._identities: dict[str, str] = {}

    @property
    def capacity(self) -> int:
        return 1  # All cores share the sentences of one chunk.

    def identity(self, voice: Voice) -> str:
        if voice.name not in self._identities:
            model = self._model(voice)
            digest = hashlib.sha256(model.config_path.read_bytes())
            with model.path.open("rb") as weights:
                hashlib.file_digest(weights, lambda: digest)
            self._identities[voice.name] = f"piper/{_REVISION}/{digest.hexdigest()}"
        return self._identities[voice.name]

    def sample_rate(self, voice: Voice) -> int:
        return self._model(voice).rate

    def can_speak(self, text: str, seconds: float) -> bool:
        return True

    def speak(self, next_request: NextRequest) -> Iterator[Progress | Take]:
        cores = usable_cores()
        under_way: deque[_UnderWay] = deque()
        pool = ThreadPoolExecutor(cores, thread_name_prefix="piper")
        try:
            while True:
                # Sentences wait in reserve, so no core idles while the caller stores a take.
                while sum(len(work.unfinished) or 1 for work in under_way) < 4 * cores:
                    request = next_request()
                    if request is None:
                        break
                    under_way.append(self._start(request, pool))
                if not under_way:
                    return
                wait(under_way[0].unfinished[:1], timeout=1)
                if under_way[0].unfinished:
                    yield Progress({work.request.key: work.seconds for work in under_way})
                else:
                    yield under_way.popleft().take()
        finally:
            pool.shutdown(cancel_futures=True)

    def _start(self, request: Request, pool: ThreadPoolExecutor) -> _UnderWay:
        model = self._model(request.voice)
        model.load()
        sentences = [
            (offset, pool.submit(model.synthesize, phonemes, [request.seed % 2**64, offset]))
            for offset, phonemes in model.sentences(request.text)
        ]
        return _UnderWay(request, model.rate, sentences)

    def _model(self, voice: Voice) -> PiperModel:
        if voice.name not in self._models:
            self._models[voice.name] = PiperModel(fetch_voice(voice.name))
        return self._models[voice.name]


def fetch_voice(name: str) -> Path:
    unknown = ZbookError(
        f"Piper has no voice {name!r}. Names look like en_US-ljspeech-medium, "
        f"and are listed at huggingface.co/{REPO}."
    )
    parts = _NAME.fullmatch(name)
    if parts is None:
        raise unknown
    file = "{language}/{locale}/{speaker}/{quality}/".format(**parts.groupdict()) + f"{name}.onnx"
    try:
        return hub.download(REPO, [file, f"{file}.json"]) / file
    except hub.NotInRepository:
        raise unknown from None

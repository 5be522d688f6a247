"""Builds the requests for each kind of server, and keeps several of them in flight."""

import base64
import hashlib
import io
import json
import math
import queue
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from threading import Thread
from typing import Any

import numpy as np

from zbook.audio import Audio
from zbook.engines.interface import Event, NextRequest, Progress, Request, Take, on_one_line
from zbook.engines.options import EngineOptions
from zbook.engines.server.client import Client
from zbook.engines.server.retries import Retrier
from zbook.engines.server.spec import MAX_CHARS
from zbook.errors import UsageError, ZbookError
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

# OpenAI's first model name, which Kokoro-FastAPI and most other servers take for their own.
DEFAULT_MODEL = "tts-1"
_SEEDS = 2**31
_EVENT_SECONDS = 1.0
# A CPU may work 4.5 s for a second of audio, after loading its model and after our other requests.
_START_SECONDS, _WORK_PER_SECOND, _USUAL_SECONDS = 120.0, 8.0, 40.0


class Server(ABC):
    can_skip_words = True
    _kind: str
    _path: str
    _rate: int

    def __init__(self, options: EngineOptions) -> None:
        if options.server is None:
            raise UsageError("Give the speech server's address with --server.")
        self._options, self._address = options, options.server
        self._user_fields = json.loads(options.server_fields or "{}")
        self.capacity = options.batch or 1
        self.description = f"{self._kind} at {self._address}"

    def identity(self, voice: Voice) -> str:
        fields = json.dumps(self._voice_fields(voice) | self._user_fields, sort_keys=True)
        return f"{self._address}{self._path} {hashlib.sha256(fields.encode()).hexdigest()[:32]}"

    def sample_rate(self, voice: Voice) -> int:
        """Return the sample rate expected of this kind of server. A reply may state another."""
        return self._rate

    def can_speak(self, text: str, seconds: float) -> bool:
        return len(text) <= MAX_CHARS

    def speak(self, next_request: NextRequest) -> Iterator[Event]:
        done: queue.SimpleQueue[Take | Exception] = queue.SimpleQueue()
        under_way: dict[str, float] = {}
        with (
            closing(Client(self._address, self._path)) as client,
            closing(Retrier(lambda request: self._post(client, request), self._address)) as retrier,
        ):
            while True:
                while len(under_way) < self.capacity and (request := next_request()):
                    under_way[request.key] = 0.0
                    # A pool's threads are joined at exit, so Ctrl-C would wait for the reply.
                    Thread(target=self._work, args=(retrier, request, done), daemon=True).start()
                if not under_way:
                    return
                outcome: Event | Exception = Progress(dict(under_way))
                with suppress(queue.Empty):
                    outcome = done.get(timeout=_EVENT_SECONDS)
                if isinstance(outcome, Exception):
                    raise outcome
                if isinstance(outcome, Take):
                    del under_way[outcome.request.key]
                yield outcome

    def _work(
        self, retrier: Retrier, request: Request, done: queue.SimpleQueue[Take | Exception]
    ) -> None:
        try:
            audio = retrier.audio(request) or Audio(np.zeros(0, np.float32), self._rate)
            done.put(Take(request, audio, self._has_ended(request, audio)))
        except Exception as error:
            done.put(error)

    def _post(self, client: Client, request: Request) -> Audio:
        seconds = request.seconds + _USUAL_SECONDS * (self.capacity - 1)
        return client.post(self._fields(request), _START_SECONDS + _WORK_PER_SECOND * seconds)

    def _fields(self, request: Request) -> dict[str, Any]:
        own = self._voice_fields(request.voice) | self._text_fields(request)
        fields = own | {"seed": request.seed % _SEEDS} | self._user_fields
        # A null takes out a field of ours. Any other may mean something to the server.
        ours = {*own, "seed"}
        return {name: v for name, v in fields.items() if v is not None or name not in ours}

    def _has_ended(self, request: Request, audio: Audio) -> bool:
        return True

    @abstractmethod
    def _voice_fields(self, voice: Voice) -> dict[str, Any]:
        """Return the JSON fields of a speech request that depend on the voice but not the text."""

    @abstractmethod
    def _text_fields(self, request: Request) -> dict[str, Any]: ...


class OpenAiServer(Server):
    _kind, _path, _rate = "Speech server", "/v1/audio/speech", 24000

    def _voice_fields(self, voice: Voice) -> dict[str, Any]:
        model = self._options.server_model or DEFAULT_MODEL
        return {"model": model, "voice": voice.name, "response_format": "wav"}

    def _text_fields(self, request: Request) -> dict[str, Any]:
        # ZONOS2 can be behind this route too, whatever the model is called.
        return {"input": on_one_line(request.text)}


class Zonos2Server(Server):
    _kind, _path, _rate = "ZONOS2 server", "/tts/generate", 44100
    _STEPS_PER_SECOND = 44100 / 512
    _CONTEXT = 6144
    # The steps that give no frame, and likewise the rows of a prompt that are not text.
    _DELAY_STEPS, _PROMPT_ROWS = 9, 32

    def can_speak(self, text: str, seconds: float) -> bool:
        return seconds * self._STEPS_PER_SECOND + self._DELAY_STEPS <= self._steps_left(text)

    def _voice_fields(self, voice: Voice) -> dict[str, Any]:
        options, sampling = self._options, self._options.sampling
        return {
            "speaker_embedding_base64": _xvector_file(voice),
            # zbook has spelt the text out and split it already.
            "text_normalization": False,
            "long_form": False,
            "temperature": float(sampling.temperature),
            "topk": sampling.top_k,
            "top_p": float(sampling.top_p),
            "min_p": float(sampling.min_p),
            "repetition_penalty": float(sampling.repetition_penalty),
            "repetition_window": sampling.repetition_window,
            "repetition_codebooks": sampling.repetition_codebooks,
            "speaking_rate_enabled": options.speaking_rate is not None,
            "speaking_rate_bucket": options.speaking_rate,
            "accurate_mode": not options.expressive,
            "clean_speaker_background": options.clean_background,
            "max_tokens": options.max_new_tokens,
        }

    def _text_fields(self, request: Request) -> dict[str, Any]:
        # A take that runs this far over its estimate would never end.
        limit = math.ceil((2 * request.seconds + 4) * self._STEPS_PER_SECOND)
        return {
            "text": on_one_line(request.text),
            "max_tokens": self._options.max_new_tokens or limit,
        }

    def _has_ended(self, request: Request, audio: Audio) -> bool:
        """Tell whether the speech ended by itself, rather than being cut off at `max_tokens`."""
        limit = self._fields(request).get("max_tokens")
        limit = min(limit if isinstance(limit, int) else math.inf, self._steps_left(request.text))
        return round(audio.seconds * self._STEPS_PER_SECOND) + self._DELAY_STEPS < limit

    def _steps_left(self, text: str) -> int:
        return self._CONTEXT - self._PROMPT_ROWS - len(on_one_line(text).encode())


def _xvector_file(voice: Voice) -> str:
    xvector = Profile.from_bytes(voice.profile).xvector
    if xvector is None:
        raise ZbookError(
            f"The voice {voice.name} has no x-vector, which the ZONOS2 server needs. Make it again "
            "from its clip with: zbook voices enroll CLIP -o NAME.zonos"
        )
    file = io.BytesIO()
    np.save(file, xvector)
    return base64.b64encode(file.getvalue()).decode()


def open_engine(name: str, options: EngineOptions) -> Server:
    return Zonos2Server(options) if name == "zonos2-server" else OpenAiServer(options)

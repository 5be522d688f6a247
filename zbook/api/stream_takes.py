"""The models that stay loaded between streams, and the checked takes that they give."""

import asyncio
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from uuid import uuid4

from zbook.api.prepare.cast import heeded_options
from zbook.engines.interface import Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.threaded import EngineThread
from zbook.errors import ZbookError
from zbook.jobs.addresses import content_key, seed_for, take_key
from zbook.jobs.speak.policy import seeds_worth_trying
from zbook.pipeline.book import Chunk
from zbook.pipeline.check.listener import Listener, whisper_size
from zbook.pipeline.check.signal import check_signal
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.voice import Voice

_QUOTED_CHARS = 40


class Residents:
    def __init__(self, options: EngineOptions) -> None:
        self._options = options
        self._lock = Lock()
        self._loaded: dict[str, EngineThread] = {}
        self._used_at: dict[str, float] = {}
        self._listener_for = cache(Listener)
        self._listening = ThreadPoolExecutor(1, thread_name_prefix="listener")

    async def good_take(
        self, chunk: Chunk, voice: Voice, seed: int, check: bool
    ) -> tuple[Take, Verdict]:
        """The first that passes. A stream cannot flag a passage, so it fails if none does."""
        content = content_key(chunk.spoken, voice.name, seed)
        for attempt in range(seeds_worth_trying(self._options)):
            attempt_seed = seed_for(take_key(content, attempt))
            request = Request(uuid4().hex, chunk.spoken, voice, attempt_seed, chunk.seconds)
            take, can_skip_words = await self._speak(request)
            if not take.audio.is_sound:
                verdict = Verdict("no audio")
            else:
                verdict = await self._judge(take, can_skip_words) if check else Verdict()
            if not verdict.fault:
                return take, verdict
        raise ZbookError(
            f"No take of the passage that starts “{chunk.text[:_QUOTED_CHARS]}” passed its checks "
            f"({verdict.fault}). Try another seed, wording or voice."
        )

    def unload(self, idle_seconds: float, keep: Voice | None) -> None:
        with self._lock:
            idle = [
                self._loaded.pop(name)
                for name, resident in list(self._loaded.items())
                if resident.is_idle
                and time.monotonic() - self._used_at[name] >= idle_seconds
                and not (keep and name == _model_name(keep))
            ]
        for resident in idle:
            resident.unload()
        if idle:
            self._listener_for.cache_clear()
            gc.collect()
            # MLX keeps freed buffers for itself.
            if mlx := sys.modules.get("mlx.core"):
                mlx.clear_cache()

    async def _speak(self, request: Request) -> tuple[Take, bool]:
        engine, name = request.voice.engine, _model_name(request.voice)
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = EngineThread(engine, heeded_options(engine, self._options))
            resident, self._used_at[name] = self._loaded[name], time.monotonic()
            ticket = resident.submit(request)
        try:
            return await asyncio.wrap_future(ticket.take), resident.can_skip_words
        finally:
            resident.withdraw(ticket)
            self._used_at[name] = time.monotonic()

    async def _judge(self, take: Take, listen: bool) -> Verdict:
        request, language = take.request, take.request.voice.language
        verdict = await asyncio.to_thread(
            check_signal, take.audio, ended=take.ended, expected_seconds=request.seconds
        )
        if verdict.fault or not (listen and whisper_size(language)):
            return verdict
        judge = self._listener_for(language).judge
        return await asyncio.wrap_future(self._listening.submit(judge, take.audio, request.text))


def _model_name(voice: Voice) -> str:
    """Each Piper voice is a model of its own, whose download must not hold up the others."""
    return f"piper:{voice.name}" if voice.engine == "piper" else voice.engine

"""Makes checked takes for streams, with engines that stay loaded between them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from uuid import uuid4

from zbook.api.prepare.cast import heeded_options
from zbook.engines.interface import Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.pool import EnginePool
from zbook.errors import ZbookError
from zbook.jobs.addresses import content_key, seed_for, take_key
from zbook.jobs.speak.policy import seeds_worth_trying
from zbook.pipeline.book import Chunk
from zbook.pipeline.check.listener import Listener, whisper_size
from zbook.pipeline.check.signal import check_signal
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.voice import Voice

_QUOTED_CHARS = 40


class TakeMaker:
    def __init__(self, options: EngineOptions) -> None:
        self._options, self._pool = options, EnginePool()
        self._listener_for = cache(Listener)
        self._listening = ThreadPoolExecutor(1, thread_name_prefix="listener")

    async def good_take(
        self, chunk: Chunk, voice: Voice, seed: int, check: bool
    ) -> tuple[Take, Verdict]:
        """Return the first take that passes. If none does, fail: a stream cannot flag a chunk."""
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

    def unload(self, idle_seconds: float, keep: Voice) -> None:
        if self._pool.unload(idle_seconds, keep):
            self._listener_for.cache_clear()

    async def _speak(self, request: Request) -> tuple[Take, bool]:
        name = request.voice.engine
        with self._pool.using(name, heeded_options(name, self._options), request.voice) as engine:
            ticket = engine.submit(request)
            try:
                return await asyncio.wrap_future(ticket.take), engine.can_skip_words
            finally:
                engine.withdraw(ticket)

    async def _judge(self, take: Take, listen: bool) -> Verdict:
        request, language = take.request, take.request.voice.language
        verdict = await asyncio.to_thread(
            check_signal, take.audio, ended=take.ended, expected_seconds=request.seconds
        )
        if verdict.fault or not (listen and whisper_size(language)):
            return verdict
        judge = self._listener_for(language).judge
        return await asyncio.wrap_future(self._listening.submit(judge, take.audio, request.text))

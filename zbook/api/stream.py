"""Turns texts into streams of encoded sound, for many callers at once."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np

from zbook.api import StrPath
from zbook.api.prepare.cast import heeded_options
from zbook.api.prepare.choices import Choices, given_values
from zbook.api.prepare.planner import Planner
from zbook.audio import Audio, Flac
from zbook.engines.interface import Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.pool import EnginePool
from zbook.engines.table import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.jobs.addresses import content_key, seed_for, take_key
from zbook.jobs.speak.policy import seeds_worth_trying
from zbook.jobs.store.workspace import read_workspace
from zbook.pipeline.book import PARAGRAPH_BREAK, Chunk
from zbook.pipeline.check.listener import Listener, whisper_size
from zbook.pipeline.check.signal import check_signal
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.export.stream import MEDIA_TYPES, StreamEncoder
from zbook.pipeline.master import master
from zbook.pipeline.master.filters import change_tempo
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake
from zbook.pipeline.plan.chunk import Chunker
from zbook.pipeline.plan.passages import ParagraphPart, Passage
from zbook.pipeline.read.read_book import text_as_book
from zbook.pipeline.spoken.reading import SpokenText
from zbook.voices.builtin import builtin_voice
from zbook.voices.voice import Voice

MOST_CHARS = 20_000
MOST_STREAMS = 32
# Chunks are shorter than a book's, as other callers wait behind each chunk.
_CHUNK_SECONDS, _OPENING_SECONDS = 20, 7
_CHUNKS_AHEAD = 2
_QUOTED_CHARS = 40
_GAPS = Gaps(chapter_ms=0)


class Busy(ZbookError):
    """A new audio stream was refused because too many are open already."""


class Speaker:
    """Speaks many texts at once, sharing each model and its batch. Use it from one event loop."""

    def __init__(self, options: EngineOptions | None = None, most_streams: int = MOST_STREAMS):
        self._options, self._pool = Choices(given_values(options)).engine_options, EnginePool()
        self._listener_for = cache(Listener)
        self._listening = ThreadPoolExecutor(1, thread_name_prefix="listener")
        self._free_places = most_streams

    async def stream(
        self,
        text: str,
        *,
        voice: StrPath | None = None,
        language: str | None = None,
        format: str = "mp3",
        speed: float = 1,
        seed: int = 0,
        check: bool = True,
    ) -> AsyncGenerator[bytes]:
        """Yield one audio file, a chunk at a time. Closing or cancelling it stops the work."""
        _check_request(text, format, speed)
        if not self._free_places:
            raise Busy("Too many texts are being spoken. Try again in a moment.")
        self._free_places -= 1
        try:
            cast, chunks = await asyncio.to_thread(self._plan, text, voice, language)
            encoder, left = None, deque(chunks)
            async with aclosing(self._takes(chunks, cast, seed, check)) as takes:
                async for take, verdict in takes:
                    encoder = encoder or StreamEncoder(format, take.audio.rate)
                    chunk = left.popleft()
                    audio = await asyncio.to_thread(
                        _mastered, chunk, take, verdict, encoder.rate, speed
                    )
                    yield await asyncio.to_thread(encoder.encode, audio, is_last=not left)
        finally:
            self._free_places += 1

    async def warm_up(self) -> None:
        """Load the default voice, if that needs no download."""
        if not self._options.server and await asyncio.to_thread(_has_default_voice):
            async for _ in self.stream("It is 9 o'clock. All is ready, and all is well. " * 3):
                pass

    def free_memory(self, idle_seconds: float = 0) -> None:
        """Unload idle speech models, except the default voice's. Any thread may call it."""
        if self._pool.unload(idle_seconds, keep=builtin_voice("en")):
            self._listener_for.cache_clear()

    def _plan(
        self, text: str, name: StrPath | None, language: str | None
    ) -> tuple[Voice, list[Chunk]]:
        try:
            choices = Choices(given_values(self._options, voice=name, max_seconds=_CHUNK_SECONDS))
            with read_workspace() as workspace:
                planner = Planner(workspace)
                voice = planner.casting.voice(None, language or "en", choices, enroll=True)
                book = text_as_book(text, language or _usual_language(voice))
                paced = planner.plan(book, choices)
        except ZbookError as error:
            raise UsageError(str(error), without_flags=error.without_flags) from error
        language = book.metadata.language
        first, *others = paced.plan.chapters[0].chunks
        opening = _opening(first, Chunker(language, paced.chars_per_second, _OPENING_SECONDS))
        return replace(voice, language=language), [*opening, *others]

    async def _takes(
        self, chunks: list[Chunk], voice: Voice, seed: int, check: bool
    ) -> AsyncGenerator[tuple[Take, Verdict]]:
        """Yield each chunk's audio and verdict in order, speaking only a few chunks ahead."""
        coming = (self._good_take(chunk, voice, seed, check) for chunk in chunks)
        started = deque([asyncio.create_task(next(coming))])
        try:
            while started:
                judged = await started.popleft()
                while len(started) < _CHUNKS_AHEAD and (work := next(coming, None)):
                    started.append(asyncio.create_task(work))
                yield judged
        finally:
            for task in started:
                task.cancel()
            await asyncio.gather(*started, return_exceptions=True)

    async def _good_take(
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


def _check_request(text: str, format: str, speed: float) -> None:
    if len(text) > MOST_CHARS:
        raise UsageError(f"The text is over {MOST_CHARS:,} characters. Send it in parts.")
    if format not in MEDIA_TYPES:
        raise UsageError(f"The format must be one of {', '.join(MEDIA_TYPES)}.")
    if not 0.25 <= speed <= 4:
        raise UsageError(f"The speed must be from 0.25 to 4, not {speed:g}.")


def _has_default_voice() -> bool:
    voice = builtin_voice("en")
    return SPECS[voice.engine].is_downloaded(voice)


def _usual_language(voice: Voice) -> str:
    spec = SPECS[voice.engine]
    return "en" if spec.speaks(voice, "en") else next(iter(spec.languages(voice) or ["en"]))


def _opening(first: Chunk, chunker: Chunker) -> list[Chunk]:
    """Split a stream's first chunk into a short start and the rest, so sound comes sooner."""
    paragraphs = first.spoken.split(PARAGRAPH_BREAK)
    parts = [ParagraphPart(SpokenText(words), 0, len(words)) for words in paragraphs]
    head, *others = chunker.chunks(Passage(parts, None, first.break_after))
    if not others or not first.spoken.startswith(head.spoken):
        return [first]
    rest = first.spoken.removeprefix(head.spoken).lstrip()
    return [head, replace(first, text=rest, spoken=rest, seconds=first.seconds - head.seconds)]


def _mastered(chunk: Chunk, take: Take, verdict: Verdict, rate: int, speed: float) -> Audio:
    """Return one chunk's audio at its final loudness and speed, with its trailing pause."""
    # Mastering changes the tempo by a factor of two at most.
    mastering = Mastering(speed=min(max(speed, 0.5), 2))
    with TemporaryDirectory(prefix="zbook-") as folder:
        chosen = ChosenTake(
            Path(folder, "take.flac"),
            chunk.spoken,
            take.marks or verdict.words,
            chunk.break_after,
            marks_are_heard=not take.marks,
            pause_ms=_GAPS.after(chunk.break_after),
        )
        chosen.take.write_bytes((take.flac or Flac.encode(take.audio)).content)
        audio = Audio(np.concatenate(list(master([chosen], _GAPS, mastering, rate))), rate)
    return audio if speed == mastering.speed else change_tempo(audio, speed / mastering.speed)

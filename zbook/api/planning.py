"""From a book's file to its plan, at the pace of the voice that will read it."""

import logging
import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from zbook.api import StrPath, absolute
from zbook.api.finding import default_voice, find_voice
from zbook.api.scripts import with_voice_files, write_script
from zbook.engines.options import EngineOptions, check_range
from zbook.engines.specs import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.jobs.database import connect, database_path
from zbook.jobs.paces import Paces, default_pace, pace_key
from zbook.jobs.status import earlier_chunks, job_id_for, pronunciations
from zbook.pipeline.book import Book, Chapter, Metadata, Plan
from zbook.pipeline.lexicon import Lexicon, read_lexicon
from zbook.pipeline.plan import plan_book
from zbook.pipeline.read import read_book
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

_REHEARSED_CHAPTERS = 100_000


def plan(
    book: StrPath,
    *,
    voice: StrPath | None = None,
    dialogue_voice: StrPath | None = None,
    chapters: str | None = None,
    keep: Collection[str] = (),
    language: str | None = None,
    lexicon: StrPath | None = None,
    chars_per_second: float | None = None,
    max_seconds: float = 40,
    options: EngineOptions | None = None,
    script: StrPath | None = None,
    force: bool = False,
) -> Plan:
    """What `render` would read, in which chunks, and what it would skip. Needs no model.

    With `script`, also write that text there, as Markdown to edit and render.
    """
    planner = Planner(voice, options, lexicon, chars_per_second, max_seconds, dialogue_voice)
    read = read_book(Path(book), language, keep=keep)
    located = with_voice_files(read, Path(book))
    planned = planner.plan(located, chapters, job_id_for(Path(book))).plan
    if script is not None:
        if absolute(script).parent != absolute(book).parent:
            read = located
        selected = [read.chapters[chapter.number - 1] for chapter in planned.chapters]
        write_script(replace(read, chapters=selected), absolute(script), force)
    return planned


@dataclass(frozen=True)
class PacedPlan:
    plan: Plan
    chars_per_second: float
    max_seconds: float
    pace_keys: dict[str | None, str]
    """Under which the takes of each voice teach its pace. None is the narrator."""
    engines: list[str]
    """Of the whole book's voices, since an option may be for one that these chapters lack."""
    lexicon: Lexicon | None


class Planner:
    def __init__(
        self,
        voice: StrPath | None,
        options: EngineOptions | None,
        lexicon: StrPath | None = None,
        chars_per_second: float | None = None,
        max_seconds: float = 40,
        dialogue_voice: StrPath | None = None,
    ) -> None:
        check_range("chars_per_sec", chars_per_second, 1, 100)
        check_range("max_seconds", max_seconds, 1, 600)
        self._options = options or EngineOptions()
        self._find = cache(lambda name: find_voice(name, self._options, _by_its_start))
        self._narrator = None if voice is None else self._find(str(voice))
        self._dialogue = None if dialogue_voice is None else str(dialogue_voice)
        self._lexicon = None if lexicon is None else read_lexicon(Path(lexicon))
        self._chars_per_second, self._max_seconds = chars_per_second, max_seconds

    def plan(self, book: Book, chapters: str | None = None, job_id: str = "") -> PacedPlan:
        language = book.metadata.language
        for name in {None, self._dialogue}:
            _require_language(self._voice(name, language), language)
        rate, earlier, said = self._recall(job_id, self.pace_key(language), language)
        lexicon = (self._lexicon or Lexicon()).overruled_by(said) if said else self._lexicon
        planned = plan_book(
            book,
            chars_per_second=rate,
            max_seconds=self._max_seconds,
            chapters=chapters,
            lexicon=lexicon,
            earlier=earlier,
            dialogue_voice=self._dialogue,
            longest=lambda name: _longest_chunk(self._voice(name, language), rate),
        )
        names = [None, *(chunk.voice for chapter in planned.chapters for chunk in chapter.chunks)]
        if self._dialogue and self._dialogue not in names:
            log.warning(
                "No quoted speech was found in what is read of %s, so %s is not heard.",
                book.metadata.title,
                self._dialogue,
            )
        keys = {name: self.pace_key(language, name) for name in dict.fromkeys(names)}
        return PacedPlan(planned, rate, self._max_seconds, keys, self._engines(book), lexicon)

    def rehearse(self, chapters: str | None, language: str | None) -> None:
        """Plan a blank book, to raise now what would fail for any. `language` is that of all."""
        if self._dialogue:
            self._find(self._dialogue)
        if language:
            _require_language(self._narrator or default_voice(language, self._options), language)
        about = Metadata("", None, language or "en")
        plan_book(
            Book(about, [Chapter("", [])] * (_REHEARSED_CHAPTERS if chapters else 0), []),
            chars_per_second=self._chars_per_second
            or default_pace(about.language).chars_per_second,
            max_seconds=self._max_seconds,
            chapters=chapters,
        )

    def shorten_chunks(self, seconds: float) -> None:
        self._max_seconds = min(self._max_seconds, seconds)

    def pace_key(self, language: str, name: str | None = None) -> str:
        voice = self._voice(name, language)
        return pace_key(voice, language, self._options) if voice else ""

    def _engines(self, book: Book) -> list[str]:
        scripted = (each.voice for chapter in book.chapters for each in chapter.paragraphs)
        names = dict.fromkeys([None, self._dialogue, *scripted])
        voices = (self._voice(name, book.metadata.language) for name in names)
        return list(dict.fromkeys(voice.engine for voice in voices if voice))

    def _voice(self, name: str | None, language: str) -> Voice | None:
        if name is not None:
            return self._find(name)
        # A book can be planned in a language that has no built-in voice.
        with suppress(ZbookError):
            return self._narrator or default_voice(language, self._options)
        return None

    def _recall(
        self, job_id: str, key: str, language: str
    ) -> tuple[float, frozenset[str], dict[str, str]]:
        """The pace to plan with, the chunks to keep, and the job's own pronunciations."""
        if not database_path().exists():
            rate = self._chars_per_second or default_pace(language).chars_per_second
            return rate, frozenset(), {}
        with connect() as connection:
            paces = Paces(connection)
            known = paces.known(key) or default_pace(language)
            rate = (
                self._chars_per_second or paces.of_job(job_id, language) or known.chars_per_second
            )
            earlier = earlier_chunks(connection, job_id, rate, self._max_seconds)
            return rate, earlier, pronunciations(connection, job_id)


def _by_its_start(clip: Path) -> Voice:
    """A clip stands for the voice that it would give."""
    with clip.open("rb") as file:
        return Voice("zonos2", clip.stem, file.read(1 << 20))


def _longest_chunk(voice: Voice | None, chars_per_second: float) -> float:
    if voice is None:
        return math.inf
    spec = SPECS[voice.engine]
    return min(spec.max_seconds, spec.max_chars / chars_per_second)


def _require_language(voice: Voice | None, language: str) -> None:
    if voice is None or (spec := SPECS[voice.engine]).speaks(voice, language):
        return
    fact = f"The {voice.engine} voice {voice.name} does not speak {language!r}"
    if not spec.tries_any_language:
        raise UsageError(
            f"{fact}, only {', '.join(spec.languages(voice) or ())}. "
            "Choose another voice, or pass --language if the book is in one of those."
        )
    log.warning("%s, so expect poor speech. Try it with --sample first.", fact)

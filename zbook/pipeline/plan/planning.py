"""Turns a book into the chunks that will be spoken."""

import math
import re
from collections.abc import Callable
from functools import cache, partial

from zbook.errors import UsageError
from zbook.pipeline.book import Book, Chunk, Paragraph, Plan, PlannedChapter
from zbook.pipeline.plan.chunk import Chunker
from zbook.pipeline.plan.dialogue import speech_spans
from zbook.pipeline.plan.passages import passages
from zbook.pipeline.spoken.lexicon import Lexicon
from zbook.pipeline.spoken.speller import spoken_form

_SHORTEST_LIMIT_CHARS = 10
# A correction may have lengthened a chunk, and cutting it anew would waste its take.
_EARLIER_MAY_EXCEED = 1.25
_CHAPTER_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?")


def plan_book(
    book: Book,
    *,
    chars_per_second: float,
    max_seconds: float = 40,
    chapters: str | None = None,
    lexicon: Lexicon | None = None,
    earlier: frozenset[str] = frozenset(),
    dialogue_voice: str | None = None,
    longest: Callable[[str | None], float] = lambda voice: math.inf,
) -> Plan:
    """Cut the book into chunks. `chapters` selects by number, as in "1-3,7".

    `earlier` holds the spoken text of an earlier plan's chunks, whose boundaries stay.
    `longest` gives the most seconds that a voice's engine takes at once. None is the narrator.
    """
    check_limit(chars_per_second, max_seconds)
    selected = selected_chapters(chapters, len(book.chapters))
    language = book.metadata.language
    say = partial(spoken_form, language=language, lexicon=lexicon)

    @cache
    def chunker(voice: str | None) -> Chunker:
        seconds = min(max_seconds, longest(voice))
        check_limit(chars_per_second, seconds)
        most = min(seconds * _EARLIER_MAY_EXCEED, longest(voice))
        return Chunker(language, chars_per_second, seconds, earlier, most)

    def chunks(paragraphs: list[Paragraph]) -> list[Chunk]:
        speech = speech_spans(paragraphs, language) if dialogue_voice else ([] for _ in paragraphs)
        return [
            chunk
            for passage in passages(paragraphs, say, speech, dialogue_voice)
            for chunk in chunker(passage.voice).chunks(passage)
        ]

    planned = [
        PlannedChapter(number, chapter.title, chunks(chapter.paragraphs))
        for number, chapter in enumerate(book.chapters, 1)
        if selected is None or number in selected
    ]
    return Plan(book.metadata, planned, book.skipped)


def check_limit(chars_per_second: float, max_seconds: float) -> None:
    for option, value in ("--chars-per-sec", chars_per_second), ("--max-seconds", max_seconds):
        if not 0 < value < math.inf:
            raise UsageError(f"{option} must be a number above 0, not {value:g}.")
    if chars_per_second * max_seconds < _SHORTEST_LIMIT_CHARS:
        raise UsageError(
            f"{max_seconds:g} s at {chars_per_second:g} characters per second is too short for "
            "a word. Raise --max-seconds or --chars-per-sec."
        )


def chapter_ranges(chapters: str) -> list[range]:
    """Parse a selection of chapters such as "1-3,7"."""
    ranges = []
    for part in chapters.split(","):
        match = _CHAPTER_RANGE.fullmatch(part)
        if not match:
            raise UsageError(f"--chapters takes numbers and ranges like 1-3,7, not {chapters!r}.")
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise UsageError(f"--chapters {first}-{last} runs backwards. Use {last}-{first}.")
        ranges.append(range(first, last + 1))
    return ranges


def selected_chapters(chapters: str | None, count: int) -> list[int] | None:
    """Return the chapter numbers that a selection such as "1-3,7" picks, or None for None."""
    if chapters is None:
        return None
    ranges = chapter_ranges(chapters)
    if any(each.start < 1 or each.stop > count + 1 for each in ranges):
        raise UsageError(
            f"--chapters {chapters.strip()} is outside this book's chapters, 1 to {count}. "
            "`zbook plan` lists them."
        )
    return sorted({number for each in ranges for number in each})

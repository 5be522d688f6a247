"""Finds when each written sentence is heard in its take. See docs/output.md."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import regex

from zbook.audio import Mark
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.master.stitch import ChosenTake
from zbook.pipeline.sentences import TOKEN, sentence_starts

_LETTER = regex.compile(r"[\p{L}\p{N}]")
_POSSIBLE_END = regex.compile(r"[\p{Sentence_Terminal}…\n]+")
_WORDS_AROUND = 2


class Sentence(NamedTuple):
    start: int
    end: int
    """`start` and `end` are offsets into the written text."""
    start_seconds: float
    end_seconds: float
    """Both times are in the stored take. A sentence lasts until the next one or the take's end."""


def sentence_times(chosen: ChosenTake, language: str) -> list[Sentence]:
    """Return a take's sentences and their times, in order. Together they hold all of its text."""
    from zbook.pipeline.timing.pauses import start_seconds

    text = chosen.text or chosen.spoken
    if not text.strip():
        return []
    letters = _letter_offsets(chosen.spoken)
    starts = _starts(text, chosen.spoken, letters, language)
    known = {bisect_left(letters, mark.offset): mark.seconds for mark in reversed(chosen.marks)}
    times = start_seconds(chosen, list(starts), known, len(letters))
    spans = pairwise([*starts.values(), len(text)])
    return [
        Sentence(start, start + len(text[start:end].rstrip()), *seconds)
        for (start, end), seconds in zip(spans, pairwise(times), strict=True)
    ]


def lacks_times(text: str, spoken: str, marks: Iterable[Mark], language: str) -> bool:
    """Return whether any sentence of a take, after the first, lacks a timestamp in `marks`."""
    letters = _letter_offsets(spoken)
    marked = {0, *(bisect_left(letters, mark.offset) for mark in marks)}
    return not marked.issuperset(_starts(text, spoken, letters, language))


def near_sentence_ends(words: tuple[Mark, ...], spoken: str) -> tuple[Mark, ...]:
    """Return only the word timestamps near the start, the end and each possible sentence end."""
    offsets = [word.offset for word in words]
    ends = [0, *(end.end() for end in _POSSIBLE_END.finditer(spoken)), len(spoken)]
    places = {bisect_left(offsets, end) for end in ends}
    kept = {at for place in places for at in range(place - _WORDS_AROUND, place + _WORDS_AROUND)}
    return tuple(word for at, word in enumerate(words) if at in kept)


def _letter_offsets(spoken: str) -> list[int]:
    """Return the offset of each letter. Counting only letters lets timing ignore quotes."""
    return [letter.start() for letter in _LETTER.finditer(spoken)]


def _starts(text: str, spoken: str, letters: list[int], language: str) -> dict[int, int]:
    """Map the count of spoken letters before each sentence to the sentence's offset in `text`."""
    paragraphs = (match.end() for match in regex.finditer(PARAGRAPH_BREAK + r"\s*", text))
    written = sorted({*sentence_starts(text, language), *paragraphs})
    starts = {0: len(text) - len(text.lstrip())}
    for start, offset in zip(written, _spoken_offsets(text, spoken, written), strict=True):
        place = bisect_left(letters, offset)
        if place < len(letters) and starts[0] < start < len(text):
            starts.setdefault(place, start)
    return starts


def _spoken_offsets(text: str, spoken: str, offsets: list[int]) -> list[int]:
    """Translate offsets in `text` to offsets in `spoken`, by the tokens that both share."""
    if text == spoken:
        return offsets
    from rapidfuzz.distance import Levenshtein

    written, said = list(TOKEN.finditer(text)), list(TOKEN.finditer(spoken))
    steps = Levenshtein.opcodes([token[0] for token in written], [token[0] for token in said])
    step_ends = [step.src_end for step in steps]
    written_starts = [token.start() for token in written]
    said_starts = [*(token.start() for token in said), len(spoken)]
    found = []
    for offset in offsets:
        # What follows the token before it, since the first word may have become several.
        token = bisect_left(written_starts, offset)
        step = steps[bisect_left(step_ends, token)]
        found.append(said_starts[min(step.dest_start + token - step.src_start, step.dest_end)])
    return found

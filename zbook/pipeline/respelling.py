"""Change how some words of a chunk are said, and keep how the others are.

A job stores a chunk as written and as spoken, without its lexicon. What was read differently is
found again by comparing the two.
"""

from collections.abc import Iterator
from itertools import pairwise

import regex
from anyascii import anyascii
from rapidfuzz.distance import Indel

from zbook.pipeline.alignment import TOKEN
from zbook.pipeline.book import PARAGRAPH_BREAK, Paragraph
from zbook.pipeline.lexicon import Lexicon
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.reading import Reading, SpokenText
from zbook.pipeline.spoken.speller import set_apart, spoken_form

# A heading reads these as numbers, and prose may not.
_NUMERAL = regex.compile(r"[IVXLC]+\.?", regex.IGNORECASE)


def readings_between(text: str, spoken: str) -> Iterator[Reading]:
    """Those that make `spoken` of `text`. Readings that touch come as one."""
    written, said = list(TOKEN.finditer(text)), list(TOKEN.finditer(spoken))
    blocks = Indel.editops([t[0] for t in written], [t[0] for t in said]).as_matching_blocks()
    same = [
        (written[a + n].span(), said[b + n].span()) for a, b, size in blocks for n in range(size)
    ]
    edges = [((0, 0), (0, 0)), *same, ((len(text),) * 2, (len(spoken),) * 2)]
    for ((_, start), (_, first)), ((end, _), (last, _)) in pairwise(edges):
        if text[start:end] == spoken[first:last]:
            continue
        if text[start:end][:1] == spoken[first:last][:1] == " ":
            start, first = start + 1, first + 1
        if text[start:end][-1:] == spoken[first:last][-1:] == " ":
            end, last = end - 1, last - 1
        yield Reading(start, end, spoken[first:last])


def with_readings(text: str, spoken: str, readings: list[Reading], language: str) -> str:
    """`spoken`, with these stretches of `text` read anew."""
    earlier, changes, done = list(readings_between(text, spoken)), [], 0
    for start, end, words, _ in readings:
        first, last = _spoken_span(text, earlier, start, end, language)
        first = max(first, done)
        done = max(first, last)
        changes.append(Reading(first, done, words))
    return SpokenText(spoken, set_apart(spoken, changes)).spoken


def own_readings(text: str, spoken: str, language: str) -> Lexicon:
    """The words of a chunk that are always said otherwise than the rules would say them."""
    usual = set(readings_between(text, spelled_out(text, language)))
    own = [reading for reading in readings_between(text, spoken) if reading not in usual]
    entries = {}
    for start, end, words, _ in own:
        written = text[start:end].strip()
        if written and has_words(words) and not _NUMERAL.fullmatch(written):
            places = Lexicon([(written, words)]).readings(text)
            if all(any(r.start <= at.start < r.end for r in own) for at in places):
                entries[written] = words.strip()
    return Lexicon(entries.items())


def _spoken_span(
    text: str, earlier: list[Reading], start: int, end: int, language: str
) -> tuple[int, int]:
    first, last = start, end
    for reading in earlier:
        growth = len(reading.words) - (reading.end - reading.start)
        if reading.start < start < reading.end:
            cut = _cut(text, reading, start, language)
            first += reading.start - start + len(reading.words) - len(reading.words[cut:].lstrip())
        elif reading.start < start and reading.end <= start:
            first += growth
        if reading.start < end < reading.end:
            cut = _cut(text, reading, end, language)
            last += reading.start - end + len(reading.words[:cut].rstrip())
        elif reading.start < end and reading.end <= end:
            last += growth
    return first, last


def _cut(text: str, reading: Reading, at: int, language: str) -> int:
    """Between the reading's words, where both sides sound most like the text around `at`."""
    words = reading.words
    sides = [
        spelled_out(side, language) for side in (text[reading.start : at], text[at : reading.end])
    ]

    def distance(cut: int) -> int:
        pairs = zip(sides, (words[:cut], words[cut:]), strict=True)
        return sum(Indel.distance(*(anyascii(s).lower().strip() for s in pair)) for pair in pairs)

    inner = [token.start() for token in TOKEN.finditer(words)][1:]
    return min(
        inner if inner and all(map(has_words, sides)) else [0, *inner, len(words)], key=distance
    )


def spelled_out(text: str, language: str, lexicon: Lexicon | None = None) -> str:
    """A chunk's text, read as prose."""
    paragraphs = map(Paragraph, text.split(PARAGRAPH_BREAK))
    return PARAGRAPH_BREAK.join(spoken_form(each, language, lexicon).spoken for each in paragraphs)

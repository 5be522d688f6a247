"""Finds what a book's characters say."""

from collections.abc import Iterator

import regex

from zbook.pipeline.book import Paragraph
from zbook.pipeline.plan.insertions import Span, without_insertions
from zbook.pipeline.plan.quotes import Quote, quotes
from zbook.voices.pace import primary_language

# In these languages, an opening dash marks an item of a list or the author of an epigraph.
_NO_DASH_DIALOGUE = {"en", "de", "zh", "ja", "ko", "yue"}
_OPENING_DASH = regex.compile(r"(?:[—–―]|--|-(?!\d))(?!-)")
_LONGEST_SPEECH_PARAGRAPHS = 30

_RUNS_IN = regex.compile(r"(?<=[\p{L}\p{M}\p{N}(、] ?)")
_INTRODUCED = regex.compile(
    r"(?<=[:：︰﹕][\s\p{Pd}]{0,3}|[道曰]|\b(?:said|says|cried|asked|shouted|whispered|replied),? )"
)
_PUNCTUATED = regex.compile(
    r"(?<=[\p{Term}…\p{Pd}][\s\"'’”“»«›‹」』)_*]{1,5})|(?=[,.!?]? ?[—–]|[,.!?]|と|って|$)"
)
_EXCLAIMED = regex.compile(r"(?<=[!?！？。][\s\"'’”“»«›‹」』]{1,4})")
_STARTS_SMALL = regex.compile(r"[^\p{L}\p{N}]{0,6}+\p{Ll}")
_WORD = regex.compile(r"[\p{Han}\p{Hira}\p{Kana}]{1,2}|[\p{L}\p{M}\p{N}'’]+")
_TRAILING_STOP = regex.compile(r" ?\p{Term}+")
_SENTENCE_WORDS = 6


def speech_spans(paragraphs: list[Paragraph], language: str) -> Iterator[list[Span]]:
    """Yield, for each paragraph of a chapter, the spans that the dialogue voice speaks."""
    language = primary_language(language)
    found = [_outermost(paragraph, language) for paragraph in paragraphs]
    _join_across_paragraphs(paragraphs, found, language)
    for paragraph, quoted in zip(paragraphs, found, strict=True):
        is_cast = paragraph.is_heading or paragraph.voice is not None
        yield [] if is_cast else list(_speech(paragraph.text, quoted, language))


def _speech(text: str, quoted: list[Quote], language: str) -> Iterator[Span]:
    reached = 0
    if _opens_with_dash(text, language):
        # French closes a run of dashed replies with the mark that opened the first.
        closes = quoted and quoted[0].start is None
        reached = _span(quoted[0], text)[1] if closes else len(text)
        yield from without_insertions(text, (0, reached), language, is_quoted=False)
    for quote in quoted:
        start, end = _span(quote, text)
        if start >= reached and _is_speech(quote, text):
            if trailing := _TRAILING_STOP.match(text, end):
                end = trailing.end()
            yield from without_insertions(text, (start, end), language)


def _opens_with_dash(text: str, language: str) -> bool:
    return language not in _NO_DASH_DIALOGUE and _OPENING_DASH.match(text) is not None


def _span(quote: Quote, text: str) -> Span:
    return quote.start or 0, quote.end or len(text)


def _outermost(paragraph: Paragraph, language: str) -> list[Quote]:
    """Return a paragraph's quotations that are not nested, with any that lack an opening first."""
    kept: list[Quote] = []
    reached = 0
    for quote in sorted(quotes(paragraph.text, language), key=lambda q: (q.start or 0, q.end or 0)):
        if quote.start is None:
            kept.insert(0, quote)
        elif quote.start >= reached:
            kept.append(quote)
            reached = _span(quote, paragraph.text)[1]
    return kept


def _join_across_paragraphs(
    paragraphs: list[Paragraph], found: list[list[Quote]], language: str
) -> None:
    """Update `found` for quotations that open in one paragraph and close a few paragraphs later."""
    family, opened_in = "", 0
    for index, (paragraph, quoted) in enumerate(zip(paragraphs, found, strict=True)):
        is_too_far = index - opened_in > _LONGEST_SPEECH_PARAGRAPHS
        has_dash = _opens_with_dash(paragraph.text, language)
        if is_too_far or paragraph.is_heading or has_dash:
            family = ""
        found[index] = [q for q in quoted if q.start is not None or (has_dash and q.family == "«»")]
        own = next((quote for quote in quoted if quote.family == family), None)
        if own and own.start is None:
            for inside in range(opened_in + 1, index):
                found[inside] = [Quote(None, None, family)]
            end = _span(own, paragraph.text)[1]
            found[index] = [own, *(q for q in found[index] if (q.start or 0) >= end)]
        if own or paragraph.ends_scene:
            family = ""
        last = found[index][-1] if found[index] else None
        if last and last.end is None and not (family or paragraph.is_heading):
            family, opened_in = last.family, index


def _is_speech(quote: Quote, text: str) -> bool:
    """Return whether a quote is speech, rather than a title, a term or a scare quote."""
    start, end = _span(quote, text)
    if quote.start is None or _INTRODUCED.match(text, start):
        return True
    is_punctuated = _PUNCTUATED.match(text, end) is not None
    is_long = len(_WORD.findall(text, start, end)) >= _SENTENCE_WORDS
    if not _RUNS_IN.match(text, start):
        return is_punctuated or is_long
    if _STARTS_SMALL.match(text, start):
        return False
    return _EXCLAIMED.match(text, end) is not None or (is_punctuated and is_long)

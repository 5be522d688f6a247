"""Finds the places in a paragraph that are not said as they are written, and spells them out."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from zbook.pipeline.book import PARAGRAPH_BREAK, Paragraph
from zbook.pipeline.spoken.language import load_language
from zbook.pipeline.spoken.lexicon import Lexicon
from zbook.pipeline.spoken.reading import Reading, SpokenText
from zbook.pipeline.spoken.rules import Rules

_REACH_CHARS = 1000
# Korean joins a counter to its number, and the other scripts here have no spaces.
_NEEDS_SPACE = regex.compile(
    r"[[\p{L}\p{M}\p{N}]--[\p{Hang}\p{Han}\p{Hira}\p{Kana}\p{Thai}]]", regex.V1
)


def spoken_form(paragraph: Paragraph, language: str, lexicon: Lexicon | None = None) -> SpokenText:
    text = paragraph.text
    own = list(lexicon.readings(text, any_case=paragraph.is_heading)) if lexicon else []
    speller = _speller(language, paragraph.is_heading)
    readings = sorted([*own, *speller.readings(text, own)]) if speller else own
    is_spaced = speller is None or speller.is_spaced
    return SpokenText(text, _spaced(text, readings) if is_spaced else readings)


def spelled_out(
    text: str, language: str, lexicon: Lexicon | None = None, is_heading: bool = False
) -> str:
    """Return `text` as spoken, with numbers, abbreviations and lexicon entries spelled out."""
    paragraphs = (Paragraph(each, is_heading) for each in text.split(PARAGRAPH_BREAK))
    return PARAGRAPH_BREAK.join(spoken_form(each, language, lexicon).spoken for each in paragraphs)


class _Speller:
    """Spells out numbers and abbreviations, trying rules only where a quick scan finds one."""

    def __init__(self, rules: Rules, in_heading: bool) -> None:
        self.is_spaced = bool(rules.language.space)
        self._in_heading = in_heading
        candidates = (
            r"(?<number>[\d¼-¾⅐-⅞#<>]|@currency@|[-–−.](?=@currency@?\d))"
            r"|(?<![\p{Latin}\p{Cyrillic}\p{M}\d]|\p{L}['’.])"
            r"(?:(?<numeral>[IVXLC]{1,9}+(?:@numeral_suffix@)?\b)"
            rf"|(?<abbreviation>(?:{rules.abbreviation_starts()})(?!(?<=\p{{L}})\p{{L}})))"
        )
        self._candidates = _pattern(rules.expand(candidates), in_heading)
        kinds = {
            "number": rules.for_numbers(),
            "numeral": rules.for_numerals(in_heading),
            "abbreviation": rules.for_abbreviations(in_heading),
        }
        self._rules = {kind: [(rules.expand(r.pattern), r) for r in kinds[kind]] for kind in kinds}

    def readings(self, text: str, taken: list[Reading]) -> Iterator[Reading]:
        """Yield the words for each number or abbreviation outside the sorted spans in `taken`."""
        if self._in_heading:
            # The rules never see a heading's own case, so it cannot change the words.
            text = "".join(c.upper() if c.upper().lower() == c else c for c in text)
        at = 0
        for limit, resume, _, _ in [*taken, Reading(len(text), len(text), "")]:
            while found := self._candidates.search(text, at, limit):
                reading = self._read(text, found.start(), limit, str(found.lastgroup))
                if reading:
                    yield reading
                at = reading.end if reading else found.end()
            at = resume

    def _read(self, text: str, at: int, limit: int, kind: str) -> Reading | None:
        for pattern, rule in self._rules[kind]:
            match = _match_nearby(_pattern(pattern, self._in_heading), text, at)
            if match and match.end() <= limit and (words := rule.say(match)):
                if kind == "numeral" and text[at - 1 : at] == " ":
                    # Taking in the space keeps a numeral with its name.
                    return Reading(at - 1, match.end(), f" {words}", rule.binds)
                return Reading(at, match.end(), words, rule.binds)
        return None


def _match_nearby(pattern: regex.Pattern[str], text: str, at: int) -> regex.Match[str] | None:
    """Match `pattern` at `at`, in a short window first, as `regex` would scan all of `text`."""
    match = pattern.match(text, at, at + _REACH_CHARS)
    may_go_on = match and match.end() > at + _REACH_CHARS // 2
    return pattern.match(text, at) if may_go_on else match


@lru_cache(maxsize=2048)
def _pattern(source: str, any_case: bool) -> regex.Pattern[str]:
    """Compile a pattern on first use, as most books need few of the rules."""
    return regex.compile(source, regex.IGNORECASE if any_case else 0)


@lru_cache(maxsize=16)
def _speller(language: str, in_heading: bool) -> _Speller | None:
    try:
        rules = Rules(load_language(language))
    except ValueError:
        return None
    return _Speller(rules, in_heading)


def _spaced(text: str, readings: list[Reading]) -> Iterator[Reading]:
    """Pad spelled-out words with spaces where they would touch a neighbour, as in "B12"."""
    cursor, before = 0, ""
    for reading, following in zip(readings, [*readings[1:], None], strict=False):
        start, end, words, binds = reading
        if start < cursor:
            # A title has already taken the space before this numeral.
            start, words = cursor, words.lstrip()
        if start > cursor:
            before = text[start - 1]
        if _NEEDS_SPACE.match(before) and _NEEDS_SPACE.match(words):
            words = f" {words}"
        is_next = following is not None and following.start == end
        if not is_next and _NEEDS_SPACE.match(text, end) and _NEEDS_SPACE.match(words[-1:]):
            words = f"{words} "
        yield Reading(start, end, words, binds)
        cursor, before = end, words[-1:]

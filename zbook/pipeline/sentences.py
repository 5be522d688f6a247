"""Finds the words and the starts of sentences in a text, and evaluates Roman numerals."""

import warnings
from functools import cache
from typing import Any

import regex

from zbook.voices.pace import primary_language

# pysbd takes quadratic time on a long line, so it gets windows with some context on each side.
_WINDOW = 1000
_CONTEXT = 60

_STOP = regex.compile(
    r"""(?P<stop>[\p{Sentence_Terminal}…])
        (?:["'’”“»«_*\p{Pe}\p{Pf}]*+(?:\s[»›](?=\s))?\s++ | (?<=[。！？｡])[\p{Pe}\p{Pf}]*+)
        (?=(?P<opening>[^\p{L}\p{N}\p{Sentence_Terminal}…]{0,8}+)[\p{L}\p{N}](?<!\p{Ll}))""",
    regex.VERBOSE,
)
_TITLE = regex.compile(
    r"""(?<=(?<![\p{L}\p{M}\p{N}'’])
        (?:(?i:mr|mrs|dr|prof|messrs|mme|mlle|sra|srta|dra|capt|sgt|lt)|Ms|Sr|Hr|Rev|(?!I)\p{Lu})
        \.\s*)""",
    regex.VERBOSE,
)
# Masking removes what makes pysbd hang or lose text: brackets, odd spaces and the symbols and
# letters that it uses as placeholders. Without quotation marks, it also splits long speeches.
_NOT_PLAIN = regex.compile(r"[^\p{L}\p{M}\p{N}.,!?:\-]")
_PLACEHOLDER_LETTER = regex.compile(r"[ƪȸȹ\p{Canadian_Aboriginal}]")
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_UNSPACED = r"\p{Han}\p{Hira}\p{Kana}\p{Thai}"
TOKEN = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|\n+|\S", regex.V1)


def has_words(text: str, start: int = 0, end: int | None = None) -> bool:
    return _LETTER_OR_DIGIT.search(text, start, end) is not None


def roman_value(numeral: str) -> int:
    values = [_ROMAN.get(letter, 1) for letter in numeral.upper()]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def follows_title(text: str, offset: int) -> bool:
    """Return whether `offset` is between a title or an initial, such as "Mr.", and the name."""
    return _TITLE.match(text, offset) is not None


def sentence_starts(text: str, language: str) -> list[int]:
    """Return the offset of each sentence. An opening quotation mark belongs to its sentence."""
    starts = [0] if text else []
    first_word = _LETTER_OR_DIGIT.search(text)
    found: dict[int, set[int]] = {}
    for stop in _STOP.finditer(text, first_word.end() if first_word else len(text)):
        # Only a full stop can also mark an abbreviation, an ordinal or an item in a list.
        if stop["stop"] == ".":
            if follows_title(text, stop.end()):
                continue
            letter = stop.end("opening")
            window = letter // _WINDOW
            if window not in found:
                found[window] = _first_letters(text, window, language)
            if letter not in found[window]:
                continue
        starts.append(stop.end())
    return starts


def _first_letters(text: str, window: int, language: str) -> set[int]:
    """Return the offset of the first letter or digit of each sentence that pysbd finds."""
    begin = max(0, window * _WINDOW - _CONTEXT)
    masked = _NOT_PLAIN.sub(" ", text[begin : (window + 1) * _WINDOW + _CONTEXT])
    masked = _PLACEHOLDER_LETTER.sub("X", masked)
    offsets, cursor = set(), 0
    for sentence in _segmenter(primary_language(language)).processor(masked).process():
        at = masked.find(sentence, cursor)
        if at >= 0 and (letter := _LETTER_OR_DIGIT.search(sentence)):
            offsets.add(begin + at + letter.start())
            cursor = at + len(sentence)
    return offsets


@cache
def _segmenter(language: str) -> Any:
    with warnings.catch_warnings():
        # Its source has invalid escape sequences, which Python reports on first import.
        warnings.simplefilter("ignore")
        from pysbd import Segmenter
        from pysbd.languages import LANGUAGE_CODES

    return Segmenter(language if language in LANGUAGE_CODES else "en")

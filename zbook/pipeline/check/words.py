"""Reduces text to its sounds, so that two spellings of the same speech compare equal."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import regex
from anyascii import anyascii

from zbook.pipeline.book import Paragraph
from zbook.pipeline.spoken.speller import spoken_form

# Korean has spaces, but writers and Whisper disagree on where they go.
_BY_CHARACTER = r"\p{Han}\p{Hira}\p{Kana}\p{Hang}\p{Thai}"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_BY_CHARACTER}]]"
_WORD = regex.compile(
    rf"[[{_BY_CHARACTER}]&&\p{{L}}]\p{{M}}*|{_LETTER}+(?:['’\u00ad]{_LETTER}+)*", regex.V1
)
_SILENT = regex.compile(r"[^a-z0-9]")


class Word(NamedTuple):
    """Holds a word, or one character of a script without spaces."""

    sound: str
    """The word in plain Latin letters. Chinese becomes pinyin, so its two scripts compare equal."""
    offset: int
    is_number: bool = False
    """Whether it is written in digits, which do not tell how it was said."""
    seconds: float = 0


class Heard(NamedTuple):
    text: str
    """The word with its punctuation, and the space before it."""
    seconds: float


def words_of(text: str, language: str) -> list[Word]:
    """Return the words as they would be spoken, each with its offset in `text`."""
    said = spoken_form(Paragraph(text), language)
    words = []
    for match in _WORD.finditer(said.spoken):
        letters = anyascii(unicodedata.normalize("NFKC", match[0]))
        if sound := _SILENT.sub("", letters.lower()):
            offset = said.written_offset(match.start())
            words.append(Word(sound, offset, any(map(str.isdigit, text[offset : offset + 2]))))
    return words


def timed_words(heard: Sequence[Heard], language: str) -> list[Word]:
    ends = list(accumulate(len(word.text) for word in heard))
    return [
        word._replace(seconds=heard[bisect_right(ends, word.offset)].seconds)
        for word in words_of("".join(word.text for word in heard), language)
    ]

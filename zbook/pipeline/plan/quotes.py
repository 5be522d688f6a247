"""Pairs the quotation marks of one paragraph.

Books mix conventions, so a mark's place among its neighbours says whether it opens or closes.
The language decides only where that place is ambiguous, as it is in scripts without spaces.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import regex

_SINGLE = "'‘’‚"
_FAMILIES = {
    mark: family
    for family in ('"“”„‟＂', _SINGLE, "«»", "‹›", "「」｢｣", "『』", "〝〞〟")
    for mark in family
}
_MARK = regex.compile(rf"(?!(?<=[\p{{L}}\p{{M}}\d])['‘’]\p{{L}})(?:''|[{''.join(_FAMILIES)}])")
_ALWAYS_OPEN, _ALWAYS_CLOSE = "„‟‚「｢『〝", "」｣』〞〟"
_UNSPACED = {"zh", "ja", "yue"}
_CLOSE_WITH_LEFT_MARKS = {"de", "cs", "sk", "sl", "da", "hr", "bg", "is", "lt", "et"}
_OPEN_WITH_RIGHT_MARKS = {"sv", "fi"}

_FREE_BEFORE = regex.compile(r"(?<=(?:^|[\s\p{Pd}\p{Ps}:])[\"'‘“«_*]{0,2})")
_WORD_AFTER = regex.compile(r"[\"'‘’“„«_*¿¡(\[.…\p{Pd}\p{Sc}]{0,5}+[\p{L}\p{N}]")
_ENDS_WORD = regex.compile(r"(?<=[\p{L}\p{M}\p{N}])")
_ELISION = regex.compile(
    r"(?i:t(?:is|was|were|will|would|ain)|em|n)\b|\d0s\b|(?<![,:;.!?—] ?.|^.)[\p{Ll}\d]"
)


class Quote(NamedTuple):
    start: int | None
    """None if the paragraph closes the quote but does not open it."""
    end: int | None
    """None if the paragraph leaves the quote open."""
    family: str
    """The marks that can pair with each other."""


class _QuotationMark(NamedTuple):
    start: int
    end: int
    opens: bool | None
    is_doubtful: bool
    """Whether it may be an apostrophe or an inch mark."""


def quotes(text: str, language: str) -> list[Quote]:
    """Return a paragraph's quotes. Those with different kinds of mark may be nested."""
    marks = defaultdict(list)
    for found in _MARK.finditer(text):
        family = _FAMILIES.get(found[0], found[0])
        marks[family].append(_mark(text, found.start(), found.end(), language))
    return [quote for family in marks for quote in _paired(text, marks[family], family)]


def _mark(text: str, start: int, end: int, language: str) -> _QuotationMark:
    mark, opens = text[start:end], _opens(text, start, end, language)
    if mark not in _SINGLE:
        is_doubtful = mark in ('"', "”", "''") and not opens and text[start - 1 : start].isdigit()
    elif not opens:
        is_doubtful = _ENDS_WORD.match(text, start) is not None
    elif mark == "’" and language not in _OPEN_WITH_RIGHT_MARKS:
        opens, is_doubtful = False, True
    else:
        is_doubtful = _ELISION.match(text, end) is not None
    return _QuotationMark(start, end, opens, is_doubtful)


def _opens(text: str, start: int, end: int, language: str) -> bool | None:
    mark = text[start]
    if mark in _ALWAYS_OPEN or mark in _ALWAYS_CLOSE:
        return mark in _ALWAYS_OPEN
    if start == 0 or end == len(text):
        return start == 0
    if language not in _UNSPACED:
        before_word = _WORD_AFTER.match(text, end)
        if before_word and _FREE_BEFORE.match(text, start):
            return True
        if not text[start - 1].isspace() and not text[end].isalnum() and mark not in "«‹":
            return False
    if mark in "\"'＂" or language in _OPEN_WITH_RIGHT_MARKS:
        return None
    hugs_left = not text[start - 1].isspace() and not text[end].isalnum()
    return mark in "“‘«‹" and not (hugs_left and language in _CLOSE_WITH_LEFT_MARKS)


def _paired(text: str, marks: list[_QuotationMark], family: str) -> Iterator[Quote]:
    opener: _QuotationMark | None = None
    fallback: _QuotationMark | None = None  # Where the quote ends if no better mark follows.
    depth = 0
    for mark in marks:
        if opener is None:
            if mark.opens or (mark.opens is None and not mark.is_doubtful):
                opener, fallback, depth = mark, None, 1
            elif mark is marks[0] and not mark.is_doubtful:
                yield Quote(None, mark.end, family)
        elif mark.opens:
            if mark.is_doubtful and not opener.is_doubtful:
                continue
            if fallback and fallback.is_doubtful:
                yield Quote(opener.start, fallback.end, family)
                opener, fallback, depth = mark, None, 1
            elif opener.is_doubtful:
                opener = mark
            elif family != _SINGLE:
                depth += 1
        elif mark.is_doubtful:
            if fallback is None and not _is_apostrophe(text, mark, opener):
                fallback = mark
        else:
            depth, fallback = depth - 1, mark
            if depth == 0:
                yield Quote(opener.start, mark.end, family)
                opener = None
    if opener and (fallback or not opener.is_doubtful):
        yield Quote(opener.start, fallback.end if fallback else None, family)


def _is_apostrophe(text: str, mark: _QuotationMark, opener: _QuotationMark) -> bool:
    """Return whether a mark is an apostrophe: in ’em, or in goin’ if speech opens the paragraph."""
    if text[mark.start - 1].isspace():
        return True
    ends_like_one = text.endswith(("s", "in", " o", " an"), 0, mark.start)
    return opener.start == 0 and ends_like_one and text.startswith(" ", mark.end)

"""Marks the lines of a plain text that only a printed book needs: page numbers and contents."""

from collections.abc import Hashable
from itertools import accumulate, pairwise
from statistics import median

import regex

from zbook.pipeline.read.blocks import CONTENTS, PAGE_NUMBERS
from zbook.pipeline.read.plain.headings import (
    ends_sentence,
    is_heading,
    is_title,
    parse_heading,
    runs,
)
from zbook.pipeline.read.plain.lines import Line
from zbook.pipeline.read.vocabulary import fold, words
from zbook.pipeline.sentences import has_words

_PAGE = regex.compile(
    r"(?:[-–—\[] ?)?(?:(?<word>[\p{L}\p{M}]{1,10})\.? )?(?<number>\d{1,4})"
    r"(?: of \d{1,4})?(?: ?[-–—\]])?"
)
_LEADER = regex.compile(r"(?r)(?:[.·…_] ?){3,}+ ?(?:\d{1,4}|[ivxl]{1,6})$")
_LAST_NUMBER = regex.compile(r" \d{1,4}$")
_LONGEST_PAGE = 5000
_LONGEST_ENTRY = 200
_SHORTEST_WRAPPED_ENTRY = 20
_MOST_UNMATCHED_LINES = 4


def mark_page_numbers(lines: list[Line]) -> None:
    filled = [at for at, line in enumerate(lines) if line.text]
    pages: set[int] = set()
    numbers: dict[int, int] = {}
    cuts_sentence: set[int] = set()
    around = [-1, *filled, len(lines)]
    neighbours: dict[int, tuple[int, int]] = {}
    for before, at, after in zip(around, filled, around[2:], strict=False):
        match = _PAGE.fullmatch(lines[at].text)
        if not match or (match["word"] and fold(match["word"]) not in words("page")):
            continue
        neighbours[at] = before, after
        is_apart = before < at - 1 and after > at + 1
        if before >= 0 and after < len(lines) and _runs_on(lines[before].text, lines[after].text):
            cuts_sentence.add(at)
        if match["word"] or (is_apart and at in cuts_sentence):
            pages.add(at)
        if not match["word"]:
            numbers[at] = int(match["number"])
    offsets = list(accumulate(len(line.text) for line in lines))
    for run in runs(numbers.items()):
        # A column of figures counts upwards too, but has no text between its lines.
        gaps = [offsets[b - 1] - offsets[a] for a, b in pairwise(run)]
        if not gaps or not 20 < median(gaps) < _LONGEST_PAGE:
            continue
        breaks = sum(
            at in cuts_sentence or any(line.starts_page for line in lines[at : at + 4])
            for at in run
        )
        if breaks >= max(len(run) / 4, 1 if pages.intersection(run) else 2):
            pages.update(run)
    for at in pages:
        before, after = neighbours[at]
        # The blank lines round a number in mid-sentence end no paragraph.
        for line in lines[before + 1 : after] if at in cuts_sentence else [lines[at]]:
            line.skip = PAGE_NUMBERS


def _runs_on(before: str, after: str) -> bool:
    if ends_sentence(before) or not has_words(before) or is_heading(before) or is_heading(after):
        return False
    return after[0].islower() or before[-1] in ",-，" or (before[-1].islower() and len(before) > 50)


def mark_contents(lines: list[Line]) -> None:
    """Find the tables of contents in a plain text, and mark their lines as skipped."""
    filled = [at for at, line in enumerate(lines) if line.text and not line.skip]
    texts = [lines[at].text for at in filled]
    titled = [n for n, text in enumerate(texts) if len(text) < 40 and _names_contents(text)]
    first = next((n for n, text in enumerate(texts) if _is_numbered(text)), len(texts))
    untitled = any(map(_is_numbered, texts[first + 1 : first + 4]))
    if not titled and not untitled:
        return
    listing = _Listing(texts, [b == a + 1 for a, b in pairwise([-2, *filled])])
    end = 0
    for start in sorted({*titled, first} - {len(texts)}):
        if start >= end:
            end = listing.end(start)
            for at in filled[start:end]:
                lines[at].skip = CONTENTS


def entry_title(text: str) -> str:
    """Return a table-of-contents line in lower case, without accents, dots or its page number."""
    return fold(_LAST_NUMBER.sub("", _LEADER.sub("", text)))


def _names_contents(text: str) -> bool:
    folded = fold(text)
    return folded in words("contents") or folded.replace(" ", "") in words("contents")


def _is_numbered(text: str) -> bool:
    heading = parse_heading(text)
    return heading is not None and (not heading.doubtful or bool(_LEADER.search(text)))


class _Listing:
    def __init__(self, texts: list[str], is_joined: list[bool]) -> None:
        self._texts = texts
        self._is_joined = is_joined
        self._last_seen = {key: n for n in range(len(texts)) for key in self._keys(n, True)}

    def _keys(self, n: int, bare_numbers: bool) -> set[Hashable]:
        """Return line `n`'s title and chapter number, to match a contents entry to a heading."""
        text = self._texts[n]
        if len(text) > _LONGEST_ENTRY:
            return set()
        heading = parse_heading(_LEADER.sub("", text).strip())
        if heading is None:
            return {*filter(None, [entry_title(text)])}
        keys: set[Hashable] = {*filter(None, [entry_title(heading.title)])}
        if not heading.is_bare or (
            bare_numbers and (not heading.doubtful or heading.title.istitle())
        ):
            keys.add((heading.word if heading.form == "part" else "", heading.number))
        return keys

    def end(self, start: int) -> int:
        """Return the index after a table of contents at line `start`, or `start` if it is none."""
        has_title = _names_contents(self._texts[start])
        opening: set[Hashable] = set()
        entries: list[int] = []
        for n in range(start + has_title, len(self._texts)):
            text, keys = self._texts[n], self._keys(n, has_title)
            if keys & opening or _names_contents(text):
                break
            is_listed = (
                _is_numbered(text) or not ends_sentence(text) or (has_title and is_title(text))
            )
            if (is_listed and any(self._last_seen[key] > n for key in keys)) or (
                len(text) <= _LONGEST_ENTRY and _LEADER.search(text)
            ):
                opening = opening or keys
                entries.append(n)
            elif (
                n - (entries[-1] if entries else start) > _MOST_UNMATCHED_LINES
                or len(text) > _LONGEST_ENTRY / 2
                or (ends_sentence(text) and not (has_title and self._may_be_entry(n)))
            ):
                break
        if has_title:
            return self._after_entry(entries[-1]) if entries else start
        parsed = filter(None, (parse_heading(self._texts[n]) for n in entries))
        chapters = {heading.number for heading in parsed if heading.form != "part"}
        if len(chapters) < 2:
            return start
        # A list that merely comes twice has no text between its later entries either.
        later = [self._last_seen[key] for n in entries for key in self._keys(n, False)]
        is_repeat = max(later) > entries[-1] and max(later) - min(later) < len(entries)
        return start if is_repeat else self._after_entry(entries[-1])

    def _may_be_entry(self, n: int) -> bool:
        return self._is_joined[n] or self._texts[n].isupper()

    def _after_entry(self, last: int) -> int:
        """Return the index after a table of contents, with any lines trailing its `last` entry."""
        for n in range(last + 1, min(last + _MOST_UNMATCHED_LINES, len(self._texts))):
            if not self._is_joined[n]:
                return n
            wraps = len(self._texts[n - 1]) > _SHORTEST_WRAPPED_ENTRY
            if _is_numbered(self._texts[n]) or (ends_sentence(self._texts[n]) and not wraps):
                break
        return last + 1

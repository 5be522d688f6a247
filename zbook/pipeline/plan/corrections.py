"""Applies a user's corrections to a book's text, each at its own place.

The text comes in pieces, which are paragraphs before planning and chunks after it. Offsets leave
white space out, so they are the same for both.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import attrgetter

import regex
from rapidfuzz.distance import Indel, Postfix, Prefix

from zbook.pipeline.book import PARAGRAPH_BREAK, Book, Correction, Paragraph
from zbook.pipeline.sentences import TOKEN, has_words

_CONTEXT_CHARS, _LEAST_CONTEXT_CHARS = 120, 10
# Changes that lie closer together are one correction, which fits or fails as a whole.
_TOKENS_BETWEEN = 4
_TOKEN_AND_SPACE = regex.compile(rf"(?:{TOKEN.pattern})\s*", regex.V1)


@dataclass(frozen=True)
class Change:
    start: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.start + len(_squeezed(self.old))


class BookText:
    def __init__(self, pieces: Iterable[str]) -> None:
        self.pieces = list(pieces)
        squeezed = [_squeezed(piece) for piece in self.pieces]
        self.letters, self.starts = "".join(squeezed), [0, *accumulate(map(len, squeezed))]

    def index_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def changed(self, changes: Iterable[Change]) -> list[str]:
        """Return the paragraphs or chunks with `changes` made. One may span several."""
        pieces = list(self.pieces)
        for change in sorted(changes, key=lambda each: -each.start):
            first, last = self.index_at(change.start), self.index_at(change.end - 1)
            head = pieces[first][: _offsets(pieces[first])[change.start - self.starts[first]]]
            tail = pieces[last][_offsets(pieces[last])[change.end - 1 - self.starts[last]] + 1 :]
            pieces[first : last + 1] = [""] * (last - first) + [tail]
            pieces[first] = head + change.new + pieces[first]
        return pieces

    def anchored(self, correction: Correction, start: int) -> Correction:
        """Return `correction` placed at `start`, with the nearby text needed to find it again."""
        end = start + len(_squeezed(correction.written))
        before, after = self._around(start, end)
        own = replace(correction, start=start, before=before, after=after)
        sides = self._matches(own, own.written)
        twins = [at for at, match in sides.items() if match == sides[start]]
        rivals = [match for at, match in sides.items() if at != start]
        return replace(
            own,
            places=len(sides),
            place=[*sides].index(start),
            rival=max(map(sum, rivals), default=-1),
            rival_sides=[max(side) for side in zip(*rivals, strict=True)],
            twin=twins.index(start),
        )

    def located(self, correction: Correction) -> Correction | None:
        """Find where `correction` applies in this text, and return it moved there, or else None.

        If the text has the corrected words already, the correction's `start` is None.
        """
        before, after = correction.before, correction.after
        full, words = len(before + after), _squeezed(correction.written)
        is_distinct = correction.rival < full
        if is_distinct and full and (at := self.letters.find(before + words + after)) >= 0:
            own = replace(correction, start=(start := at + len(before)))
            counts = self.letters.count(words, 0, start), self.letters.count(words)
            return own if counts == (own.place, own.places) else self.anchored(own, start)
        sides = self._matches(correction, correction.written)
        best = max(map(sum, sides.values()), default=-1)
        # Other places with these words must never inherit it, so it has to match better than they.
        least = min(full, max(correction.rival + 1, _LEAST_CONTEXT_CHARS))
        made = max(map(sum, self._matches(correction, correction.replacement).values()), default=-1)
        if made > best and made >= least:
            return replace(correction, start=None)
        # Inserted text gives each side of the context to another place. The nearest words decide.
        ranks = {at: (min(match), sum(match)) for at, match in sides.items() if sum(match) >= least}
        top = max(ranks.values(), default=None)
        twins = [at for at, rank in ranks.items() if rank == top]
        if not is_distinct or len(twins) != 1:
            found = _by_order(correction, sides) or (not is_distinct and twins[correction.twin :])
            found = found or self._still_last(correction, sides)
            return self.anchored(correction, found[0]) if found else None
        # If its place was deleted, the twin beside it has gained one side of the context.
        pairs = zip(sides[twins[0]], correction.rival_sides, (before, after), strict=False)
        has_both = all(match > rival or match == len(side) for match, rival, side in pairs)
        is_safe = has_both or len(sides) >= correction.places
        return self.anchored(correction, twins[0]) if is_safe else None

    def _still_last(self, correction: Correction, places: Collection[int]) -> list[int]:
        """Return the last place, if the correction was at the book's end and that is unchanged."""
        ending = _squeezed(correction.written) + correction.after
        was_last = correction.is_used and len(correction.after) < _CONTEXT_CHARS
        is_intact = len(places) > correction.places and self.letters.endswith(ending)
        return [len(self.letters) - len(ending)] if was_last and is_intact else []

    def _around(self, start: int, end: int) -> tuple[str, str]:
        before = self.letters[max(0, start - _CONTEXT_CHARS) : start]
        return before, self.letters[end : end + _CONTEXT_CHARS]

    def _matches(self, correction: Correction, words: str) -> dict[int, tuple[int, int]]:
        """Map each offset of `words` to how much of a correction's context fits each side."""
        matches = {}
        for found in regex.finditer(regex.escape(_squeezed(words)), self.letters, overlapped=True):
            before, after = self._around(*found.span())
            matches[found.start()] = (
                Postfix.similarity(before, correction.before),
                Prefix.similarity(after, correction.after),
            )
        return matches


def correct_book(
    book: Book, corrections: list[Correction]
) -> tuple[Book, list[Correction], list[Correction]]:
    """Apply corrections. Return the new book, the updated corrections, and any that do not fit."""
    if not (own := [each for each in corrections if each.kind == "text"]):
        return book, corrections, []
    text = BookText(each.text for chapter in book.chapters for each in chapter.paragraphs)
    placed, changes, lost = {}, list[Change](), []
    for correction in reversed(own):
        found = text.located(correction)
        if found and found.start is not None:
            change = Change(found.start, found.written, found.replacement)
            if any(change.start < other.end and other.start < change.end for other in changes):
                found = None
            else:
                changes.append(change)
        if found is None and correction.is_used:
            lost.append(correction)
        placed[correction.number] = found or replace(correction, start=None)
    texts = iter(text.changed(changes))
    chapters = [replace(c, paragraphs=[*_with_texts(c.paragraphs, texts)]) for c in book.chapters]
    corrections = [placed.get(each.number, each) for each in corrections]
    return replace(book, chapters=chapters), corrections, lost


def undoing(corrections: Iterable[Correction]) -> dict[int, Change]:
    """Map the number of each applied text correction to the edit that would undo it."""
    changes, growth = {}, 0
    used = {c.start: c for c in corrections if c.kind == "text" and c.start is not None}
    for start, each in sorted(used.items()):
        changes[each.number] = Change(start + growth, each.replacement, each.written)
        growth += len(_squeezed(each.replacement)) - len(_squeezed(each.written))
    return changes


def with_piece(
    pieces: list[str], corrections: list[Correction], index: int, new: str
) -> list[Correction]:
    """Return `corrections` revised so that the corrected chunk `pieces[index]` reads as `new`."""
    text, undo = BookText(pieces), undoing(corrections)
    spans = {n: (text.index_at(c.start), text.index_at(c.end - 1)) for n, c in undo.items()}
    first = last = index
    while any(a < first <= b for a, b in spans.values()):
        first -= 1
    while any(a <= last < b for a, b in spans.values()):
        last += 1
    inside = {number for number, (start, _) in spans.items() if first <= start <= last}
    wanted = [*pieces[first:index], new, *pieces[index + 1 : last + 1]]
    found = corrections_for(BookText(text.changed(undo.values())), first, wanted)
    return numbered(corrections, found, inside)


def corrections_for(text: BookText, first: int, wanted: list[str]) -> Iterator[Correction]:
    """Yield the smallest corrections that turn `text.pieces[first:]` into the texts in `wanted`."""
    old, new = (
        _TOKEN_AND_SPACE.findall("".join(each).strip())
        for each in (text.pieces[first : first + len(wanted)], wanted)
    )
    spans: list[list[int]] = []
    for step in Indel.opcodes(old, new):
        if step.tag != "equal":
            if not spans or step.src_start - spans[-1][1] >= _TOKENS_BETWEEN:
                spans.append([step.src_start, 0, step.dest_start, 0])
            spans[-1][1::2] = step.src_end, step.dest_end
    for a, b, c, d in spans:
        # A correction begins and ends in a word or mark on both sides, so it can be found again.
        if a == b or c == d or _trailing_space(old[b - 1]) != _trailing_space(new[d - 1]):
            if b < len(old):
                b, d = b + 1, d + 1
            else:
                a, c = max(a - 1, 0), max(c - 1, 0)
        written, replacement = "".join(old[a:b]).rstrip(), "".join(new[c:d]).rstrip()
        start = text.starts[first] + len(_squeezed("".join(old[:a])))
        yield text.anchored(Correction("text", written, replacement), start)


def numbered(
    corrections: list[Correction], new: Iterable[Correction], replaced: set[int]
) -> list[Correction]:
    """Return `corrections` without the numbers in `replaced`, plus `new` ones, given numbers."""
    # A correction that is replaced by an identical one keeps its number.
    identity = attrgetter("start", "written", "replacement")
    known = {identity(each): each.number for each in corrections if each.number in replaced}
    last = max((each.number for each in corrections), default=0)
    kept = [each for each in corrections if each.number not in replaced]
    for each in new:
        kept.append(replace(each, number=known.get(identity(each)) or (last := last + 1)))
    return sorted(kept, key=lambda each: each.number)


def _by_order(correction: Correction, sides: dict[int, tuple[int, int]]) -> list[int]:
    """Return the offset of the nth match, for a correction made at the nth, if its context fits.

    One side of the context is enough, as an edit close by may have spoilt the other.
    """
    if not correction.is_used or len(sides) != correction.places:
        return []
    at, match = [*sides.items()][correction.place]
    pairs = zip(match, (correction.before, correction.after), strict=True)
    return [at] if any(length == len(side) > 0 for length, side in pairs) else []


def _with_texts(paragraphs: list[Paragraph], texts: Iterator[str]) -> Iterator[Paragraph]:
    """Yield each paragraph with its text replaced from `texts`, split or dropped as needed."""
    for old, text in zip(paragraphs, texts, strict=False):
        if text == old.text:
            yield old
        elif parts := [part.strip() for part in text.split(PARAGRAPH_BREAK) if has_words(part)]:
            yield from (replace(old, text=p, ends_scene=False, pause_ms=None) for p in parts[:-1])
            yield replace(old, text=parts[-1])


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _trailing_space(token: str) -> str:
    return token[len(token.rstrip()) :]


def _offsets(text: str) -> list[int]:
    return [at for at, char in enumerate(text) if not char.isspace()]

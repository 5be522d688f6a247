"""Make a user's corrections again in a plan that cuts or says the same words otherwise."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from zbook.pipeline.book import Break, Chunk, PlannedChapter
from zbook.pipeline.respelling import readings_between
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.reading import SpokenText

# Fewer characters than these may well be another passage.
_TELLING_IN_CHAPTER, _TELLING_IN_BOOK = 10, 30


class _Line:
    """A chunk as it is to be stored, and its text with every correction so far."""

    def __init__(self, chapter: int, chunk: Chunk) -> None:
        self.chapter, self.chunk = chapter, chunk
        self.read_as(chunk.text)

    def read_as(self, text: str) -> None:
        self.text, self.squeezed = text, _squeezed(text)


_Run = list[tuple[_Line, int, int]]
"""Chunks in a row, each with a span of its squeezed text."""


class CorrectedPlan:
    """`note` and `correct` give the chapter that has the words, if any does."""

    def __init__(self, chapters: list[PlannedChapter], rewrite: Callable[[Chunk, str], Chunk]):
        self._chapters, self._rewrite = chapters, rewrite
        self._lines = [_Line(each.number, chunk) for each in chapters for chunk in each.chunks]
        self._by_spoken = defaultdict(list)
        for line in self._lines:
            self._by_spoken[line.chunk.spoken].append(line)

    def note(self, planned: str, text: str, chapter: int) -> int | None:
        """A correction of chunks that the plan still has, and which are stored as planned."""
        lines = self._saying(planned)
        for line in lines:
            line.read_as(text)
        return min((line.chapter for line in lines), key=lambda n: abs(n - chapter), default=None)

    def correct(self, written: str, text: str, chapter: int, *, or_elsewhere: bool) -> int | None:
        """Put `text` in the place of `written`. Chunks that it leaves unchanged stay as planned."""
        wanted = _squeezed(written)
        own = [line for line in self._lines if line.chapter == chapter]
        places = [(own, _TELLING_IN_CHAPTER)]
        if or_elsewhere:
            places.append((self._lines, _TELLING_IN_BOOK))
        for lines, telling in places:
            is_telling = len(wanted) >= telling
            whole = next((line for line in lines if line.squeezed == wanted), None)
            if whole and (is_telling or lines is own):
                for twin in self._saying(whole.chunk.spoken):
                    self._set(twin, text)
                return whole.chapter
            if is_telling and (run := _only_run(lines, wanted)):
                self._spread(written, text, run)
                return run[0][0].chapter
        return None

    def chapters(self) -> list[PlannedChapter]:
        """A chunk that has lost all its words leaves only its pause."""
        chunks = defaultdict[int, list[Chunk]](list)
        for line in self._lines:
            kept, chunk = chunks[line.chapter], line.chunk
            if has_words(chunk.spoken):
                kept.append(chunk)
            elif kept:
                longer = max(kept[-1].break_after, chunk.break_after, key=list(Break).index)
                pause = chunk.pause_ms or kept[-1].pause_ms
                kept[-1] = replace(kept[-1], break_after=longer, pause_ms=pause)
        return [replace(chapter, chunks=chunks[chapter.number]) for chapter in self._chapters]

    def _saying(self, spoken: str) -> list[_Line]:
        """A rewritten chunk is still listed under its earlier words."""
        return [line for line in self._by_spoken[spoken] if line.chunk.spoken == spoken]

    def _spread(self, written: str, text: str, run: _Run) -> None:
        shares = _shares(written, text, [end - start for _, start, end in run])
        for (line, start, end), share in zip(run, shares, strict=True):
            if start < end:
                kept = _offsets(line.text)
                self._set(line, line.text[: kept[start]] + share + line.text[kept[end - 1] + 1 :])

    def _set(self, line: _Line, text: str) -> None:
        if (text := text.strip()) != line.text:
            line.read_as(text)
            line.chunk = self._rewrite(line.chunk, text)
            self._by_spoken[line.chunk.spoken].append(line)


def _only_run(lines: list[_Line], wanted: str) -> _Run:
    whole = "".join(line.squeezed for line in lines)
    first = whole.find(wanted)
    if first < 0 or whole.find(wanted, first + 1) >= 0:
        return []
    starts, end = [0, *accumulate(len(line.squeezed) for line in lines)], first + len(wanted)
    return [
        (lines[at], max(first, starts[at]) - starts[at], min(end, starts[at + 1]) - starts[at])
        for at in range(bisect_right(starts, first) - 1, bisect_right(starts, end - 1))
    ]


def _shares(written: str, text: str, lengths: list[int]) -> Iterator[str]:
    """All of `text`, cut where `written` is after so many characters that are not white space."""
    way, kept = SpokenText(written, readings_between(written, text)), _offsets(written)
    starts = [kept[count] for count in accumulate(lengths[:-1])]

    def in_text(start: int) -> int:
        """A change that lies across a cut goes to the earlier chunk."""
        offsets = map(way.spoken_offset, range(start, len(written) + 1))
        return next(offset for offset in offsets if offset is not None)

    cuts = [0, *map(in_text, starts), len(text)]
    for at, start in reversed(list(enumerate(starts, 1))):
        # The full stop that is left of a deleted sentence goes to the earlier chunk too.
        if not has_words(text, cuts[at], cuts[at + 1]) and has_words(written, start):
            cuts[at] = cuts[at + 1]
    return (text[start:end].strip() for start, end in pairwise(cuts))


def _squeezed(text: str) -> str:
    """A cut takes the white space with it."""
    return "".join(text.split())


def _offsets(text: str) -> list[int]:
    """Of each character of the squeezed text."""
    return [at for at, char in enumerate(text) if not char.isspace()]

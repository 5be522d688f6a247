"""Packs a passage into chunks that an engine can speak in one go."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise

import regex

from zbook.pipeline.book import PARAGRAPH_BREAK, Break, Chunk
from zbook.pipeline.plan.passages import ParagraphPart, Passage
from zbook.pipeline.sentences import follows_title, has_words, sentence_starts
from zbook.pipeline.spoken.reading import SpokenText


class _Cut(IntEnum):
    PARAGRAPH = 0
    SENTENCE = 1
    CLAUSE = 2
    WORD = 3
    GRAPHEME = 4
    # Words that belong together, such as a title and its name, part only if they fill a chunk.
    BOUND_WORD = 5
    BOUND_GRAPHEME = 6


# A chunk costs the square of its unused share of the limit, so an almost empty one costs 1.
_CUT_COST = {
    _Cut.PARAGRAPH: 0.0,
    _Cut.SENTENCE: 0.3,
    _Cut.CLAUSE: 0.6,
    _Cut.WORD: 1.2,
    _Cut.GRAPHEME: 2.4,
    _Cut.BOUND_WORD: 100.0,
    _Cut.BOUND_GRAPHEME: 200.0,
}

# Each pattern ends where a fragment may start, which is at most a few symbols before a word.
_WORD_AHEAD = r"(?=[\p{Ps}\p{Pi}\p{Sc}\"'¿¡_*]{0,4}+[\p{L}\p{N}])"
_CUT_PATTERNS = {
    _Cut.CLAUSE: regex.compile(
        r"(?:[,;:!?…–،؛\p{Pe}][\"'\p{Pf}]{0,3}+ |(?:—|--) ?|[，、；：])" + _WORD_AHEAD
    ),
    _Cut.WORD: regex.compile(r"[ \u200b]" + _WORD_AHEAD),
    _Cut.GRAPHEME: regex.compile(r"\X"),
}
_CUT_PATTERNS[_Cut.BOUND_WORD] = _CUT_PATTERNS[_Cut.WORD]
_CUT_PATTERNS[_Cut.BOUND_GRAPHEME] = _CUT_PATTERNS[_Cut.GRAPHEME]
_SYMBOL_RUN = regex.compile(r"[^\p{L}\p{N}]{8,}")

# A shorter paragraph is never cut, which spares most of a book the search for sentences.
# Half the limit lets a chunk that an edit has lengthened become two chunks rather than three.
_WHOLE_PARAGRAPH_SHARE = 0.5
_ENDING_CHARS = 12
# A paragraph this short with no stop, such as a speaker's name, belongs with what follows.
_LABEL_CHARS = 30
# These two bound the work of packing per character, however small the words or paragraphs.
_FINE_FRAGMENTS_PER_CHUNK = 16
_STARTS_TRIED = 32


@dataclass(frozen=True, slots=True)
class _Fragment:
    text: str
    """The written text, with the white space that follows it."""
    spoken: str
    gap: str
    """The white space between this fragment's spoken text and the next one's."""
    cut: _Cut
    """The kind of boundary at the fragment's end."""


@dataclass(frozen=True)
class Chunker:
    language: str
    chars_per_second: float
    max_seconds: float
    earlier: frozenset[str] = frozenset()
    """The spoken text of chunks that have takes. They are kept wherever the text still has them."""
    longest_earlier: float = 0
    """Such a chunk is kept up to this many seconds, even if that is over `max_seconds`."""

    @cached_property
    def _earlier_lengths(self) -> dict[str, set[int]]:
        """Index the lengths of the previous plan's chunks by their last few characters."""
        lengths = defaultdict(set)
        for spoken in self.earlier:
            lengths[spoken[-_ENDING_CHARS:]].add(len(spoken))
        return lengths

    @property
    def _limit(self) -> float:
        return self.chars_per_second * self.max_seconds

    def chunks(self, passage: Passage) -> list[Chunk]:
        fragments = [fragment for part in passage.parts for fragment in self._fragments(part)]
        cuts = pairwise(self._best_cuts(fragments))
        *inner, last = (self._join(fragments[a:b], passage.voice) for a, b in cuts)
        return [*inner, replace(last, break_after=passage.break_after, pause_ms=passage.pause_ms)]

    def _fragments(self, part: ParagraphPart) -> list[_Fragment]:
        """Cut a paragraph, or part of one, into fragments that each fit in a chunk."""
        form, begin, stop, _ = part
        if stop - begin <= self._limit * _WHOLE_PARAGRAPH_SHARE:
            spoken = form.spoken[begin:stop].rstrip()
            fragments = [_Fragment(_written(form, begin, stop), spoken, "", _Cut.PARAGRAPH)]
        else:
            fragments = list(self._divide(form, begin, stop, _Cut.SENTENCE, _Cut.PARAGRAPH))
        last = fragments.pop()
        return [*fragments, replace(last, text=last.text + PARAGRAPH_BREAK, gap=PARAGRAPH_BREAK)]

    def _divide(
        self, form: SpokenText, begin: int, stop: int, cut: _Cut, last_cut: _Cut
    ) -> Iterator[_Fragment]:
        """Split text at each boundary of the kind `cut`, then more finely where it is too long."""
        for start, end in pairwise([*self._starts(form, begin, stop, cut), stop]):
            spoken, ends_at = form.spoken[start:end].rstrip(), last_cut if end == stop else cut
            gap = form.spoken[start + len(spoken) : end]
            if not self._fits(len(spoken)):
                if cut < _Cut.BOUND_GRAPHEME:
                    yield from self._divide(form, start, end, _Cut(cut + 1), ends_at)
                    continue
                spoken = self._without_excess_symbols(spoken)
            yield _Fragment(_written(form, start, end), spoken, gap, ends_at)

    def _starts(self, form: SpokenText, begin: int, stop: int, cut: _Cut) -> list[int]:
        """Return the offsets where text splits at `cut` boundaries into pieces that have words."""
        text, starts = form.spoken, [begin]
        for at in self._boundaries(form, begin, stop, cut):
            if cut < _Cut.BOUND_WORD and (
                form.is_bound(at) or follows_title(form.written, form.written_offset(at))
            ):
                continue
            if has_words(text, starts[-1], at) and has_words(text, at, stop):
                starts.append(at)
        if cut <= _Cut.CLAUSE:
            return starts
        return _thinned(starts, stop, self._limit / _FINE_FRAGMENTS_PER_CHUNK)

    def _boundaries(self, form: SpokenText, begin: int, stop: int, cut: _Cut) -> list[int]:
        if cut is _Cut.SENTENCE:
            first = form.written_offset(begin)
            starts = sentence_starts(_written(form, begin, stop), self.language)
            return [at for start in starts[1:] if (at := form.spoken_offset(first + start))]
        ends = [match.end() for match in _CUT_PATTERNS[cut].finditer(form.spoken, begin, stop)]
        if cut in (_Cut.GRAPHEME, _Cut.BOUND_GRAPHEME):
            return [at for at in ends if has_words(form.spoken, at, at + 1)]
        return ends

    def _without_excess_symbols(self, spoken: str) -> str:
        """Shorten a fragment that cannot be cut, such as a letter and a long row of dots."""
        short = _SYMBOL_RUN.sub(" ", spoken).strip()
        if not self._fits(len(short)):
            short = regex.sub(r"[^\p{L}\p{N}]", "", short)
        return short

    def _fits(self, chars: int) -> bool:
        return chars / self.chars_per_second <= self.max_seconds

    def _best_cuts(self, fragments: list[_Fragment]) -> list[int]:
        """Return the indexes that group `fragments` into few, even chunks with natural endings."""
        offsets = [0, *accumulate(len(each.spoken) + len(each.gap) for each in fragments)]
        costs, previous, earliest, limit = [0.0], [0], 0, self._limit
        text = "".join(fragment.spoken + fragment.gap for fragment in fragments)
        index_at = {offset: index for index, offset in enumerate(offsets)}
        for end, last in enumerate(fragments, 1):
            stop = offsets[end] - len(last.gap)
            while earliest < end - 1 and not self._fits(stop - offsets[earliest]):
                earliest += 1
            cost, start = min(
                (costs[start] + (1 - (stop - offsets[start]) / limit) ** 2, start)
                for start in range(earliest, end, math.ceil((end - earliest) / _STARTS_TRIED))
            )
            for length in self._earlier_ending_at(text, stop, len(last.spoken)):
                # Keeping a chunk outweighs any gain in shape, as a new one has to be spoken.
                if (first := index_at.get(stop - length, end)) < end:
                    cost, start = min((cost, start), (costs[first] - length, first))
            ends_paragraph = last.cut is _Cut.PARAGRAPH
            if ends_paragraph and follows_title(last.text, len(last.text)):
                cost += _CUT_COST[_Cut.BOUND_WORD]
            elif ends_paragraph and len(last.spoken) <= _LABEL_CHARS and last.spoken[-1].isalpha():
                cost += _CUT_COST[_Cut.WORD]
            costs.append(cost + _CUT_COST[last.cut])
            previous.append(start)
        cuts = [len(fragments)]
        while cuts[-1]:
            cuts.append(previous[cuts[-1]])
        return cuts[::-1]

    def _earlier_ending_at(self, text: str, stop: int, last_length: int) -> Iterator[int]:
        """Yield the length of each chunk of the previous plan that `text[:stop]` ends with."""
        ending = text[max(0, stop - _ENDING_CHARS) : stop]
        for length in {last_length, *self._earlier_lengths.get(ending, ())}:
            fits = self._fits(length) or length / self.chars_per_second <= self.longest_earlier
            if length <= stop and fits and text[stop - length : stop] in self.earlier:
                yield length

    def _join(self, fragments: list[_Fragment], voice: str | None) -> Chunk:
        *inner, last = fragments
        text = "".join(fragment.text for fragment in fragments).strip()
        spoken = "".join(fragment.spoken + fragment.gap for fragment in inner) + last.spoken
        break_after = Break.PARAGRAPH if last.cut is _Cut.PARAGRAPH else Break.CHUNK
        return Chunk(text, spoken, len(spoken) / self.chars_per_second, break_after, voice)


def _written(form: SpokenText, begin: int, stop: int) -> str:
    end = form.written_offset(stop) if stop < len(form.spoken) else None
    return form.written[form.written_offset(begin) : end]


def _thinned(starts: list[int], stop: int, size: float) -> list[int]:
    """Return fewer of the offsets `starts`, merging short spans up to `size` characters."""
    kept = starts[:1]
    for start, end in pairwise([*starts[1:], stop]):
        if end - kept[-1] > size:
            kept.append(start)
    return kept

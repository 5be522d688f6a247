"""Carry a user's corrections over to a plan that cuts or says the same words otherwise."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from zbook.pipeline.alignment import TOKEN
from zbook.pipeline.book import PARAGRAPH_BREAK, Break, Chunk
from zbook.pipeline.respelling import readings_between, spoken_span
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.reading import Reading, SpokenText
from zbook.pipeline.spoken.speller import set_apart

# Fewer characters inside a longer chunk may well be another passage.
_TELLING_CHARS = 30
# A word or two can be paired with their twins nearby, and a cut there would double or drop one.
_FIRM_TOKENS = 2


class Wording(NamedTuple):
    text: str
    spoken: str


class Stretch(NamedTuple):
    chunk: int
    start: int
    end: int


class Corrector:
    """Collects corrections for the chunks of one plan."""

    def __init__(self, chunks: list[Chunk], language: str) -> None:
        self._chunks, self._language = chunks, language
        self._changes: defaultdict[int, list[tuple[Reading, Reading]]] = defaultdict(list)

    def find_whole(self, text: str) -> list[list[Stretch]]:
        """Each chunk that is this text and no more."""
        return [[Stretch(index, 0, len(text))] for index in self._by_text.get(text, ())]

    def find_recut(self, text: str) -> list[list[Stretch]]:
        """The one run of chunks that holds this text, if there is just one."""
        wanted, (book, starts) = _squeezed(text), self._squeezed_book
        first = book.find(wanted)
        if len(wanted) < _TELLING_CHARS or first < 0 or book.find(wanted, first + 1) >= 0:
            return []
        run, last = [], first + len(wanted) - 1
        for index in range(bisect_right(starts, first) - 1, bisect_right(starts, last)):
            kept = [at for at, char in enumerate(self._chunks[index].text) if not char.isspace()]
            kept = kept[max(0, first - starts[index]) : last + 1 - starts[index]]
            run.append(Stretch(index, min(kept, default=0), max(kept, default=-1) + 1))
        return [run]

    def correct(self, run: list[Stretch], planned: Wording, corrected: Wording) -> bool:
        """Where the new plan and the correction differ on a word, the correction wins.

        False if another correction is in the way, or a chunk would be left with nothing to say.
        """
        chunks = [self._chunks[stretch.chunk] for stretch in run]
        text_spans = [(start, end) for _, start, end in run]
        spoken_spans = [
            spoken_span(chunk.text, chunk.spoken, *span, self._language)
            for chunk, span in zip(chunks, text_spans, strict=True)
        ]
        gaps = [" " if chunk.break_after is Break.CHUNK else PARAGRAPH_BREAK for chunk in chunks]
        texts = _spread(planned.text, corrected.text, [c.text for c in chunks], text_spans, gaps)
        spokens = _spread(
            planned.spoken, corrected.spoken, [c.spoken for c in chunks], spoken_spans, gaps
        )
        changes = {
            stretch.chunk: [*self._changes.get(stretch.chunk, ()), change]
            for stretch, change in zip(run, zip(texts, spokens, strict=True), strict=True)
        }
        if not all(self._can_take(index, sorted(each)) for index, each in changes.items()):
            return False
        self._changes.update(changes)
        return True

    def corrected(self) -> Iterator[tuple[int, Wording]]:
        """The chunks that a correction lies in, whether or not it changes them."""
        return ((index, self._wording(index, each)) for index, each in self._changes.items())

    def _can_take(self, index: int, changes: list[tuple[Reading, Reading]]) -> bool:
        sides = zip(*changes, strict=True)
        are_apart = all(a.end <= b.start for side in sides for a, b in pairwise(side))
        return are_apart and all(map(has_words, self._wording(index, changes)))

    def _wording(self, index: int, changes: list[tuple[Reading, Reading]]) -> Wording:
        chunk, (texts, spokens) = self._chunks[index], zip(*changes, strict=True)
        text, spoken = SpokenText(chunk.text, texts), SpokenText(chunk.spoken, spokens)
        return Wording(text.spoken.strip(), spoken.spoken.strip())

    @cached_property
    def _by_text(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, chunk in enumerate(self._chunks):
            indices[chunk.text].append(index)
        return indices

    @cached_property
    def _squeezed_book(self) -> tuple[str, list[int]]:
        """With where each chunk starts in it."""
        texts = [_squeezed(chunk.text) for chunk in self._chunks]
        return "".join(texts), [0, *accumulate(map(len, texts))]


def _squeezed(text: str) -> str:
    """A cut takes the white space with it."""
    return "".join(text.split())


def _spread(
    base: str, edited: str, wholes: list[str], spans: list[tuple[int, int]], gaps: list[str]
) -> list[Reading]:
    """What each span should be. Together the spans are another form of `base`."""
    parts = [whole[slice(*span)] for whole, span in zip(wholes, spans, strict=True)]
    parts = [*(part + gap for part, gap in zip(parts[:-1], gaps, strict=False)), parts[-1]]
    target = "".join(parts)
    result = merge(base, edited, target)
    way = SpokenText(target, readings_between(target, result))
    cuts = [0]
    for start in accumulate(map(len, parts[:-1])):
        # A change that lies across a cut goes to the earlier chunk.
        offsets = map(way.spoken_offset, range(start, len(target) + 1))
        cuts.append(next(offset for offset in offsets if offset is not None))
    words = [result[a:b].strip() for a, b in pairwise([*cuts, len(result)])]
    return [Reading(*span, each) for span, each in zip(spans, words, strict=True)]


def merge(base: str, ours: str, theirs: str) -> str:
    """Both sets of changes to `base`. Where they meet, ours stand for the words around too."""
    in_ours, in_theirs = _same_places(base, ours), _same_places(base, theirs)
    places = sorted(in_ours.keys() & in_theirs.keys())
    firm = _same_places(base, theirs, _FIRM_TOKENS)

    def change(start: int, end: int) -> Reading:
        return Reading(in_theirs[start], in_theirs[end], ours[in_ours[start] : in_ours[end]])

    changes = []
    for first, last in pairwise(index for index, place in enumerate(places) if place in firm):
        pieces = pairwise(places[first : last + 1])
        changed = [(a, b) for a, b in pieces if change(a, b).words != base[a:b]]
        if any(theirs[in_theirs[a] : in_theirs[b]] != base[a:b] for a, b in changed):
            changed = [(places[first], places[last])]
        changes += [change(a, b) for a, b in changed]
    return SpokenText(theirs, set_apart(theirs, changes)).spoken


def _same_places(base: str, other: str, margin: int = 0) -> dict[int, int]:
    """Offsets of `base` that have one clear counterpart in `other`.

    Each starts a token, and has `margin` tokens on both sides that are the same in both.
    """
    tokens = [list(TOKEN.finditer(text)) for text in (base, other)]
    steps = Levenshtein.editops(*([token[0] for token in each] for each in tokens))
    pairs = {(0, 0)} | {
        (a + n, b + n)
        for a, b, size in steps.as_matching_blocks()
        for n in range(margin, size + 1 - margin)
    }
    left, right = map(Counter, zip(*pairs, strict=True))
    inner = {
        tokens[0][a].start(): tokens[1][b].start()
        for a, b in pairs
        if left[a] == right[b] == 1 and a < len(tokens[0]) and b < len(tokens[1])
    }
    return inner | {0: 0, len(base): len(other)}

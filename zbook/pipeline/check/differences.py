"""Lines up a chunk's text with a transcript of its take, for people to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from rapidfuzz.distance import Indel

from zbook.pipeline.check.words import Word, words_of
from zbook.pipeline.sentences import TOKEN
from zbook.pipeline.spoken.infer_readings import readings_between
from zbook.pipeline.spoken.reading import SpokenText


@dataclass(frozen=True)
class WordRun:
    written: str
    heard: str
    """Equals `written` where they sound alike, however the transcript spells them."""


def word_runs(text: str, spoken: str, heard: str, language: str) -> list[WordRun]:
    """Split `text` into runs of words where the transcript `heard` agrees, and where it differs."""
    said, caught = words_of(spoken, language), words_of(heard, language)
    written_cuts = _written_cuts(text, spoken, said)
    heard_cuts = _cuts(heard, caught)
    matches = dict.fromkeys(_places(said, caught))
    places = [(i, j) for i, j in matches if i in written_cuts and j in heard_cuts]

    def agrees(step: tuple[tuple[int, int], ...]) -> bool:
        (i, j), (end_i, end_j) = step
        return _letters(said[i:end_i]) == _letters(caught[j:end_j])

    runs = []
    for is_same, group in groupby(pairwise(places), key=agrees):
        steps = list(group)
        (i, j), (end_i, end_j) = steps[0][0], steps[-1][1]
        written = text[written_cuts[i] : written_cuts[end_i]]
        runs.append(
            WordRun(written, written if is_same else heard[heard_cuts[j] : heard_cuts[end_j]])
        )
    return runs if said else [WordRun(text, heard)]


def _places(said: list[Word], caught: list[Word]) -> Iterator[tuple[int, int]]:
    """Yield the (i, j) at which `said[i:]` lines up with `caught[j:]`, around words that match."""
    yield 0, 0
    sounds = ([word.sound for word in words] for words in (said, caught))
    for i, j, size in Indel.editops(*sounds).as_matching_blocks():
        yield from ((i + n, j + n) for n in range(size + 1))


def _cuts(text: str, words: list[Word]) -> dict[int, int]:
    """Map n to the offset that splits `text` after n words, unless it would split a number."""
    starts = {token.start() for token in TOKEN.finditer(text)}
    inner = {
        count: word.offset
        for count, (before, word) in enumerate(pairwise(words), 1)
        if word.offset in starts and word.offset > before.offset
    }
    return {0: 0, **inner, len(words): len(text)}


def _written_cuts(text: str, spoken: str, said: list[Word]) -> dict[int, int]:
    """Map n to the offset in `text` after n spoken words, unless it splits the likes of "$5"."""
    form = SpokenText(text, readings_between(text, spoken))
    return {
        count: form.written_offset(offset)
        for count, offset in _cuts(spoken, said).items()
        if not form.is_bound(offset)
    } | {0: 0, len(said): len(text)}


def _letters(words: list[Word]) -> str:
    return "".join(word.sound for word in words)

"""Finds where a transcript departs from the text by more than a mishearing would.

A misheard name or a homophone leaves about as many letters as it replaces. So the measure is the
letters that a stretch lacks or has to spare, and not how many of its words are wrong.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from zbook.pipeline.check.levels import PER_SECOND
from zbook.pipeline.check.words import Word

MISSING = "words missing"
CUT_ENDING = "ending cut off"
REPEATED = "words repeated"
EXTRA = "extra words"
GARBLED = "words garbled"
EXTRA_SOUND = "speech or sound that is not in the text"

_RUN_LETTERS = 10
_ENDING_LETTERS = 7
_GARBLED_LETTERS = 30
_NUMBER_LETTERS = 12
_UNEXPLAINED_SECONDS = 0.6
# Unrelated sentences of one language reach about 0.45.
_LEAST_LIKENESS = 0.55


class Finding(NamedTuple):
    fault: str
    letters: float
    start: float
    end: float
    """`start` and `end` are seconds into the take."""


class _AlignedWords(NamedTuple):
    """Pairs a stretch of a text with the words transcribed for it, whether they match or not."""

    is_match: bool
    text: list[Word]
    heard: list[Word]
    start: float
    end: float


class Comparison:
    def __init__(self, text: list[Word], heard: list[Word], voiced: NDArray[np.bool_]) -> None:
        self._text, self._heard, self._voiced = text, heard, voiced
        self._times = [0, *(word.seconds for word in heard[1:]), len(voiced) / PER_SECOND]
        self._steps = list(self._align())

    @property
    def matches(self) -> list[tuple[Word, Word]]:
        """Pair each word of the text that was recognised with the word heard for it."""
        matched = (step for step in self._steps if step.is_match)
        return [pair for step in matched for pair in zip(step.text, step.heard, strict=True)]

    def is_unfollowed(self, leniency: float) -> bool:
        """Return whether the transcript is about as long as the text, but says something else."""
        text, heard = _letters(self._text), _letters(self._heard)
        if len(text) < leniency * _GARBLED_LETTERS or not 0.6 < len(heard) / len(text) < 1.6:
            return False
        return Indel.normalized_similarity(text, heard) < _LEAST_LIKENESS

    def findings(self, leniency: float) -> list[Finding]:
        """Return the stretches that were missing, extra or garbled. More `leniency` finds fewer."""
        found = []
        for letters, run in self._runs(lambda step: _surplus(step.text, step.heard, step)):
            is_ending = run[-1] is self._steps[-1]
            if is_ending and self._ends_in_an_unheard_word(run):
                continue
            if letters >= leniency * (_ENDING_LETTERS if is_ending else _RUN_LETTERS):
                found.append(_finding(CUT_ENDING if is_ending else MISSING, letters, run))
        for letters, run in self._runs(lambda step: _surplus(step.heard, step.text, step)):
            if letters >= leniency * _RUN_LETTERS:
                found.append(_finding(REPEATED if self._is_echo(run) else EXTRA, letters, run))
        found = [one for one in found if not any(_cancels(one, other) for other in found)]
        for letters, run in self._runs(_unlike):
            if letters >= leniency * _GARBLED_LETTERS:
                found.append(_finding(GARBLED, letters, run))
        return found + list(self._unexplained(leniency))

    def _align(self) -> Iterator[_AlignedWords]:
        sounds = [[word.sound for word in words] for words in (self._text, self._heard)]
        i = j = 0
        for a, b, size in Indel.editops(*sounds).as_matching_blocks():
            if (a, b) != (i, j):
                # What is missing may have been said while the word before it seemed to last.
                start = self._times[max(j - 1, 0)]
                yield _AlignedWords(False, self._text[i:a], self._heard[j:b], start, self._times[b])
            i, j = a + size, b + size
            if size:
                yield _AlignedWords(
                    True, self._text[a:i], self._heard[b:j], self._times[b], self._times[j]
                )

    def _runs(
        self, score: Callable[[_AlignedWords], float]
    ) -> Iterator[tuple[float, list[_AlignedWords]]]:
        for total, first, last in _peaks([score(step) for step in self._steps]):
            yield total, self._steps[first:last]

    def _ends_in_an_unheard_word(self, run: list[_AlignedWords]) -> bool:
        """Return whether the transcript lacks only a last word, which the audio seems to have."""
        if len(run) > 1 or len(run[0].text) > 1 or run[0].heard or not self._heard:
            return False
        pace = self._voiced.sum() / len(_letters(self._text))
        sound = self._voiced[round(run[0].start * PER_SECOND) :].sum()
        return bool(sound >= 0.85 * pace * len(_letters([self._heard[-1], *run[0].text])))

    def _is_echo(self, run: list[_AlignedWords]) -> bool:
        spare = [word.sound for step in run if not step.is_match for word in step.heard]
        known = {word.sound for word in self._text}
        return sum(sound in known for sound in spare) > 0.7 * len(spare)

    def _unexplained(self, leniency: float) -> Iterator[Finding]:
        """Find words that last too long, as when Whisper writes a repeated sentence only once."""
        before = np.insert(np.cumsum(self._voiced), 0, 0) / PER_SECOND
        if not self._heard or not before[-1]:
            return
        pace = before[-1] / max(len(_letters(self._text)), len(_letters(self._heard)))
        # The words of one number, or the characters of one token, share a time.
        letters = Counter[float]()
        for word, seconds in zip(self._heard, self._times, strict=False):
            letters[seconds] += len(word.sound) + 1 + _NUMBER_LETTERS // 3 * word.is_number
        times = [*letters, self._times[-1]]
        frames = np.minimum(np.multiply(times, PER_SECOND).astype(int), len(self._voiced))
        spare = np.diff(before[frames]) - 1.5 * pace * np.array(list(letters.values()))
        for seconds, first, last in _peaks(spare.tolist()):
            if seconds >= leniency * _UNEXPLAINED_SECONDS:
                yield Finding(EXTRA_SOUND, seconds / pace, times[first], times[last])


def _letters(words: list[Word]) -> str:
    return "".join(word.sound for word in words)


def _surplus(more: list[Word], fewer: list[Word], step: _AlignedWords) -> float:
    """Score how many more letters `more` has than `fewer`. Matching words score below zero."""
    if step.is_match:
        return -0.5 * len(_letters(more))
    surplus = len(_letters(more)) - len(_letters(fewer))
    if surplus > 0 and any(word.is_number for word in more + fewer):
        return max(surplus - _NUMBER_LETTERS, 0)
    # The longer a misheard stretch is, the more its length can drift.
    return surplus - 0.15 * len(_letters(fewer))


def _unlike(step: _AlignedWords) -> float:
    text, heard = _letters(step.text), _letters(step.heard)
    if step.is_match:
        return -len(text)
    return min(len(text), len(heard)) * min(
        1, (0.65 - Indel.normalized_similarity(text, heard)) * 4
    )


def _cancels(one: Finding, other: Finding) -> bool:
    """Return whether a "missing" and a nearby "extra" finding are only one misheard phrase."""
    return (
        (one.fault == MISSING) != (other.fault == MISSING)
        and CUT_ENDING not in (one.fault, other.fault)
        and max(one.letters, other.letters) < _GARBLED_LETTERS
        and abs(one.letters - other.letters) < _ENDING_LETTERS
        and max(one.start, other.start) <= min(one.end, other.end) + 0.5
    )


def _finding(fault: str, letters: float, run: list[_AlignedWords]) -> Finding:
    return Finding(fault, letters, run[0].start, run[-1].end)


def _peaks(scores: list[float]) -> Iterator[tuple[float, int, int]]:
    """Yield (sum, start, end) for each slice of `scores` whose sum is a local maximum."""
    total = best = 0.0
    first = last = 0
    for index, score in enumerate([*scores, -np.inf]):
        total += score
        if total > best:
            best, last = total, index + 1
        if total <= 0:
            if best:
                yield best, first, last
            total, best, first = 0, 0, index + 1

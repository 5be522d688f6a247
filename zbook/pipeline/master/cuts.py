"""Finds where to cut a take that holds several paragraphs."""

import re
from collections.abc import Sequence

import numpy as np

from zbook.audio import Audio, Mark
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.check.levels import PER_SECOND, levels

# A pause is quieter than the softest consonant, and longer than the closure of a "p" or "t".
_PAUSE_DB = -38
_SHORTEST_PAUSE_SECONDS = 0.13
_HEARING_ERROR_SECONDS = 0.35
_SECONDS_PER_LETTER = 0.07
_MOST_UNMARKED_LETTERS = 20


def paragraph_cuts(
    take: Audio, spoken: str, marks: Sequence[Mark], marks_are_heard: bool
) -> list[tuple[int, float]]:
    """Return (sample to cut at, timestamp in seconds) for each paragraph break in a take."""
    starts = [found.end() for found in re.finditer(PARAGRAPH_BREAK, spoken)]
    if marks_are_heard and starts:
        pauses = _pauses(take)
        guesses = (_heard_start(spoken, marks, start) for start in starts)
        times = [(_pause_near(pauses, guess), guess) for guess in guesses if guess is not None]
    else:
        times = [(mark.seconds, mark.seconds) for mark in marks if mark.offset in starts]
    cuts = {round(cut * take.rate): marked for cut, marked in times if cut is not None}
    return sorted(cut for cut in cuts.items() if 0 < cut[0] < len(take.samples))


def _heard_start(spoken: str, marks: Sequence[Mark], offset: int) -> float | None:
    """Estimate when a paragraph starts, from the nearest word that Whisper heard."""

    def letters_to(mark: Mark) -> int:
        low, high = sorted((offset, mark.offset))
        return sum(map(str.isalnum, spoken[low:high]))

    nearest = min(marks, key=letters_to, default=None)
    if nearest is None or letters_to(nearest) > _MOST_UNMARKED_LETTERS:
        return None
    between = letters_to(nearest) * _SECONDS_PER_LETTER
    return nearest.seconds + (between if nearest.offset < offset else -between)


def _pauses(take: Audio) -> list[tuple[float, float]]:
    sound = np.flatnonzero(levels(take) > _PAUSE_DB) / PER_SECOND
    before = np.flatnonzero(np.diff(sound) > _SHORTEST_PAUSE_SECONDS)
    return [(float(sound[index]), float(sound[index + 1])) for index in before]


def _pause_near(pauses: list[tuple[float, float]], seconds: float) -> float | None:
    """Return the middle of a pause near `seconds`, preferring long and close ones, or None."""
    near = [
        (end - start - distance, (start + end) / 2)
        for start, end in pauses
        if (distance := max(start - seconds, seconds - end, 0)) <= _HEARING_ERROR_SECONDS
    ]
    return max(near)[1] if near else None

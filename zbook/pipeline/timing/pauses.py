"""Estimates the sentence starts that no mark gives, from a take's pace and its pauses.

A place in the text is the number of spoken letters before it.
"""

from bisect import bisect_left
from itertools import groupby, pairwise

import numpy as np
import soundfile
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.errors import ZbookError
from zbook.pipeline.check.levels import PER_SECOND, levels, voiced
from zbook.pipeline.master.stitch import ChosenTake

# Shorter silences are consonants. Longer ones are no likelier to end a sentence.
_SHORTEST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 0.7
_WORTH_OF_A_SECOND = 12
# The variance, in square seconds, of how long one second's worth of letters takes to say.
_PACE_VARIANCE = 0.04


def start_seconds(
    chosen: ChosenTake, places: list[int], known: dict[int, float], letters: int
) -> list[float]:
    """Return the second of a take at which each place in its text is spoken, and last its end.

    A place is a count of the letters before it. `known` has the places that are timed already.
    """
    try:
        with soundfile.SoundFile(chosen.take) as take:
            seconds = take.frames / take.samplerate
            times = _rising(known, letters, seconds)
            missing = [place for place in places if place not in times]
            if missing:
                pauses = _Pauses(Audio(take.read(dtype="float32"), take.samplerate))
                times |= pauses.estimate(missing, times | {letters: seconds})
    except soundfile.SoundFileError as error:
        raise ZbookError(f"The take {chosen.take} was damaged or removed just now.") from error
    return [*(times[place] for place in places), seconds]


def _rising(known: dict[int, float], letters: int, seconds: float) -> dict[int, float]:
    times, latest = {0: 0.0}, 0.0
    for place in sorted(known):
        if 0 < place < letters and latest < known[place] < seconds:
            times[place] = latest = known[place]
    return times


class _Pauses:
    def __init__(self, audio: Audio) -> None:
        speech = voiced(levels(audio))
        sounds = np.flatnonzero(speech)
        silences = (np.diff(sounds) - 1) / PER_SECOND
        is_pause = silences >= _SHORTEST_PAUSE_SECONDS
        self._ends = sounds[1:][is_pause] / PER_SECOND
        self._worth = _WORTH_OF_A_SECOND * np.minimum(silences[is_pause], _LONGEST_PAUSE_SECONDS)
        # This clock counts only speech. It creeps on in silence, so that it can be inverted.
        self._clock = np.insert(np.cumsum(speech + 1e-3), 0, 0) / PER_SECOND
        self._moments = np.arange(len(self._clock)) / PER_SECOND

    def estimate(self, missing: list[int], known: dict[int, float]) -> dict[int, float]:
        """Map each `missing` letter position to a time, using pauses between `known` positions."""
        anchors, times = sorted(known), dict[int, float]()
        for after, run in groupby(missing, key=lambda place: bisect_left(anchors, place)):
            first, last = anchors[after - 1], anchors[after]
            places = list(run)
            shares = (np.array([first, *places, last]) - first) / (last - first)
            times.update(zip(places, self._fit(shares, known[first], known[last]), strict=True))
        return times

    def _fit(self, shares: NDArray[np.float64], start: float, end: float) -> list[float]:
        """Return times for sentence starts, at long pauses near their `shares` of the speech."""
        first, last = np.interp([start, end], self._moments, self._clock)
        expected = first + shares * (last - first)
        even = np.interp(expected[1:-1], self._clock, self._moments).clip(start, end)
        inside = (start < self._ends) & (self._ends < end)
        # Where no pause fits, an even pace still gives an answer.
        moments = np.concatenate([[start, end], even, self._ends[inside]])
        worth = np.concatenate([np.zeros(2 + len(even)), self._worth[inside]])
        clock = np.interp(moments, self._moments, self._clock)
        spoken = clock[:, None] - clock
        is_backwards = moments[:, None] <= moments
        cost, choices = np.where(np.arange(len(moments)) == 0, 0, np.inf), []
        for before, after in pairwise(expected):
            spread = 2 * _PACE_VARIANCE * (after - before + 0.2)
            total = cost + (spoken - (after - before)) ** 2 / spread
            total[is_backwards] = np.inf
            choices.append(total.argmin(axis=1))
            cost = total.min(axis=1) - worth
        if np.isinf(cost[1]):
            return list(even.tolist())
        path = [1]
        for choice in reversed(choices[1:]):
            path.append(choice[path[-1]])
        return list(moments[path[:0:-1]].tolist())

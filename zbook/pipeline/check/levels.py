"""Measures how loud a take is from moment to moment, and finds its pauses."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio

PER_SECOND = 100
"""How many levels are measured in each second."""
SILENT_PEAK = 10 ** (-60 / 20)

_SMOOTHING = 4
_VOICED_DB = -30


def levels(audio: Audio) -> NDArray[np.float64]:
    """Return the audio's level, PER_SECOND times a second, in decibels from its loudest moment."""
    edges = np.arange(int(audio.seconds * PER_SECOND) + 1) * audio.rate // PER_SECOND
    squares = np.square(audio.samples[: edges[-1]])
    if not squares.any():
        return np.full(len(edges) - 1, -np.inf)
    power = running_mean(np.pad(np.add.reduceat(squares, edges[:-1]), (1, 2)), _SMOOTHING)
    return 10 * np.log10(np.maximum(power / power.max(), 1e-10))


def voiced(decibels: NDArray[np.float64]) -> NDArray[np.bool_]:
    return decibels > _VOICED_DB


def running_mean(values: NDArray[np.generic], width: int) -> NDArray[np.float64]:
    sums = np.insert(np.cumsum(values, axis=-1, dtype=np.float64), 0, 0, axis=-1)
    return (sums[..., width:] - sums[..., :-width]) / width


def next_pause(decibels: NDArray[np.float64], start: float, end: float) -> float | None:
    """Return the time of the first pause between `start` and `end` with speech on both sides."""
    first, brief = round(start * PER_SECOND), PER_SECOND // 8
    speech = np.flatnonzero(voiced(decibels[first : round(end * PER_SECOND)]))[brief:-brief]
    pauses = np.flatnonzero(np.diff(speech) > PER_SECOND // 4)
    if not len(pauses):
        return None
    return (first + float(speech[pauses[0] : pauses[0] + 2].mean())) / PER_SECOND


def cut_at_pauses(
    decibels: NDArray[np.float64], start: float, end: float, longest: float
) -> list[tuple[float, float]]:
    """Cut a span into few pieces of at most `longest` seconds, where it is quietest."""
    width = PER_SECOND * 3 // 10
    quiet = running_mean(np.pad(np.maximum(decibels, -60), width // 2), width)
    cuts = [start]
    while (left := end - cuts[-1]) > longest:
        # A cut that leaves one more piece than it must costs a whole pass of Whisper.
        earliest = min(max(left - longest, longest / 3), longest * 0.6)
        latest = min(longest, left - longest / 4)
        first, last = (round((cuts[-1] + seconds) * PER_SECOND) for seconds in (earliest, latest))
        cuts.append((first + int(quiet[first:last].argmin())) / PER_SECOND)
    return list(pairwise([*cuts, end]))

"""Finds the faults that show in the sound alone, whatever the engine and language."""

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.check.levels import PER_SECOND, SILENT_PEAK, levels, running_mean, voiced
from zbook.pipeline.check.verdict import Verdict

CHECKER = "signal-2"
"""Verdicts are stored under this name. Change it with the checks, and takes are judged anew."""

NOT_FINITE = "samples that are not numbers"
SILENT = "silent"
CUT_OFF = "cut off at the step limit"
NOISE = "noise in place of speech"
LOOP = "stuck in a loop"
DEAD_AIR = "a long silence"
TOO_SHORT = "far too short for its text"
TOO_LONG = "far too long for its text"

# Edges below this level are trimmed when takes are joined.
_EDGE_DB = -45
_DEAD_AIR_SECONDS = 3
_NOISE_SECONDS = 2
_LOOP_SECONDS = 3
_LOOP_PERIODS = range(PER_SECOND // 10, 2 * PER_SECOND)


def check_signal(audio: Audio, *, ended: bool, expected_seconds: float) -> Verdict:
    """Check a take for silence, noise, loops or a wrong length. `ended` is False if cut off."""
    if not np.isfinite(audio.samples).all():
        return Verdict(NOT_FINITE, 1)
    decibels = levels(audio)
    audible = np.flatnonzero(decibels > _EDGE_DB)
    if not len(audible) or np.abs(audio.samples).max() < SILENT_PEAK:
        return Verdict(SILENT, 1)
    span = slice(audible[0], audible[-1] + 1)
    decibels = decibels[span]
    # Differences weigh the treble, which tells sounds of one loudness apart and ignores rumble.
    treble = levels(Audio(np.diff(audio.samples, prepend=audio.samples[:1]), audio.rate))[span]
    spoilt = {
        NOISE: _steady_seconds(decibels, treble),
        LOOP: _looped_seconds(decibels, treble),
        DEAD_AIR: _covered_seconds(
            running_mean(voiced(decibels), _DEAD_AIR_SECONDS * PER_SECOND) == 0, _DEAD_AIR_SECONDS
        ),
    }
    seconds = len(decibels) / PER_SECOND
    fault = CUT_OFF if not ended else next((name for name in spoilt if spoilt[name]), None)
    fault = fault or _length_fault(seconds, expected_seconds)
    if fault is None:
        return Verdict()
    lost = max(*spoilt.values(), abs(seconds - expected_seconds))
    return Verdict(fault, min(1, max(0.05, lost / max(seconds, expected_seconds))))


def _length_fault(seconds: float, expected: float) -> str | None:
    """Return the fault of a take far shorter or longer than expected, or None."""
    if seconds < max(0.5 * expected - 1, 0.1):
        return TOO_SHORT
    return TOO_LONG if seconds > 1.8 * expected + 3 else None


def _steady_seconds(decibels: NDArray[np.float64], treble: NDArray[np.float64]) -> float:
    """Count the seconds of hiss, hum or held tone, which do not swell and fade as speech does."""
    # In a take as short as a heading, most of it is enough.
    width = min(_NOISE_SECONDS * PER_SECOND, max(PER_SECOND // 2, len(decibels) * 4 // 5))
    treble = np.maximum(treble, -100)
    variance = running_mean(treble**2, width) - running_mean(treble, width) ** 2
    is_loud = running_mean(decibels, width) > -20
    return _covered_seconds(is_loud & (variance < 1.5**2), width / PER_SECOND)


def _looped_seconds(decibels: NDArray[np.float64], treble: NDArray[np.float64]) -> float:
    """Count the seconds that repeat more exactly than a narrator could repeat a word."""
    # Tenths of a second are summed first, which keeps the search over periods quick.
    step = PER_SECOND // 10
    width, shape = _LOOP_SECONDS * 10, np.maximum([decibels, treble], -40).astype(np.float32)
    blocks = len(decibels) // step
    speech = running_mean(voiced(decibels)[: blocks * step].reshape(-1, step).mean(axis=1), width)
    looped = 0.0
    for period in _LOOP_PERIODS:
        length = (len(decibels) - period) // step * step
        if length < width * step:
            break
        change = np.abs(shape[:, period : period + length] - shape[:, :length]).sum(axis=0)
        mean = running_mean(change.reshape(-1, step).sum(axis=1), width) / (2 * step)
        share = speech[: len(mean)]
        if count := np.count_nonzero((share > 0.4) & (mean < share)):
            looped = max(looped, _LOOP_SECONDS + count / 10)
    return looped


def _covered_seconds(starts: NDArray[np.bool_], seconds: float) -> float:
    """Return the total time covered by windows of `seconds` that begin where `starts` is true."""
    found = np.flatnonzero(starts) / PER_SECOND
    return float(np.minimum(np.diff(found, append=np.inf), seconds).sum())

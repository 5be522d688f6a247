"""Gain that dips around peaks. It sees a whole piece at once, so it delays nothing."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.master.meter import energies, in_rows

# Lossy encoding raises peaks, and they must still be under -3 dB.
CEILING_DB = -5.0

_CEILING = 10 ** (CEILING_DB / 20)
_HOP_SECONDS = 0.002
# Hops on each side of a peak. The dip spans a pitch period, so it does not roughen the voice.
_HOLD = 4
_MOST_MAKE_UP = 10 ** (12 / 20)
_CLOSE_ENOUGH = 10 ** (0.02 / 20)
_MOST_ROUNDS = 30
_TAPS = 16


def bring_to(power: float, audio: Audio, weighted: Audio) -> NDArray[np.float32]:
    """`audio` with no peak over the ceiling, at the level that gives `weighted` this power."""
    hop = round(_HOP_SECONDS * audio.rate)
    energy, wanted = energies(weighted.samples, hop), power * len(audio.samples)
    if not energy.any():
        return audio.samples
    plain = (wanted / float(energy.sum())) ** 0.5
    peaks = _true_peaks(audio.samples, hop, _CEILING / plain / 2)
    if peaks.max() * plain <= _CEILING:
        return audio.samples * plain
    room = _CEILING / np.maximum(_spread(peaks), 1e-9)
    gain = plain
    # What the dips take from the loudness is made up, which deepens them a little.
    for _ in range(_MOST_ROUNDS):
        curve = _smooth(np.minimum(room, gain))
        lack = (wanted / float((curve**2 * energy).sum())) ** 0.5
        if lack < _CLOSE_ENOUGH or gain >= plain * _MOST_MAKE_UP:
            break
        gain = min(gain * lack, plain * _MOST_MAKE_UP)
    gains = np.diff(curve, append=curve[-1:])[:, None] * (np.arange(hop, dtype=np.float32) / hop)
    gains += curve[:, None]
    return audio.samples * gains.ravel()[: len(audio.samples)]


def _true_peaks(samples: NDArray[np.float32], hop: int, least: float) -> NDArray[np.float32]:
    """Of each hop. The wave between samples is worked out only around its higher crests."""
    sizes = np.abs(in_rows(samples, hop)).ravel()
    inner = sizes[1:-1]
    crests = np.flatnonzero((inner > least) & (inner >= sizes[:-2]) & (inner >= sizes[2:])) + 1
    around = sliding_window_view(np.pad(samples, _TAPS // 2), _TAPS + 1)[crests]
    between = np.einsum("ij,kj->ki", around, _interpolator())
    sizes[crests] = np.maximum(sizes[crests], np.abs(between).max(axis=0))
    return np.maximum.reduceat(sizes, np.arange(0, len(sizes), hop))


def _interpolator() -> NDArray[np.float32]:
    """Windowed sincs for a quarter and a half of a sample to either side."""
    times = np.arange(_TAPS + 1) - _TAPS // 2 - np.array([[-0.5], [-0.25], [0.25], [0.5]])
    return np.asarray(np.sinc(times) * np.sinc(times / (_TAPS // 2 + 1)), np.float32)


def _spread(peaks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Wider than `_smooth` by a hop, so that the smoothed gain is low enough all through a peak."""
    reach = _HOLD + 1
    return np.asarray(sliding_window_view(np.pad(peaks, reach), len(peaks)).max(axis=0))


def _smooth(gains: NDArray[np.float32]) -> NDArray[np.float32]:
    window = np.hanning(2 * _HOLD + 3)[1:-1].astype(np.float32)
    return np.convolve(np.pad(gains, _HOLD, mode="edge"), window / window.sum(), "valid")

"""Gain that dips around peaks. It sees a whole piece at once, so it delays nothing."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.master.meter import energies

# Lossy encoding raises peaks, and they must still be under -3 dB.
CEILING_DB = -5.0

_CEILING = 10 ** (CEILING_DB / 20)
_HOP_SECONDS = 0.002
# Hops on each side of a peak. The dip spans a pitch period, so it does not roughen the voice.
_HOLD = 4
_MOST_MAKE_UP = 10 ** (12 / 20)
_CLOSE_ENOUGH = 10 ** (0.02 / 20)
_MOST_ROUNDS = 30
_TAPS = 32
_BATCH = 2**14
# The wave between samples is worked out only where they reach this share of the ceiling.
_NEAR = 0.6


def bring_to(power: float, audio: Audio, weighted: Audio) -> NDArray[np.float32]:
    """`audio` with no peak over the ceiling, at the level that gives `weighted` this power."""
    hop = round(_HOP_SECONDS * audio.rate)
    energy, wanted = energies(weighted.samples, hop), power * len(audio.samples)
    if not energy.any():
        return audio.samples
    plain = (wanted / float(energy.sum())) ** 0.5
    sizes = np.abs(audio.samples)
    if sizes.max() * plain <= _CEILING * _NEAR:
        return audio.samples * plain
    hops = np.arange(0, len(sizes), hop)
    gain, _ = _solve(np.maximum.reduceat(sizes, hops), energy / wanted, plain)
    _raise_to_true_peaks(sizes, audio.samples, _CEILING * _NEAR / gain)
    _, curve = _solve(np.maximum.reduceat(sizes, hops), energy / wanted, plain)
    gains = np.diff(curve, append=curve[-1:])[:, None] * np.linspace(0, 1, hop, False, dtype="f")
    gains += curve[:, None]
    return audio.samples * gains.ravel()[: len(audio.samples)]


def _solve(
    peaks: NDArray[np.float32], shares: NDArray[np.floating], plain: float
) -> tuple[float, NDArray[np.float32]]:
    """The gain away from peaks, and that of each hop, which bring `shares` to a sum of 1."""
    room, gain = _CEILING / np.maximum(_spread(peaks), 1e-9), plain
    # What the dips take from the loudness is made up, which deepens them a little.
    for _ in range(_MOST_ROUNDS):
        curve = _smooth(np.minimum(room, gain))
        lack = float((curve**2 * shares).sum()) ** -0.5
        if lack < _CLOSE_ENOUGH or gain >= plain * _MOST_MAKE_UP:
            break
        gain = min(gain * lack, plain * _MOST_MAKE_UP)
    return gain, curve


def _raise_to_true_peaks(
    sizes: NDArray[np.float32], samples: NDArray[np.float32], least: float
) -> None:
    high = np.flatnonzero(sizes > least)
    around = sliding_window_view(np.pad(samples, _TAPS // 2), _TAPS + 1)
    for batch in np.array_split(high, len(high) // _BATCH + 1):
        between = np.einsum("ij,kj->ki", around[batch], _interpolator())
        sizes[batch] = np.maximum(sizes[batch], np.abs(between).max(axis=0))


@cache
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

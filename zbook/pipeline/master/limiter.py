"""Sets a piece's level, with dips in gain around its peaks. Nothing is delayed.

FFmpeg's alimiter does not see peaks between samples, and cannot give an "s" a lower ceiling.
On 41 s of Piper's speech at -16 LUFS, the worst true peak after AAC, mp3 or Opus was -3.7 dB with
this code, and -2.1 dB with alimiter, which took 1.7 times as long. Oversampled fourfold, it gave
-3.0 dB in 9 times as long. It reached -3.5 dB only when every vowel was limited 2 dB harder.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.master.meter import energies

# Lossy encoding raises peaks, and they must still be under -3 dB.
_CEILING_DB = -4.4
# Encoders rebuild an "s" only roughly, and raise its peaks most, so its ceiling is lower.
_HISS_DB = 2
_HISS_HERTZ = 4000

_CEILING = 10 ** (_CEILING_DB / 20)
_HOP_SECONDS = 0.002
# A dip lasts this many hops to each side. It spans a pitch period, or it would roughen the voice.
_HOLD = 3
_MOST_MAKE_UP = 10 ** (12 / 20)
_CLOSE_ENOUGH = 10 ** (0.02 / 20)
_MOST_ROUNDS = 30
_TAPS = 32
_BATCH = 2**14
# The wave between samples is worked out only where they reach this share of the ceiling.
_NEAR = 0.6


def bring_to(power: float, audio: Audio, weighted: Audio) -> NDArray[np.float32]:
    """Scale `audio` to the loudness `power`, as measured on `weighted`, and limit its peaks."""
    hop = round(_HOP_SECONDS * audio.rate)
    energy, wanted = energies(weighted.samples, hop), power * len(audio.samples)
    if not energy.any():
        return audio.samples
    plain = (wanted / float(energy.sum())) ** 0.5
    sizes = np.abs(audio.samples)
    if sizes.max() * plain * 10 ** (_HISS_DB / 20) <= _CEILING * _NEAR:
        return audio.samples * plain
    hops, margins = np.arange(0, len(sizes), hop), _hiss_margins(audio, hop)
    gain, _ = _solve(np.maximum.reduceat(sizes, hops) * margins, energy / wanted, plain)
    least = np.repeat(_CEILING * _NEAR / gain / margins, hop)[: len(sizes)]
    _raise_to_true_peaks(sizes, audio.samples, least)
    _, curve = _solve(np.maximum.reduceat(sizes, hops) * margins, energy / wanted, plain)
    gains = np.diff(curve, append=curve[-1:])[:, None] * np.linspace(0, 1, hop, False, dtype="f")
    gains += curve[:, None]
    return audio.samples * gains.ravel()[: len(audio.samples)]


def _hiss_margins(audio: Audio, hop: int) -> NDArray[np.float32]:
    """Return a factor per `hop` samples that overstates hiss, so that an "s" is limited more."""
    slopes = energies(np.diff(audio.samples, prepend=audio.samples[:1]), hop)
    slope_of_hiss = (2 * np.pi * _HISS_HERTZ / audio.rate) ** 2
    hiss = np.minimum(slopes / (energies(audio.samples, hop) * slope_of_hiss + 1e-20), 1)
    return np.asarray(10 ** (hiss * _HISS_DB / 20), np.float32)


def _solve(
    peaks: NDArray[np.float32], shares: NDArray[np.floating], plain: float
) -> tuple[float, NDArray[np.float32]]:
    """Find gains that reach the target loudness with `peaks` limited: overall and per peak."""
    # The loudness is reached when `shares`, scaled by the squared gains, sum to 1.
    allowed, gain = _CEILING / np.maximum(_spread(peaks), 1e-9), plain
    # What the dips take from the loudness is made up, which deepens them a little.
    for _ in range(_MOST_ROUNDS):
        curve = _smooth(np.minimum(allowed, gain))
        lack = float((curve**2 * shares).sum()) ** -0.5
        if lack < _CLOSE_ENOUGH or gain >= plain * _MOST_MAKE_UP:
            break
        gain = min(gain * lack, plain * _MOST_MAKE_UP)
    return gain, curve


def _raise_to_true_peaks(
    sizes: NDArray[np.float32], samples: NDArray[np.float32], least: NDArray[np.float32]
) -> None:
    high = np.flatnonzero(sizes > least)
    around = sliding_window_view(np.pad(samples, _TAPS // 2), _TAPS + 1)
    for batch in np.array_split(high, len(high) // _BATCH + 1):
        between = np.einsum("ij,kj->ki", around[batch], _interpolator())
        sizes[batch] = np.maximum(sizes[batch], np.abs(between).max(axis=0))


@cache
def _interpolator() -> NDArray[np.float32]:
    """Return sinc filters that estimate a waveform between samples, for finding its true peaks."""
    times = np.arange(_TAPS + 1) - _TAPS // 2 - np.array([[-0.5], [-0.25], [0.25], [0.5]])
    return np.asarray(np.sinc(times) * np.sinc(times / (_TAPS // 2 + 1)), np.float32)


def _spread(peaks: NDArray[np.float32]) -> NDArray[np.float32]:
    """Replace each peak with the highest one near it, so that a smoothed gain still covers it."""
    reach = _HOLD + 1
    return np.asarray(sliding_window_view(np.pad(peaks, reach), len(peaks)).max(axis=0))


def _smooth(gains: NDArray[np.float32]) -> NDArray[np.float32]:
    window = np.hanning(2 * _HOLD + 3)[1:-1].astype(np.float32)
    return np.convolve(np.pad(gains, _HOLD, mode="edge"), window / window.sum(), "valid")

"""Measures sound. A power is a mean square, and an energy a sum of squares."""

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio, Samples
from zbook.pipeline.check.levels import running_mean

STEP_SECONDS = 0.1
"""BS.1770 measures blocks of four such steps."""

_LUFS_OFFSET = -0.691
_PITCH_HERTZ = (60, 400)
_PITCH_FRAME_SECONDS = 0.06
_PITCH_FRAMES = 32
_HARMONICS_HERTZ = 1000


def power_of(decibels: float) -> float:
    return float(10 ** (decibels / 10))


def power_at_lufs(loudness: float) -> float:
    return power_of(loudness - _LUFS_OFFSET)


def in_rows(samples: Samples, width: int) -> Samples:
    return np.pad(samples, (0, -len(samples) % width)).reshape(-1, width)


def energies(samples: Samples, width: int) -> NDArray[np.float32]:
    """Return the sum of squares of each run of `width` samples."""
    rows = in_rows(samples, width)
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def gated_power(powers: NDArray[np.floating]) -> float:
    """Return the mean of `powers` without pauses, which BS.1770 puts 10 dB below the mean."""
    sounding = powers[powers > powers.max(initial=0) * power_of(-60)]
    return float(sounding[sounding >= sounding.mean() / 10].mean()) if len(sounding) else 0.0


def programme_power(steps: NDArray[np.floating]) -> float:
    """Return overall loudness (BS.1770) as a mean square, from those of short K-weighted slices."""
    return gated_power(running_mean(np.pad(steps, (0, max(4 - len(steps), 0))), 4))


def periodicity(audio: Audio) -> float:
    """Measure how well the louder moments repeat at a voice's pitch: 1 for a hum, 0 for a hiss."""
    run = audio.rate // (2 * _HARMONICS_HERTZ)
    width = round(_PITCH_FRAME_SECONDS * audio.rate / run) * run
    rows = in_rows(audio.samples, width)
    # Sums of short runs have lost the treble, so that vowels are chosen and not an "s".
    bass = np.square(np.einsum("ijk->ij", rows.reshape(len(rows), -1, run))).sum(axis=1)
    loud = np.flatnonzero(bass >= min(bass.mean(), bass.max()))
    frames = rows[loud[np.linspace(0, len(loud) - 1, _PITCH_FRAMES).astype(int)]]
    size = 1 << (width * 3 // 2).bit_length()
    # Magnitudes, not powers, or the ringing of a whisper's formants would pass for a pitch.
    spectra = np.abs(np.fft.rfft(frames * np.hanning(width).astype(np.float32), size))
    spectra[:, _HARMONICS_HERTZ * size // audio.rate :] = 0
    echoes = np.fft.irfft(spectra)
    longest, shortest = (audio.rate // hertz for hertz in _PITCH_HERTZ)
    likeness = echoes[:, shortest:longest].max(axis=1) / np.maximum(echoes[:, 0], 1e-20)
    return float(np.quantile(likeness, 0.75))

"""Holds the requirements of ACX, Audible's distributor, and checks a file against them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from zbook.pipeline.book import Metadata
from zbook.voices.pace import primary_language

RATE = 44100
LEAST_KBPS = 192
LONGEST_SECONDS = 120 * 60
RMS_DB = -20.5
# Sources ask for at most, or at least, a second. A take's own margin makes up the rest.
HEAD_MS = 940
TAIL_MS = 2000

_LIMITS = {
    "RMS": (-23, -18, "dB"),
    "peak": (-math.inf, -3, "dB"),
    "noise floor": (-math.inf, -60, "dB"),
    "head": (0.5, 5, "s"),
    "tail": (1, 5, "s"),
    "length": (0, LONGEST_SECONDS / 60, "min"),
    "rate": (RATE, RATE, "Hz"),
    "bit rate": (LEAST_KBPS, math.inf, "kbit/s"),
}
_WINDOW_SECONDS = 0.02
_NOISE_WINDOWS = 25
_SPEECH_DB = -55
_NOTHING_DB = -120


@dataclass(frozen=True)
class AcxReport:
    file: Path
    figures: dict[str, float]
    faults: list[str]
    """The names of the figures that are out of range."""

    def __str__(self) -> str:
        shown = self.faults or list(_LIMITS)[:5]
        figures = ", ".join(f"{name} {self.figures[name]:g} {_LIMITS[name][2]}" for name in shown)
        return f"{'FAIL' if self.faults else 'pass'}  {self.file.name}: {figures}"


def credits(metadata: Metadata, language: str) -> tuple[str, str]:
    """Return the words that open and close an audiobook: its title, author and narrator."""
    title, author, narrator = metadata.title.rstrip(". "), metadata.author, metadata.narrator
    if primary_language(language) != "en":
        names = " ".join(f"{name}." for name in (title, author, narrator) if name)
        return names, names
    written = f" Written by {author.rstrip('. ')}." if author else ""
    voice = f"{narrator}, a synthetic voice" if narrator else "a synthetic voice"
    opening = f"{title}.{written} Narrated by {voice}."
    return opening, f"This has been {opening} The end."


def check_file(path: Path) -> AcxReport:
    """Decode a file, as a distributor would, and report which requirements it meets."""
    figures = {name: round(float(value), 2) for name, value in _measure(path)}
    faults = [name for name, (low, high, _) in _LIMITS.items() if not low <= figures[name] <= high]
    return AcxReport(path, figures, faults)


def _measure(path: Path) -> Iterator[tuple[str, float]]:
    import av
    import numpy as np

    with path.open("rb") as file, av.open(file, "r") as container:
        stream = container.streams.audio[0]
        yield "rate", stream.codec_context.sample_rate
        yield "bit rate", (stream.codec_context.bit_rate or 0) / 1000
        window = round(stream.codec_context.sample_rate * _WINDOW_SECONDS)
        blocks = av.AudioResampler("fltp", "mono", frame_size=window * 500)
        powers, peak = [], 0.0
        frames = chain(container.decode(stream), [None])
        for block in chain.from_iterable(map(blocks.resample, frames)):
            samples = block.to_ndarray()[0]
            peak = max(peak, np.abs(samples).max())
            windows = samples[: len(samples) // window * window].reshape(-1, window)
            powers.append((windows**2).mean(axis=1))
    power = np.concatenate(powers).astype(np.float64)
    speech = np.flatnonzero(power > 10 ** (_SPEECH_DB / 10))
    first, last = (speech[0], speech[-1] + 1) if len(speech) else (len(power), 0)
    yield "RMS", _decibels(power.mean())
    yield "peak", _decibels(peak**2)
    quietest = np.convolve(power, np.ones(_NOISE_WINDOWS), "valid").min()
    yield "noise floor", _decibels(quietest / _NOISE_WINDOWS)
    yield "head", first * _WINDOW_SECONDS
    yield "tail", (len(power) - last) * _WINDOW_SECONDS
    yield "length", len(power) * _WINDOW_SECONDS / 60


def _decibels(power: float) -> float:
    return max(_NOTHING_DB, 10 * math.log10(power)) if power > 0 else _NOTHING_DB

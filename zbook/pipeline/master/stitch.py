"""Joins takes into one stream: trims their silent edges, and puts pauses between them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from zbook.audio import Audio, Mark, Samples, fade_edges, resample
from zbook.errors import ZbookError
from zbook.pipeline.book import Break
from zbook.pipeline.master.settings import Gaps

if TYPE_CHECKING:
    import soundfile

_WINDOW_SECONDS = 0.01
# An "f" or "th" lies about 30 dB under the loudest vowel, and starts more softly still.
_SILENCE_DB = -45
_LEAD_SECONDS = 0.04
_TAIL_SECONDS = 0.06


@dataclass(frozen=True)
class ChosenTake:
    take: Path
    spoken: str
    marks: tuple[Mark, ...]
    break_after: Break
    text: str = ""
    """The text as the book writes it."""
    marks_are_heard: bool = False
    """Whether the marks are Whisper's rough word starts, and not the engine's own."""
    pause_ms: int | None = None
    """The silence after it, in place of the gap for its break."""


@dataclass(frozen=True)
class Stretch:
    """Says where one paragraph's sound starts and ends, in seconds of its take."""

    opens: float
    """Moments from here on belong to this paragraph."""
    first: float
    last: float
    shift: float
    """Add this to a time in the take to get the time in the chapter."""


@dataclass(frozen=True)
class Placed:
    """Says where a take lies in its stitched chapter, in seconds."""

    stretches: tuple[Stretch, ...]

    @property
    def start(self) -> float:
        return self.stretches[0].first + self.stretches[0].shift

    @property
    def end(self) -> float:
        return self.stretches[-1].last + self.stretches[-1].shift

    def at(self, take_seconds: float) -> float:
        """Convert a time in the take to one in its chapter, skipping any silence trimmed away."""
        stretch = [each for each in self.stretches if each.opens <= take_seconds][-1]
        return min(max(take_seconds, stretch.first), stretch.last) + stretch.shift


@dataclass(frozen=True)
class TrimmedPiece:
    """Holds one paragraph of a take, trimmed, and the second of the chapter at which it begins."""

    audio: Audio
    start: float
    stretch: Stretch

    @property
    def end(self) -> float:
        return self.start + self.audio.seconds


def stitch(
    takes: Sequence[ChosenTake],
    gaps: Gaps,
    rate: int,
    speed: float = 1,
    finish: Callable[[Audio], Samples] = lambda audio: audio.samples,
) -> Iterator[Samples]:
    """Join a chapter's takes with pauses, and yield the samples in blocks no longer than a take.

    `finish` gets each piece in turn, at `rate`, and must bring it to `speed`.
    """

    def sample_at(seconds: float) -> int:
        # Each place is reckoned from the chapter's start, so rounding cannot add up.
        return round(seconds / speed * rate)

    written, end = 0, gaps.lead_in_ms / 1000
    for piece in chain.from_iterable(place_pieces(takes, gaps)):
        pause = max(sample_at(piece.start) - written, 0)
        samples = finish(resample(piece.audio, rate))
        yield from silence(pause, rate)
        yield samples
        written, end = written + pause + len(samples), piece.end
    last_pause = takes[-1].pause_ms if takes else None
    end += (gaps.lead_out_ms if last_pause is None else last_pause) / 1000
    yield from silence(sample_at(end) - written, rate)


def place_pieces(takes: Iterable[ChosenTake], gaps: Gaps) -> Iterator[list[TrimmedPiece]]:
    """Yield each take as a list of one or more trimmed paragraphs, timed within the chapter."""
    now = gaps.lead_in_ms / 1000
    for chosen in takes:
        pieces = _pieces(chosen, now, gaps.paragraph_ms / 1000)
        yield pieces
        now = pieces[-1].end + gaps.after(chosen.break_after, chosen.pause_ms) / 1000


def timeline(takes: Iterable[ChosenTake], gaps: Gaps) -> Iterator[Placed]:
    for pieces in place_pieces(takes, gaps):
        yield Placed(tuple(piece.stretch for piece in pieces))


def silence(length: int, rate: int) -> Iterator[Samples]:
    import numpy as np

    for start in range(0, length, rate):
        yield np.zeros(min(rate, length - start), np.float32)


def trim(audio: Audio) -> Audio:
    """Cut the silent edges down to a margin, and fade them so that a join makes no click."""
    return fade_edges(Audio(audio.samples[sounding(audio)], audio.rate))


def sounding(audio: Audio) -> slice:
    """Return the range of samples that is left once the silence at both ends is trimmed."""
    return _with_margins(*_sound_edges(audio), audio.rate)


def measure(takes: Sequence[ChosenTake], gaps: Gaps) -> tuple[int, float]:
    """Return the highest sample rate of a chapter's takes, and an upper bound on its seconds."""
    rate, seconds = 0, (gaps.lead_in_ms + gaps.lead_out_ms) / 1000
    for chosen in takes:
        with _open_take(chosen.take) as take:
            rate = max(rate, take.samplerate)
            seconds += take.frames / take.samplerate
        seconds += gaps.silence_ms(chosen.spoken, chosen.break_after, chosen.pause_ms) / 1000
    return rate, seconds


def _sound_edges(audio: Audio) -> tuple[int, int]:
    import numpy as np

    window = round(_WINDOW_SECONDS * audio.rate)
    if not len(audio.samples):
        return 0, 0
    whole_windows = np.pad(audio.samples, (0, -len(audio.samples) % window), mode="edge")
    rows = whole_windows.reshape(-1, window)
    rows -= rows[:, :1].copy()
    # The variance of each row, in a third of the time that `var` takes.
    powers = np.einsum("ij,ij->i", rows, rows) - np.einsum("ij->i", rows) ** 2 / window
    heard = np.flatnonzero(powers > powers.max(initial=0) * 10 ** (_SILENCE_DB / 10))
    if not len(heard):
        return 0, 0
    return int(heard[0]) * window, min(int(heard[-1] + 1) * window, len(audio.samples))


def _with_margins(first: int, last: int, rate: int) -> slice:
    if first == last:
        return slice(0, 0)
    return slice(max(0, first - round(_LEAD_SECONDS * rate)), last + round(_TAIL_SECONDS * rate))


def _pieces(chosen: ChosenTake, now: float, gap: float) -> list[TrimmedPiece]:
    from zbook.pipeline.master.cuts import paragraph_cuts

    take = _read_take(chosen.take)
    rate, pieces = take.rate, list[TrimmedPiece]()
    cuts = paragraph_cuts(take, chosen.spoken, chosen.marks, chosen.marks_are_heard)
    for (begin, marked), (end, _) in pairwise([(0, -inf), *cuts, (len(take.samples), inf)]):
        paragraph = Audio(take.samples[begin:end], rate)
        first, last = _sound_edges(paragraph)
        kept = _with_margins(first, last, rate)
        opens = min(marked, pieces[-1].stretch.last + _WINDOW_SECONDS) if pieces else marked
        shift = now - (begin + kept.start) / rate
        stretch = Stretch(opens, (begin + first) / rate, (begin + last) / rate, shift)
        pieces.append(TrimmedPiece(fade_edges(Audio(paragraph.samples[kept], rate)), now, stretch))
        now = pieces[-1].end + gap
    return pieces


def _read_take(path: Path) -> Audio:
    with _open_take(path) as take:
        samples, rate = take.read(dtype="float32"), take.samplerate
    if len(samples):
        # A constant offset would thump where the take meets silence.
        samples -= samples.mean()
    return Audio(samples, rate)


@contextmanager
def _open_take(path: Path) -> Iterator[soundfile.SoundFile]:
    import soundfile

    try:
        with soundfile.SoundFile(path) as take:
            yield take
    except soundfile.SoundFileError as error:
        raise ZbookError(
            f"The stored take {path} is missing or damaged. `zbook resume` speaks it again."
        ) from error

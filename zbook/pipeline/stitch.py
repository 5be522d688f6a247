"""Takes to a stream of sound: silent edges trimmed, and a narrator's pauses put in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from zbook.audio import Audio, Mark, fade_edges, resample
from zbook.errors import ZbookError
from zbook.pipeline.book import PARAGRAPH_BREAK, Break

if TYPE_CHECKING:
    import numpy as np
    import soundfile
    from numpy.typing import NDArray

_WINDOW_SECONDS = 0.01
# An "f" or "th" lies about 30 dB under the loudest vowel, and starts more softly still.
_SILENCE_DB = -45
_LEAD_SECONDS = 0.04
_TAIL_SECONDS = 0.06


@dataclass(frozen=True)
class Gaps:
    """The silence put between trimmed takes."""

    chunk_ms: int = 300
    paragraph_ms: int = 700
    scene_ms: int = 1700
    chapter_ms: int = 2500

    @property
    def lead_in_ms(self) -> int:
        """Part of the chapter gap comes first, as players fade in or land late after a skip."""
        return min(self.chapter_ms // 5, 500)

    def after(self, kind: Break) -> int:
        return {
            Break.CHUNK: self.chunk_ms,
            Break.PARAGRAPH: self.paragraph_ms,
            Break.HEADING: (self.paragraph_ms + self.scene_ms) // 2,
            Break.SCENE: self.scene_ms,
            Break.CHAPTER: self.chapter_ms,
        }[kind]


@dataclass(frozen=True)
class Passage:
    take: Path
    spoken: str
    marks: tuple[Mark, ...]
    break_after: Break
    text: str = ""
    """As written."""


def stitch(passages: Sequence[Passage], gaps: Gaps, rate: int) -> Iterator[NDArray[np.float32]]:
    """One chapter, in blocks no longer than a take."""
    pause = gaps.lead_in_ms
    for passage in passages:
        for index, paragraph in enumerate(_paragraphs(passage)):
            yield from _silence(gaps.paragraph_ms if index else pause, rate)
            yield resample(trim(paragraph), rate).samples
        pause = gaps.after(passage.break_after)
    yield from _silence(gaps.chapter_ms - gaps.lead_in_ms, rate)


def start_times(passages: Iterable[Passage], gaps: Gaps) -> Iterator[float]:
    """When each passage is heard, from the start of its stitched chapter."""
    now = gaps.lead_in_ms / 1000
    for passage in passages:
        yield now
        lengths = [trim(paragraph).seconds for paragraph in _paragraphs(passage)]
        pauses = (len(lengths) - 1) * gaps.paragraph_ms + gaps.after(passage.break_after)
        now += sum(lengths) + pauses / 1000


def trim(audio: Audio) -> Audio:
    """Without its silent edges, but for a margin, and faded so that it joins with no click."""
    return fade_edges(Audio(audio.samples[sounding(audio)], audio.rate))


def sounding(audio: Audio) -> slice:
    """The samples that `trim` keeps."""
    import numpy as np

    window = round(_WINDOW_SECONDS * audio.rate)
    whole_windows = np.pad(audio.samples, (0, -len(audio.samples) % window), mode="edge")
    levels = whole_windows.reshape(-1, window).std(axis=1)
    heard = np.flatnonzero(levels > levels.max(initial=0) * 10 ** (_SILENCE_DB / 20))
    if not len(heard):
        return slice(0, 0)
    start = max(0, heard[0] * window - round(_LEAD_SECONDS * audio.rate))
    end = (heard[-1] + 1) * window + round(_TAIL_SECONDS * audio.rate)
    return slice(start, end)


def measure(passages: Sequence[Passage], gaps: Gaps) -> tuple[int, float]:
    """The highest rate among a chapter's takes, and the most seconds that it can last."""
    rate, seconds = 0, gaps.chapter_ms / 1000
    for passage in passages:
        with _open_take(passage.take) as take:
            rate = max(rate, take.samplerate)
            seconds += take.frames / take.samplerate
        inner = passage.spoken.count(PARAGRAPH_BREAK) * gaps.paragraph_ms
        seconds += (inner + gaps.after(passage.break_after)) / 1000
    return rate, seconds


def _paragraphs(passage: Passage) -> Iterator[Audio]:
    with _open_take(passage.take) as take:
        samples, rate = take.read(dtype="float32"), take.samplerate
    starts = {
        round(mark.seconds * rate)
        for mark in passage.marks
        if passage.spoken.endswith(PARAGRAPH_BREAK, 0, mark.offset)
    }
    cuts = sorted(start for start in starts if 0 < start < len(samples))
    for start, end in pairwise([0, *cuts, len(samples)]):
        yield Audio(samples[start:end], rate)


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


def _silence(milliseconds: int, rate: int) -> Iterator[NDArray[np.float32]]:
    import numpy as np

    length = round(milliseconds * rate / 1000)
    for start in range(0, length, rate):
        yield np.zeros(min(rate, length - start), np.float32)

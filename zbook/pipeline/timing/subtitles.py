"""Writes the book's text, timed by sentence, as WebVTT or SRT. See docs/output.md."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from zbook.pipeline.master.settings import Gaps
from zbook.pipeline.master.stitch import ChosenTake, timeline

SUBTITLES = ("vtt", "srt")

_SHORTEST_CUE_SECONDS = 0.05
# SRT has no escapes, so an invisible word joiner breaks up whatever players would act on.
_SRT_SYNTAX = re.compile(r"[<\\]|&(?=#?\w+;)|--(?=>)")
# Players that draw with libass hide all that stands in braces, whatever it starts with.
_SRT_BRACES = str.maketrans("{}", "\uff5b\uff5d")


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def chapter_cues(
    takes: Sequence[ChosenTake], gaps: Gaps, speed: float, language: str
) -> Iterator[Cue]:
    """Yield a chapter's subtitles, timed from its start. None overlap, and each word is in one."""
    held: Cue | None = None
    for start, end, text in _sentence_cues(takes, gaps, language):
        cue = Cue(start / speed, end / speed, text)
        if held and min(held.end - held.start, cue.end - cue.start) < _SHORTEST_CUE_SECONDS:
            # Players drop a cue that takes no time.
            cue = Cue(held.start, cue.end, f"{held.text} {cue.text}")
        elif held:
            yield held
        held = cue
    if held:
        yield held


def write_subtitles(file: TextIO, kind: str, cues: Iterable[Cue]) -> None:
    head, point, escape = {"vtt": ("WEBVTT\n\n", ".", _as_vtt), "srt": ("", ",", _as_srt)}[kind]
    file.write(head)
    for number, cue in enumerate(cues, 1):
        times = f"{timestamp(cue.start, point)} --> {timestamp(cue.end, point)}"
        file.write(f"{number}\n{times}\n{escape(' '.join(cue.text.split()))}\n\n")


def _sentence_cues(takes: Sequence[ChosenTake], gaps: Gaps, language: str) -> Iterator[Cue]:
    from zbook.pipeline.timing.alignment import sentence_times

    for chosen, placed in zip(takes, timeline(takes, gaps), strict=True):
        text, start = chosen.text or chosen.spoken, placed.start
        for sentence in sentence_times(chosen, language):
            end = min(max(placed.at(sentence.end_seconds), start), placed.end)
            yield Cue(start, end, text[sentence.start : sentence.end])
            start = end


def _as_vtt(text: str) -> str:
    return html.escape(text, quote=False)


def _as_srt(text: str) -> str:
    return _SRT_SYNTAX.sub("\\g<0>\u2060", text).translate(_SRT_BRACES)


def timestamp(seconds: float, point: str = ".") -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"

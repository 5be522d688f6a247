"""Defines what every engine takes and gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from zbook.audio import Audio, Flac, Mark
from zbook.voices.voice import Voice


@dataclass(frozen=True)
class Request:
    key: str
    """The caller's name for this attempt."""
    text: str
    """The words in spoken form, with a blank line between paragraphs."""
    voice: Voice
    seed: int
    seconds: float
    """How long the speech is expected to last."""
    saved: bytes = field(default=b"", repr=False)
    """The unfinished work that a `Saved` event last held for this key."""


def on_one_line(text: str) -> str:
    """Collapse all white space to single spaces, so that the model never sees a line break."""
    return " ".join(text.split())


@dataclass(frozen=True)
class Progress:
    """An engine's report of the seconds of audio made so far, by unfinished request's key."""

    seconds: dict[str, float]


@dataclass(frozen=True)
class Saved:
    """An engine's snapshot of each unfinished request, by key, to resume from after a crash."""

    work: dict[str, bytes]


@dataclass(frozen=True)
class Take:
    request: Request
    audio: Audio
    """It may hold no samples."""
    ended: bool = True
    """False if the speech was cut off, at a limit or in a loop, before the model finished."""
    marks: tuple[Mark, ...] = ()
    """Where sentences and paragraphs of the request's text start, if the engine knows."""
    flac: Flac | None = field(default=None, repr=False)
    """The same audio as FLAC, if it arrived in that form."""


Event = Progress | Saved | Take
NextRequest = Callable[[], Request | None]


class Engine(Protocol):
    """Turns text into speech. Opening an engine only checks its files; weights load on use."""

    @property
    def description(self) -> str:
        """Name the engine and its device for people, as in "ZONOS2 int8 on Metal"."""

    @property
    def can_skip_words(self) -> bool:
        """Tell whether the engine may omit words. If so, Whisper checks its speech by default."""

    @property
    def capacity(self) -> int:
        """Return about how many chunks of text the engine speaks at once."""

    def identity(self, voice: Voice) -> str:
        """Return a string that changes when the voice, weights or settings change the sound."""

    def sample_rate(self, voice: Voice) -> int: ...

    def can_speak(self, text: str, seconds: float) -> bool:
        """Tell whether this text, of this expected length, fits into one request."""

    def speak(self, next_request: NextRequest) -> Iterator[Event]:
        """Speak the requests from `next_request`, yielding progress and finished takes.

        It ends when nothing is under way and `next_request`, called whenever a slot is free, gives
        None. Takes come in any order. An event comes every few seconds, so the caller can stop.
        """


@runtime_checkable
class Withdrawing(Protocol):
    """An engine that can cancel one speech request and go on with the others."""

    def withdraw(self, key: str) -> None:
        """Cancel the unfinished request with this key. Call it between two events of `speak`."""

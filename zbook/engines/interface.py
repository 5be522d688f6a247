"""What every engine takes and gives."""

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
    """In spoken form, with a blank line between paragraphs."""
    voice: Voice
    seed: int
    seconds: float
    """How long the speech is expected to last."""
    saved: bytes = field(default=b"", repr=False)
    """What a `Saved` event last held for this key, to go on from."""


def on_one_line(text: str) -> str:
    """Collapse white space. No other runtime gives ZONOS2 a line break, so zbook gives none."""
    return " ".join(text.split())


@dataclass(frozen=True)
class Progress:
    """Seconds of audio made so far for each request under way, by key."""

    seconds: dict[str, float]


@dataclass(frozen=True)
class Saved:
    """The work so far on each request under way, by key. A slow engine gives it often."""

    work: dict[str, bytes]


@dataclass(frozen=True)
class Take:
    request: Request
    audio: Audio
    """May hold no samples."""
    ended: bool = True
    """False if the speech was cut off, at a limit or in a loop, before the model finished."""
    marks: tuple[Mark, ...] = ()
    """Where sentences and paragraphs of the request's text start, if the engine knows."""
    flac: Flac | None = field(default=None, repr=False)
    """The same audio, if it came in this form."""


Event = Progress | Saved | Take
NextRequest = Callable[[], Request | None]


class Engine(Protocol):
    """Opening an engine checks its files and is quick. Weights load when it first speaks."""

    @property
    def description(self) -> str:
        """The engine and device, for people: "ZONOS2 int8 on Metal"."""

    @property
    def can_skip_words(self) -> bool:
        """If so, its takes are listened back to by default."""

    @property
    def capacity(self) -> int:
        """About how many chunks it works on at once."""

    def identity(self, voice: Voice) -> str:
        """Changes whenever the voice, weights or settings would change what a seed gives."""

    def sample_rate(self, voice: Voice) -> int:
        """Of its takes."""

    def can_speak(self, text: str, seconds: float) -> bool:
        """Whether so much fits into one request."""

    def speak(self, next_request: NextRequest) -> Iterator[Event]:
        """Speak until nothing is under way and `next_request` gives None.

        It is called whenever there is room, and may give a request again after a None. Takes
        come in any order. An event comes every few seconds at least, so the caller can stop.
        """


@runtime_checkable
class Withdrawing(Protocol):
    """An engine that can give up one request and go on with the others."""

    def withdraw(self, key: str) -> None:
        """Called between two events of `speak`, for a request under way. No take of it follows."""

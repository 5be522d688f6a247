"""Defines a book as it is read from a file, and the plan of chunks that is made from it."""

from dataclasses import dataclass, field
from enum import StrEnum

PARAGRAPH_BREAK = "\n\n"

SKIP_KINDS = (
    "contents",
    "index",
    "licence",
    "notes",
    "markers",
    "pages",
    "pictures",
    "hidden",
    "all",
)
"""--keep takes these kinds of skipped matter. "all" stands for all the others."""


class Break(StrEnum):
    """Names the kind of boundary after a chunk, which decides how long the silence there is."""

    CHUNK = "chunk"
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    SCENE = "scene"
    CHAPTER = "chapter"


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_heading: bool = False
    ends_scene: bool = False
    voice: str | None = None
    """The voice's name as the user gave it, or None for the narrator."""
    pause_ms: int | None = None
    """A silence after the paragraph that replaces the usual gap."""


@dataclass(frozen=True)
class Chapter:
    title: str
    paragraphs: list[Paragraph]


@dataclass(frozen=True)
class Skipped:
    what: str
    reason: str
    chars: int
    kind: str
    """One of SKIP_KINDS, or "other" for what cannot be read aloud, such as ornaments."""


@dataclass(frozen=True)
class Metadata:
    title: str
    author: str | None
    language: str
    cover: bytes | None = field(default=None, repr=False)
    """The picture file from the book, in any format."""
    narrator: str | None = None
    series: str | None = None
    series_part: str | None = None
    description: str | None = None
    date: str | None = None
    """The date of publication, as YYYY, YYYY-MM or YYYY-MM-DD."""
    publisher: str | None = None


@dataclass(frozen=True)
class Book:
    metadata: Metadata
    chapters: list[Chapter]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Correction:
    """Records a user's change to a book's text, credits or pronunciation. Its fields are stored."""

    kind: str
    """One of text, credits and pronunciation."""
    written: str
    replacement: str
    start: int | None = None
    """The offset in the uncorrected book, ignoring white space. None if it is not in use."""
    before: str = ""
    after: str = ""
    """`before` and `after` are the context, by which the place is found again after an edit."""
    places: int = 0
    """How many places in the book have the words in `written`."""
    place: int = 0
    """The index of this place among those."""
    rival: int = -1
    """How many characters of the context the most similar other place has."""
    rival_sides: list[int] = field(default_factory=list)
    """The most characters that any other place has of `before`, and of `after`."""
    twin: int = 0
    """The index of this place among those that have the whole context."""
    number: int = 0

    @property
    def is_used(self) -> bool:
        return self.start is not None


@dataclass(frozen=True)
class Chunk:
    """Holds the text that an engine speaks in one go, with PARAGRAPH_BREAK between paragraphs."""

    text: str
    spoken: str
    seconds: float
    break_after: Break
    voice: str | None = None
    pause_ms: int | None = None


@dataclass(frozen=True)
class PlannedChapter:
    number: int
    """The chapter's number in the whole book, from 1, whichever chapters were selected."""
    title: str
    chunks: list[Chunk]


@dataclass(frozen=True)
class Plan:
    metadata: Metadata
    chapters: list[PlannedChapter]
    skipped: list[Skipped]

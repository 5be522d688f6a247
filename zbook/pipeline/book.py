"""What reading a file gives, and what planning makes of it."""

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
"""The kinds of skipped matter that can be read after all. "all" stands for the others."""


class Break(StrEnum):
    """What follows a piece of text, which decides the silence after it."""

    CHUNK = "chunk"
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    SCENE = "scene"
    CHAPTER = "chapter"


@dataclass(frozen=True)
class Paragraph:
    """One block of text, with its white space collapsed."""

    text: str
    is_heading: bool = False
    ends_scene: bool = False
    voice: str | None = None
    """As a user names it. None is the narrator."""
    pause_ms: int | None = None
    """The silence after it, in place of the usual gap."""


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
    """The picture as the book holds it, in any format."""
    narrator: str | None = None
    series: str | None = None
    series_part: str | None = None
    description: str | None = None
    """Plain text."""
    date: str | None = None
    """Of publication: YYYY, YYYY-MM or YYYY-MM-DD."""
    publisher: str | None = None


@dataclass(frozen=True)
class Book:
    metadata: Metadata
    chapters: list[Chapter]
    skipped: list[Skipped]


@dataclass(frozen=True)
class Correction:
    """A user's change to what is read. Its fields are stored."""

    kind: str
    """One of text, credits and pronunciation."""
    written: str
    replacement: str
    start: int | None = None
    """Where it is in the book's own text, not counting white space. None while it is not used."""
    before: str = ""
    after: str = ""
    """With `before`, the text around it, by which it is found again after an edit."""
    places: int = 0
    """How many places have the same words."""
    place: int = 0
    """Which of those it is."""
    rival: int = -1
    """How much of the text around it the likeliest other place has."""
    rival_sides: list[int] = field(default_factory=list)
    """The most that any other place has of `before`, and of `after`."""
    twin: int = 0
    """Which it is of the places that have all of that text."""
    number: int = 0

    @property
    def is_used(self) -> bool:
        return self.start is not None


@dataclass(frozen=True)
class Chunk:
    """What an engine speaks in one go. Paragraphs inside it are joined by PARAGRAPH_BREAK."""

    text: str
    spoken: str
    seconds: float
    break_after: Break
    voice: str | None = None
    pause_ms: int | None = None


@dataclass(frozen=True)
class PlannedChapter:
    number: int
    """Its place in the whole book, from 1, whichever chapters were selected."""
    title: str
    chunks: list[Chunk]


@dataclass(frozen=True)
class Plan:
    metadata: Metadata
    chapters: list[PlannedChapter]
    skipped: list[Skipped]

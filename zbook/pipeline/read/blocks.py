"""Defines what every reader returns: a Source, with a list of blocks and the book's details."""

import unicodedata
from dataclasses import dataclass, field

import regex

_INVISIBLE = regex.compile(r"[\u00ad\u2060\ufeff[\p{Cc}--[\s\x1c-\x1f]]]", regex.VERSION1)


@dataclass(frozen=True, slots=True)
class Skip:
    what: str
    reason: str
    kind: str = "other"
    """One of SKIP_KINDS, or "other" if --keep cannot bring it back."""


CONTENTS = Skip("Contents", "a player lists the chapters", "contents")
INDEX = Skip("Index", "it points at printed pages", "index")
COPYRIGHT = Skip("Copyright and imprint", "it is not part of the book", "licence")
NOTES = Skip("Notes", "they interrupt the text", "notes")
NOTE_MARKERS = Skip("Note markers", "they interrupt the sentence", "markers")
PAGE_NUMBERS = Skip("Page and line numbers", "they interrupt the sentence", "pages")
PICTURES = Skip("Illustration placeholders", "they stand for a picture", "pictures")


@dataclass(frozen=True, slots=True)
class TextBlock:
    """Holds a paragraph, or a heading if it has a level (1 is the highest)."""

    text: str
    level: int = 0
    skip: Skip | None = None


@dataclass(frozen=True, slots=True)
class ChapterStart:
    title: str
    depth: int = 0
    """How deeply the chapter is nested in the book's contents."""


@dataclass(frozen=True, slots=True)
class SceneBreak:
    pass


Block = TextBlock | ChapterStart | SceneBreak


@dataclass(frozen=True)
class Source:
    blocks: list[Block]
    title: str | None = None
    author: str | None = None
    language: str | None = None
    cover: bytes | None = field(default=None, repr=False)
    narrator: str | None = None
    series: str | None = None
    series_part: str | None = None
    description: str | None = None
    """The description as the file gives it, which may be HTML."""
    dates: tuple[str | None, ...] = ()
    """The possible dates of publication as the file gives them, the likeliest first."""
    publisher: str | None = None


def tidy(text: str) -> str:
    """Compose characters, collapse white space and remove invisible characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())

"""Holds the tags of an audio file, under names that all formats share."""

import re
from dataclasses import dataclass

from zbook.pipeline.book import Metadata
from zbook.pipeline.cover import Cover, prepare_cover

# An ID3 table of contents and an MP4's Nero chapter list both count their entries in one byte.
MOST_LISTED = 255
SYNTHETIC_NOTE = "Read by a synthetic voice. Made with zbook."
UNKNOWN_LANGUAGE = "und"


@dataclass(frozen=True)
class Tags:
    title: str = ""
    album: str = ""
    author: str = ""
    narrator: str = ""
    track: str = ""
    """Such as "3" or "3/12"."""
    cover: Cover | None = None
    chapters: tuple[str, ...] = ()
    series: str = ""
    series_part: str = ""
    description: str = ""
    language: str = ""
    """Such as "en-GB"."""
    date: str = ""
    publisher: str = ""

    def texts(self) -> dict[str, str]:
        """Return the tags that are not empty, under names that each format maps to its own."""
        part = self.series and self.series_part
        texts = {
            "title": self.title,
            "album": self.album,
            "artist": self.author,
            "album_artist": self.author,
            # Audiobook apps read the narrator from the composer.
            "composer": self.narrator,
            "narrator": self.narrator,
            "track": self.track,
            "genre": "Audiobook",
            "series": self.series,
            "series-part": part,
            "grouping": f"{self.series} #{part}" if part else self.series,
            "album_sort": part and f"{self.series} {part} - {self.album}",
            "description": self.description,
            # Some players show only the comment, so it has the description too.
            "comment": "\n\n".join(filter(None, [self.description, SYNTHETIC_NOTE])),
            "language": self.language,
            "date": self.date,
            "publisher": self.publisher,
        }
        return {name: storable(text) for name, text in texts.items() if text}

    def language_code(self) -> str:
        """Return the language's three-letter ISO 639-2 code, which MP4 and ID3 require."""
        from langcodes import Language

        try:
            return Language.get(self.language).to_alpha3()
        except LookupError, ValueError:
            return UNKNOWN_LANGUAGE


def book_tags(metadata: Metadata) -> Tags:
    return Tags(
        title=metadata.title,
        album=metadata.title,
        author=metadata.author or "",
        narrator=metadata.narrator or "",
        cover=prepare_cover(metadata.cover),
        series=metadata.series or "",
        series_part=metadata.series_part or "",
        description=metadata.description or "",
        language=metadata.language,
        date=metadata.date or "",
        publisher=metadata.publisher or "",
    )


def storable(text: str) -> str:
    """Make text safe for an audio tag, by replacing NULs and lone surrogates."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text)

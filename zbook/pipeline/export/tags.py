"""What a file says about itself."""

import io
import logging
import re
from dataclasses import dataclass, field

from zbook.pipeline.book import Metadata

log = logging.getLogger(__name__)

# An ID3 table of contents and an MP4's Nero chapter list both count their entries in one byte.
MOST_LISTED = 255
SYNTHETIC_NOTE = "Read by a synthetic voice. Made with zbook."
UNKNOWN_LANGUAGE = "und"
_COVER_SIDE = 2400


@dataclass(frozen=True)
class Cover:
    jpeg: bytes = field(repr=False)
    width: int
    height: int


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
        """Those that are not empty, under names that each container maps to its own."""
        part = self.series and self.series_part
        texts = {
            "title": self.title,
            "album": self.album,
            "artist": self.author,
            "album_artist": self.author,
            # Libraries read the narrator from the composer.
            "composer": self.narrator,
            "narrator": self.narrator,
            "track": self.track,
            "genre": "Audiobook",
            "series": self.series,
            "series_part": part,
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
        """In the three letters of ISO 639-2, which MP4 tracks and ID3 require."""
        from langcodes import Language

        try:
            return Language.get(self.language).to_alpha3()
        except (LookupError, ValueError):
            return UNKNOWN_LANGUAGE


def book_tags(metadata: Metadata) -> Tags:
    """For the whole book in one file, with the chapters still to be named."""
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
    """A NUL would end a tag early, and a lone surrogate has no encoding."""
    return re.sub(r"[\x00\ud800-\udfff]", "\ufffd", text)


def prepare_cover(picture: bytes | None, side: int = _COVER_SIDE) -> Cover | None:
    """As a baseline RGB JPEG, the one kind that every player shows."""
    if not picture:
        return None
    from PIL import Image, ImageOps

    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(picture)))
        if image.mode.startswith("I"):  # Pillow would clip 16 bits of grey to white.
            image = image.convert("I").point(lambda level: level / 256)
        image = image.convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        log.warning("The cover is left out: it is damaged, too large or not a bitmap picture.")
        return None
    image.thumbnail((side, side))
    page = Image.new("RGB", image.size, "white")
    page.paste(image, mask=image)
    jpeg = io.BytesIO()
    page.save(jpeg, "JPEG", quality=90)
    return Cover(jpeg.getvalue(), *page.size)

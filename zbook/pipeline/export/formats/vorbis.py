"""Vorbis comments and the picture block, which Opus and FLAC share."""

import struct

from zbook.pipeline.cover import Cover
from zbook.pipeline.export.tags import Tags, storable

_FRONT_COVER = 3
_BITS_PER_PIXEL = 24
_THREE_DIGITS = 1000
_FIELDS = {
    "title": "TITLE",
    "album": "ALBUM",
    "artist": "ARTIST",
    "album_artist": "ALBUMARTIST",
    "composer": "COMPOSER",
    "narrator": "NARRATOR",
    "genre": "GENRE",
    "series": "SERIES",
    "series_part": "SERIES-PART",
    "grouping": "GROUPING",
    "album_sort": "ALBUMSORT",
    # FFmpeg takes DESCRIPTION and COMMENT for one field, so only one of them can be used.
    "comment": "DESCRIPTION",
    "language": "LANGUAGE",
    "date": "DATE",
    "publisher": "PUBLISHER",
}


def comments(tags: Tags, spans_ms: list[tuple[int, int]]) -> dict[str, str]:
    fields = {_FIELDS[name]: text for name, text in tags.texts().items() if name in _FIELDS}
    if tags.track:
        fields.update(zip(("TRACKNUMBER", "TRACKTOTAL"), tags.track.split("/"), strict=False))
    chapters = list(enumerate(zip(tags.chapters, spans_ms, strict=False)))
    # FFmpeg reads three digits, so CHAPTER1000NAME would rename a chapter 100 that came before it.
    for index, (title, (start, _)) in chapters[_THREE_DIGITS:] + chapters[:_THREE_DIGITS]:
        fields[f"CHAPTER{index:03}"] = _clock(start)
        fields[f"CHAPTER{index:03}NAME"] = storable(title)
    return fields


def picture(cover: Cover) -> bytes:
    kind = b"image/jpeg"
    return (
        struct.pack(">2I", _FRONT_COVER, len(kind))
        + kind
        + struct.pack(">4x3I4xI", cover.width, cover.height, _BITS_PER_PIXEL, len(cover.jpeg))
        + cover.jpeg
    )


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"

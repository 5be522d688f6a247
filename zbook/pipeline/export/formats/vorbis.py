"""Builds the Vorbis comments and the picture block, which Opus and FLAC share."""

from mutagen.flac import Picture
from mutagen.id3 import PictureType

from zbook.pipeline.cover import Cover
from zbook.pipeline.export.mux import Spans
from zbook.pipeline.export.tags import Tags, storable
from zbook.pipeline.timing.subtitles import timestamp

_THREE_DIGITS = 1000
# Other tags keep their own names, in capitals.
_RENAMED = {"album_artist": "ALBUMARTIST", "album_sort": "ALBUMSORT", "comment": "DESCRIPTION"}


def comments(tags: Tags, spans_ms: Spans) -> dict[str, str]:
    # FFmpeg takes DESCRIPTION and COMMENT for one field, so only the comment is written.
    texts = {name: text for name, text in tags.texts().items() if name != "description"}
    fields = {_RENAMED.get(name, name.upper()): text for name, text in texts.items()}
    if track := fields.pop("TRACK", None):
        fields.update(zip(("TRACKNUMBER", "TRACKTOTAL"), track.split("/"), strict=False))
    chapters = list(enumerate(zip(tags.chapters, spans_ms, strict=False)))
    # FFmpeg reads three digits, so CHAPTER1000NAME would rename a chapter 100 that came before it.
    for index, (title, (start, _)) in chapters[_THREE_DIGITS:] + chapters[:_THREE_DIGITS]:
        fields[f"CHAPTER{index:03}"] = timestamp(start / 1000)
        fields[f"CHAPTER{index:03}NAME"] = storable(title)
    return fields


def picture(cover: Cover) -> Picture:
    block = Picture()
    block.type, block.mime, block.data = PictureType.COVER_FRONT, "image/jpeg", cover.jpeg
    block.width, block.height, block.depth = cover.width, cover.height, 24
    return block

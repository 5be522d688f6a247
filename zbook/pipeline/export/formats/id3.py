"""Builds the ID3v2.3 tag of an mp3 or a wav.

This is done by hand because FFmpeg's table of contents wraps round after 255 chapters, and
mutagen sorts frames by size, while players built on FFmpeg list chapters in the file's order.
"""

import re
import struct
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from zbook.pipeline.export.mux import Spans
from zbook.pipeline.export.tags import MOST_LISTED, UNKNOWN_LANGUAGE, Tags, storable

_HEADER_BYTES = 10
_FRONT_COVER = b"\0image/jpeg\0\x03\0"
_ORDERED, _TOP_LEVEL = 1, 2
_NO_BYTE_OFFSET = 0xFFFFFFFF
_TEXT_FRAMES = {
    "title": b"TIT2",
    "album": b"TALB",
    "artist": b"TPE1",
    "album_artist": b"TPE2",
    "composer": b"TCOM",
    "track": b"TRCK",
    "genre": b"TCON",
    "grouping": b"TIT1",
    "album_sort": b"TSOA",
    "publisher": b"TPUB",
}
_USER_FRAMES = ("narrator", "series", "series-part", "description")
_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})-([0-9]{2}))?")


def whole_tag(tags: Tags, spans_ms: Spans) -> bytes:
    frames = _frames(tags, spans_ms)
    size_digits = bytes(len(frames) >> shift & 0x7F for shift in (21, 14, 7, 0))
    return b"ID3\3\0\0" + size_digits + frames


def frames_size(tags: Tags) -> int:
    """Return how many bytes `tags` take up in an ID3 tag, whatever the chapters' times."""
    return len(_frames(tags, [(0, 0)] * len(tags.chapters)))


def fill_tag(path: Path, tags: Tags, spans_ms: Spans) -> None:
    """Write tags and chapter times into a file's padded ID3 tag, so that no audio has to move."""
    frames = _frames(tags, spans_ms)
    with path.open("r+b") as file:
        size_digits = file.read(_HEADER_BYTES)[-4:]
        space = sum(digit << 7 * place for place, digit in enumerate(reversed(size_digits)))
        assert space >= len(frames)
        file.write(frames.ljust(space, b"\0"))


def _frames(tags: Tags, spans_ms: Spans) -> bytes:
    frames = list(_book_frames(tags))
    if tags.cover:
        frames.append(_frame(b"APIC", _FRONT_COVER + tags.cover.jpeg))
    entries = [b"ch%d\0" % index for index in range(len(tags.chapters))]
    frames += _contents(entries)
    for entry, title, span in zip(entries, tags.chapters, spans_ms, strict=False):
        times = struct.pack(">4I", *span, _NO_BYTE_OFFSET, _NO_BYTE_OFFSET)
        frames.append(_frame(b"CHAP", entry + times + _text(b"TIT2", storable(title))))
    return b"".join(frames)


def _book_frames(tags: Tags) -> Iterator[bytes]:
    texts, language = tags.texts(), tags.language_code()
    for name, text in texts.items():
        if name in _TEXT_FRAMES:
            yield _text(_TEXT_FRAMES[name], text)
        elif name in _USER_FRAMES:
            yield _text(b"TXXX", name.upper(), text)
    yield _text(b"TXXX", "ITUNESMEDIATYPE", "Audiobook")
    # iTunes and its heirs show a comment only if it is marked as English.
    yield _frame(b"COMM", b"\x01eng" + _utf16("") + _utf16(texts["comment"]))
    if language != UNKNOWN_LANGUAGE:
        yield _text(b"TLAN", language)
    if date := _DATE.match(tags.date):
        year, month, day = date.groups()
        yield _text(b"TYER", year)
        if day:
            yield _text(b"TDAT", day + month)


def _contents(entries: list[bytes]) -> list[bytes]:
    def table(name: bytes, flags: int, children: list[bytes]) -> bytes:
        return _frame(b"CTOC", name + bytes([flags, len(children)]) + b"".join(children))

    if len(entries) <= MOST_LISTED:
        return [table(b"toc\0", _ORDERED | _TOP_LEVEL, entries)] if entries else []
    parts = {
        b"part%d\0" % (number * MOST_LISTED): list(part)
        for number, part in enumerate(batched(entries, MOST_LISTED, strict=False))
    }
    return _contents(list(parts)) + [table(name, _ORDERED, part) for name, part in parts.items()]


def _text(name: bytes, *texts: str) -> bytes:
    return _frame(name, b"\x01" + b"".join(map(_utf16, texts)))


def _utf16(text: str) -> bytes:
    return f"\ufeff{text}\0".encode("utf-16-le")


def _frame(name: bytes, body: bytes) -> bytes:
    return struct.pack(">4sIH", name, len(body), 0) + body

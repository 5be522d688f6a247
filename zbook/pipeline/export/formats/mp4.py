"""What FFmpeg leaves undone in an m4b.

The tags are written here because FFmpeg writes either standard atoms or free-form ones, never
both, and the publisher and language have no standard atom that libraries read.
"""

import os
import struct
from pathlib import Path
from typing import IO

from zbook.pipeline.export.tags import Tags

_HEADER_BYTES = 8
_BINARY, _UTF8, _JPEG, _INTEGER = 0, 1, 13, 21
_AUDIOBOOK = b"\2"
_MOST_TRACKS = 2**16 - 1
_MOST_NERO_TITLE_BYTES = 255
_ELLIPSIS = "…".encode()
_ATOMS = (
    ("title", b"\xa9nam"),
    ("album", b"\xa9alb"),
    ("artist", b"\xa9ART"),
    ("album_artist", b"aART"),
    ("composer", b"\xa9wrt"),
    ("narrator", b"\xa9nrt"),
    ("genre", b"\xa9gen"),
    ("grouping", b"\xa9grp"),
    ("album_sort", b"soal"),
    ("description", b"desc"),
    ("description", b"ldes"),
    ("comment", b"\xa9cmt"),
    ("date", b"\xa9day"),
)
_FREE_FORM = {
    "series": b"SERIES",
    "series_part": b"SERIES-PART",
    "publisher": b"PUBLISHER",
    "language": b"LANGUAGE",
}


def room_for(tags: Tags) -> int:
    return len(_item_list(tags)) + _HEADER_BYTES


def fill_tags(path: Path, tags: Tags) -> None:
    """Overwrite the file's padded item list in place, so that no audio has to move."""
    items = _item_list(tags)
    with path.open("r+b") as file:
        for name in (b"moov", b"udta", b"meta"):
            _enter(file, name)
        file.seek(4, os.SEEK_CUR)  # The version and flags of "meta".
        spare = _enter(file, b"ilst") - len(items)
        file.seek(-_HEADER_BYTES, os.SEEK_CUR)
        file.write(items + _box(b"free", bytes(spare - _HEADER_BYTES)))


def mend_nero_titles(path: Path, titles: list[bytes]) -> None:
    """FFmpeg cuts a long title in the Nero list even inside a character, which readers refuse."""
    with path.open("r+b") as file:
        for name in (b"moov", b"udta", b"chpl"):
            _enter(file, name)
        file.seek(9, os.SEEK_CUR)  # The version, flags and count.
        for title in titles:
            file.seek(9, os.SEEK_CUR)  # The start, and the title's length.
            if len(title) > _MOST_NERO_TITLE_BYTES:
                kept = title[: _MOST_NERO_TITLE_BYTES - len(_ELLIPSIS)].decode(errors="ignore")
                file.write((kept.encode() + _ELLIPSIS).ljust(_MOST_NERO_TITLE_BYTES))
            else:
                file.seek(len(title), os.SEEK_CUR)


def _enter(file: IO[bytes], wanted: bytes) -> int:
    """Pass over boxes up to the body of this one, and give its size."""
    while True:
        size, name = struct.unpack(">I4s", file.read(_HEADER_BYTES))
        if name == wanted:
            return int(size)
        file.seek(size - _HEADER_BYTES, os.SEEK_CUR)


def _item_list(tags: Tags) -> bytes:
    texts = {name: _data(_UTF8, text.encode()) for name, text in tags.texts().items()}
    items = [_box(atom, texts[name]) for name, atom in _ATOMS if name in texts]
    items.append(_box(b"stik", _data(_INTEGER, _AUDIOBOOK)))
    if tags.track:
        number, _, total = tags.track.partition("/")
        counts = (min(int(count or 0), _MOST_TRACKS) for count in (number, total))
        items.append(_box(b"trkn", _data(_BINARY, struct.pack(">2x2H2x", *counts))))
    owner = _box(b"mean", bytes(4) + b"com.apple.iTunes")
    items += [
        _box(b"----", owner + _box(b"name", bytes(4) + label) + texts[name])
        for name, label in _FREE_FORM.items()
        if name in texts
    ]
    if tags.cover:
        items.append(_box(b"covr", _data(_JPEG, tags.cover.jpeg)))
    return _box(b"ilst", b"".join(items))


def _data(kind: int, value: bytes) -> bytes:
    return _box(b"data", struct.pack(">I4x", kind) + value)


def _box(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", _HEADER_BYTES + len(body), name) + body

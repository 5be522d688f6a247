"""Writes a 16-bit wav. Its INFO list holds few tags, so an ID3 chunk has them all."""

import struct
from collections.abc import Sequence
from pathlib import Path

from zbook.errors import ZbookError
from zbook.pipeline.export.encode import Encoding, Packets
from zbook.pipeline.export.formats import id3
from zbook.pipeline.export.mux import Spans, spans_of
from zbook.pipeline.export.tags import Tags

_PCM, _CHANNELS, _SAMPLE_BYTES = 1, 1, 2
_MOST_BYTES = 2**32 - 1
_INFO = {
    "title": b"INAM",
    "album": b"IPRD",
    "artist": b"IART",
    "track": b"IPRT",
    "genre": b"IGNR",
    "comment": b"ICMT",
    "language": b"ILNG",
    "date": b"ICRD",
}


def write(path: Path, encoding: Encoding, tags: Tags, chapters: Sequence[Packets]) -> Spans:
    with path.open("wb") as file:
        file.write(_header(encoding.rate, 0, 0))
        lengths = [sum(map(file.write, chapter())) // _SAMPLE_BYTES for chapter in chapters]
        spans = spans_of(lengths, encoding.rate)
        # After the sound, since simple readers expect that to start at byte 44.
        file.write(_info(tags) + _chunk(b"id3 ", id3.whole_tag(tags, spans)))
        size = file.tell() - 8
        if size > _MOST_BYTES:
            raise ZbookError("This is more sound than a wav's 4 GB can hold. Use --format flac.")
        file.seek(0)
        file.write(_header(encoding.rate, size, sum(lengths) * _SAMPLE_BYTES))
    return spans


def _header(rate: int, size: int, sound_bytes: int) -> bytes:
    layout = (_PCM, _CHANNELS, rate, rate * _SAMPLE_BYTES, _SAMPLE_BYTES, 8 * _SAMPLE_BYTES)
    return (
        struct.pack("<4sI4s", b"RIFF", size, b"WAVE")
        + _chunk(b"fmt ", struct.pack("<2H2I2H", *layout))
        + struct.pack("<4sI", b"data", sound_bytes)
    )


def _info(tags: Tags) -> bytes:
    texts = tags.texts().items()
    items = (_chunk(_INFO[name], f"{text}\0".encode()) for name, text in texts if name in _INFO)
    return _chunk(b"LIST", b"INFO" + b"".join(items))


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2)

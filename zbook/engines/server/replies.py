"""Decodes the body of a reply. Decoders accept a cut WAV, so its sizes are checked here."""

import io
import re
import struct
from collections.abc import Mapping

import numpy as np
import soundfile

from zbook.audio import Audio, resample
from zbook.engines.server.failures import Failure

LARGEST_BYTES = 128 << 20
_RATES = range(4000, 384_001)
_SUBTYPES = {"float32": ("FLOAT", 4), "int16": ("PCM_16", 2)}
_CHUNK_HEADER = struct.Struct("<4sI")
_RIFF_HEADER_BYTES = 12
_MOST_CHUNKS = 64
_CUT = "the audio was cut short"


class UnknownFormat(Exception):
    pass


def decode(body: bytes, headers: Mapping[str, str]) -> Audio:
    if not body:
        raise Failure("an empty reply")
    audio = _from_wavs(body) if b"RIFF".startswith(body[:4]) else _from_pcm(body, headers)
    if not len(audio.samples):
        raise Failure("a reply with no samples")
    return audio


def _from_pcm(body: bytes, headers: Mapping[str, str]) -> Audio:
    try:
        subtype, width = _SUBTYPES[headers["X-Audio-Format"].lower()]
        rate = int(headers["X-Audio-Sample-Rate"])
        channels = int(headers.get("X-Audio-Channels", 1))
    except KeyError, ValueError:
        raise UnknownFormat from None
    if rate not in _RATES or channels not in (1, 2):
        raise UnknownFormat
    if len(body) % (width * channels):
        raise Failure(_CUT)
    return _read(
        body, format="RAW", subtype=subtype, endian="LITTLE", samplerate=rate, channels=channels
    )


def _from_wavs(body: bytes) -> Audio:
    """Join the WAV files in a body, as a server may send one for each piece of the text."""
    pieces, rest = [], memoryview(body)
    while rest:
        audio, rest = _first_wav(rest)
        pieces.append(audio)
    rate = pieces[0].rate
    return Audio(np.concatenate([resample(p, rate).samples for p in pieces]), rate)


def _first_wav(body: memoryview) -> tuple[Audio, memoryview]:
    start, size, frame_bytes = _find_samples(body)
    # A streaming server writes 0 or a huge number before it knows the size.
    if size <= LARGEST_BYTES and start + size > len(body):
        raise Failure(_CUT)
    rest = _after_tags(body[start + size + size % 2 :]) if size <= LARGEST_BYTES else None
    if rest is None:
        size, rest = len(body) - start, body[:0]
    if size % frame_bytes:
        raise Failure(_CUT)
    riff = _CHUNK_HEADER.pack(b"RIFF", start + size - _CHUNK_HEADER.size)
    data = _CHUNK_HEADER.pack(b"data", size)
    header = body[_CHUNK_HEADER.size : start - _CHUNK_HEADER.size]
    return _read(b"".join((riff, header, data, body[start : start + size]))), rest


def _find_samples(wav: memoryview) -> tuple[int, int, int]:
    """Parse a WAV header, and return its samples' offset, their size and the bytes per frame."""
    at, frame_bytes = _RIFF_HEADER_BYTES, 0
    try:
        for _ in range(_MOST_CHUNKS):
            name, size = _CHUNK_HEADER.unpack_from(wav, at)
            at += _CHUNK_HEADER.size
            if name == b"fmt ":
                (frame_bytes,) = struct.unpack_from("<12xH", wav, at)
            elif name == b"data" and frame_bytes:
                return at, size, frame_bytes
            at += size + size % 2
    except struct.error:
        raise Failure(_CUT) from None
    raise Failure("a damaged WAV")


def _after_tags(rest: memoryview) -> memoryview | None:
    """Return the next WAV of a streamed reply, past this one's tags, or None if more is there."""
    for _ in range(_MOST_CHUNKS):
        if b"RIFF".startswith(rest[:4]):
            return rest
        if len(rest) < _CHUNK_HEADER.size:
            break
        name, size = _CHUNK_HEADER.unpack_from(rest)
        if not re.fullmatch(rb"[\w ]{4}", name) or _CHUNK_HEADER.size + size > len(rest):
            break
        rest = rest[_CHUNK_HEADER.size + size + size % 2 :]
    return None


def _read(file: bytes, **layout: str | int) -> Audio:
    try:
        samples, rate = soundfile.read(io.BytesIO(file), dtype="float32", always_2d=True, **layout)
    except soundfile.SoundFileError:
        raise Failure("a damaged WAV") from None
    if rate not in _RATES:
        raise Failure("a damaged WAV")
    return Audio(samples.mean(axis=1), rate)

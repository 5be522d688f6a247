"""Encodes sound as bytes that can be played before the rest exists."""

from typing import NamedTuple

from zbook.audio import Audio, to_frame
from zbook.pipeline.export.encode import choose_encoding
from zbook.pipeline.export.formats.table import FORMATS


class _StreamFormat(NamedTuple):
    format: str
    muxer: str
    media_type: str
    rate: int | None = None


_STREAMS = {
    name: _StreamFormat(name, format.stream_muxer, format.media_type)
    for name, format in FORMATS.items()
    if format.stream_muxer
} | {
    # OpenAI's speech API also offers two codecs without their containers.
    "aac": _StreamFormat("m4b", "adts", "audio/aac"),
    "pcm": _StreamFormat("wav", "s16le", "audio/pcm", 24_000),
}
MEDIA_TYPES = {name: stream.media_type for name, stream in _STREAMS.items()}
_MUXER_OPTIONS = {"flush_packets": "1", "fflags": "bitexact"}


class _Buffer:
    """Collects a muxer's bytes. It cannot seek, so the muxer marks the length as unknown."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def empty(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class StreamEncoder:
    """Encodes one stream, for one thread at a time."""

    def __init__(self, format: str, source_rate: int) -> None:
        import av

        kind = _STREAMS[format]
        encoding = choose_encoding(kind.format, kind.rate or source_rate, 0)
        self.rate, self._buffer = encoding.rate, _Buffer()
        self._container = av.open(self._buffer, "w", kind.muxer, container_options=_MUXER_OPTIONS)
        stream = self._container.add_stream(encoding.codec, self.rate)
        assert isinstance(stream, av.AudioStream)
        encoding.configure(stream.codec_context)
        self._stream, self._length = stream, 0

    def encode(self, audio: Audio, is_last: bool) -> bytes:
        """Return the bytes that are ready after `audio`, which must be at `self.rate`."""
        for start in range(0, len(audio.samples), self.rate):
            frame = to_frame(audio.samples[start : start + self.rate].clip(-1, 1), self.rate)
            frame.pts, self._length = self._length, self._length + frame.samples
            self._container.mux(self._stream.encode(frame))
        if is_last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        return self._buffer.empty()

"""Encodes sound as bytes that can be played before the rest exists."""

from types import SimpleNamespace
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


class StreamEncoder:
    """Encodes audio piece by piece, to be played as it arrives. It is not thread-safe."""

    def __init__(self, format: str, source_rate: int) -> None:
        import av

        kind = _STREAMS[format]
        encoding = choose_encoding(kind.format, kind.rate or source_rate, 0)
        self.rate, self._ready = encoding.rate, bytearray()
        # This cannot seek, so the muxer marks the length as unknown.
        pipe = SimpleNamespace(write=self._ready.extend)
        self._container = av.open(pipe, "w", kind.muxer, container_options=_MUXER_OPTIONS)
        stream = self._container.add_stream(encoding.codec, self.rate)
        assert isinstance(stream, av.AudioStream)
        encoding.configure(stream.codec_context)
        self._stream, self._length = stream, 0

    def encode(self, audio: Audio, is_last: bool) -> bytes:
        """Add `audio`, which must be at `self.rate`, and return the newly encoded bytes."""
        for start in range(0, len(audio.samples), self.rate):
            frame = to_frame(audio.samples[start : start + self.rate].clip(-1, 1), self.rate)
            frame.pts, self._length = self._length, self._length + frame.samples
            self._container.mux(self._stream.encode(frame))
        if is_last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        ready = bytes(self._ready)
        self._ready.clear()
        return ready

"""Sound to bytes that can be played before the rest exists."""

from zbook.audio import Audio, to_frame
from zbook.pipeline.export.encode import Encoding, choose_encoding

PCM_RATE = 24_000
MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "aac": "audio/aac",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "pcm": "audio/pcm",
}
_CONTAINERS = {"aac": "adts", "pcm": "s16le"}
_MUXER_OPTIONS = {"flush_packets": "1", "fflags": "bitexact"}


class _Outbox:
    """It cannot seek, so muxers mark the length as unknown."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def empty(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class StreamEncoder:
    """For use by one thread at a time."""

    def __init__(self, format: str, source_rate: int) -> None:
        import av

        encoding = _encoding(format, source_rate)
        self.rate, self._outbox = encoding.rate, _Outbox()
        self._container = av.open(
            self._outbox, "w", _CONTAINERS.get(format, format), container_options=_MUXER_OPTIONS
        )
        stream = self._container.add_stream(encoding.codec, self.rate)
        assert isinstance(stream, av.AudioStream)
        encoding.configure(stream.codec_context)
        self._stream, self._length = stream, 0

    def encode(self, audio: Audio, is_last: bool) -> bytes:
        """`audio` is at this encoder's `rate`."""
        for start in range(0, len(audio.samples), self.rate):
            frame = to_frame(audio.samples[start : start + self.rate].clip(-1, 1), self.rate)
            frame.pts, self._length = self._length, self._length + frame.samples
            self._container.mux(self._stream.encode(frame))
        if is_last:
            self._container.mux(self._stream.encode(None))
            self._container.close()
        return self._outbox.empty()


def _encoding(format: str, source_rate: int) -> Encoding:
    if format == "pcm":
        return choose_encoding("wav", PCM_RATE, 0)
    return choose_encoding("m4b" if format == "aac" else format, source_rate, 0)

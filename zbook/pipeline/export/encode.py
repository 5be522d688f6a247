"""Sound to packets. Runs of packets with one Encoding can be joined as they are."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from zbook.audio import to_frame
from zbook.errors import UsageError

if TYPE_CHECKING:
    import av
    import numpy as np
    from numpy.typing import NDArray

FORMATS = ("m4b", "mp3", "opus", "flac", "wav")
FLAC_BLOCK = 4096
# Long, since a book needs no low latency and each packet costs time to copy.
OPUS_PACKET_MS = 60

Packets = Callable[[], Iterable[bytes]]
"""Waits for a chapter and gives its packets. It may be called more than once."""

_RATES = (22050, 24000, 32000, 44100, 48000)
_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MOST_AAC_BITS_PER_SAMPLE = 6
_MOST_SAMPLES = {
    # Some players count an MP4's samples in a signed 32-bit number.
    "m4b": 2**31 - 1,
    "flac": 2**36 - 1,
    # The size field has 32 bits, and the tags and cover count too.
    "wav": (2**32 - 2**24) // 2,
}
# A packet's length must fit in two bytes, even if it is not compressed.
_MOST_FRAME_SAMPLES = 2**15 - 1


@dataclass(frozen=True)
class _Codec:
    name: str
    sample_format: str
    default_kbps: int = 0
    kbps: Sequence[int] = ()
    options: tuple[tuple[str, str], ...] = ()


_CODECS = {
    "m4b": _Codec("aac", "fltp", 64, range(16, 257)),
    "mp3": _Codec("libmp3lame", "fltp", 64, sorted({*_MPEG1_KBPS, *_MPEG2_KBPS})),
    "opus": _Codec("libopus", "flt", 32, range(8, 257), (("frame_duration", str(OPUS_PACKET_MS)),)),
    "flac": _Codec("flac", "s16", options=(("frame_size", str(FLAC_BLOCK)),)),
    "wav": _Codec("pcm_s16le", "s16"),
}


@dataclass(frozen=True)
class Encoding:
    format: str
    rate: int
    bit_rate: int = 64_000
    """Zero if the format is lossless."""

    @property
    def codec(self) -> str:
        return _CODECS[self.format].name

    @property
    def bytes_per_second(self) -> float:
        """Of the finished file, erring on the large side."""
        bytes_per_sample = {"flac": 1.3, "wav": 2}.get(self.format)
        return self.rate * bytes_per_sample if bytes_per_sample else self.bit_rate / 8 * 1.1

    def configure(self, encoder: av.AudioCodecContext) -> None:
        codec = _CODECS[self.format]
        encoder.sample_rate = self.rate
        encoder.bit_rate = self.bit_rate
        encoder.layout = "mono"
        encoder.format = codec.sample_format
        encoder.options = dict(codec.options)


def check_bitrate(format: str, kbps: int | None) -> None:
    possible = _CODECS[format].kbps
    if kbps is None or kbps in possible:
        return
    if not possible:
        raise UsageError(
            f"{format} is lossless and has no bit rate. Drop --bitrate, or write m4b, mp3 or opus."
        )
    if isinstance(possible, range):
        choices = f"from {possible[0]} to {possible[-1]}"
    else:
        choices = "one of " + ", ".join(map(str, possible))
    raise UsageError(f"{format} cannot have {kbps} kbit/s. Choose a --bitrate {choices}.")


def choose_encoding(
    format: str, source_rate: int, seconds: float, kbps: int | None = None
) -> Encoding:
    """The rate that keeps all of the sound, unless the bit rate or an m4b's length forbids it."""
    check_bitrate(format, kbps)
    kbps = kbps or _CODECS[format].default_kbps
    if not kbps:
        return Encoding(format, source_rate, 0)
    rates = [rate for rate in _RATES if _gives(format, rate, kbps)]
    if format == "m4b":
        rates = [rate for rate in rates if rate * seconds <= _MOST_SAMPLES[format]] or rates[:1]
    rate = next((rate for rate in rates if rate >= source_rate), rates[-1])
    return Encoding(format, rate, kbps * 1000)


def _gives(format: str, rate: int, kbps: int) -> bool:
    """Asked for a bit rate that the sample rate cannot have, encoders quietly use another."""
    if format == "m4b":
        return kbps * 1000 <= rate * _MOST_AAC_BITS_PER_SAMPLE
    if format == "opus":
        return rate in (24000, 48000)
    if rate < 32000:
        return kbps in _MPEG2_KBPS
    # Whoever asks for 192 kbit/s or more, as distributors do, expects 44.1 kHz and not 32.
    return kbps in _MPEG1_KBPS and (rate > 32000 or kbps in _MPEG2_KBPS)


def longest_seconds(encoding: Encoding) -> float:
    """What one file can hold and still play to its end."""
    return _MOST_SAMPLES.get(encoding.format, math.inf) / encoding.rate


def encode(blocks: Iterable[NDArray[np.float32]], encoding: Encoding, file: IO[bytes]) -> None:
    """Write each packet after its length, in two bytes. There is at least one."""
    import av
    import numpy as np

    encoder = av.CodecContext.create(encoding.codec, "w")
    assert isinstance(encoder, av.AudioCodecContext)
    encoding.configure(encoder)

    def write(frame: av.AudioFrame | None) -> None:
        for packet in encoder.encode(frame):
            if packet.size:
                file.write(packet.size.to_bytes(2) + bytes(packet))

    length = 0
    for block in blocks:
        length += len(block)
        for start in range(0, len(block), _MOST_FRAME_SAMPLES):
            write(to_frame(block[start : start + _MOST_FRAME_SAMPLES].clip(-1, 1), encoding.rate))
    # A FLAC stream may have a short frame only at its very end.
    short = -length % FLAC_BLOCK if encoding.format == "flac" else 0
    if padding := short if length else FLAC_BLOCK:
        write(to_frame(np.zeros(padding, np.float32), encoding.rate))
    write(None)


def read_packets(file: IO[bytes]) -> Iterator[bytes]:
    while length := file.read(2):
        yield file.read(int.from_bytes(length))

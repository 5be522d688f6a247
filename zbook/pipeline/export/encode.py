"""Encodes sound as packets. Chapters with the same Encoding can be joined as they are."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from zbook.audio import Samples, to_frame
from zbook.errors import UsageError
from zbook.pipeline.export.formats.table import FORMATS, in_words

if TYPE_CHECKING:
    import av

Packets = Callable[[], Iterable[bytes]]
"""Waits for a chapter and returns its packets. It may be called more than once."""

# Enough for a packet in any format.
_EMPTY_CHAPTER_SAMPLES = 4096
# A packet's length must fit in two bytes, even if it is not compressed.
_MOST_FRAME_SAMPLES = 2**15 - 1


@dataclass(frozen=True)
class Encoding:
    format: str
    rate: int
    bit_rate: int = 64_000
    """In bit/s, or zero if the format is lossless."""

    @property
    def codec(self) -> str:
        return FORMATS[self.format].codec

    @property
    def bytes_per_second(self) -> float:
        """Return a generous estimate of the finished file's size per second."""
        bytes_per_sample = FORMATS[self.format].bytes_per_sample
        return self.rate * bytes_per_sample if bytes_per_sample else self.bit_rate / 8 * 1.1

    def configure(self, encoder: av.AudioCodecContext) -> None:
        encoder.sample_rate = self.rate
        encoder.bit_rate = self.bit_rate
        encoder.layout = "mono"
        encoder.format = FORMATS[self.format].sample_format
        encoder.options = dict(FORMATS[self.format].codec_options)


def check_bitrate(format: str, kbps: int | None) -> None:
    possible = sorted({each for some in FORMATS[format].kbps_by_rate.values() for each in some})
    if kbps is None or kbps in possible:
        return
    if not possible:
        lossy = in_words(name for name, other in FORMATS.items() if other.kbps_by_rate)
        raise UsageError(
            f"{format} is lossless and has no bit rate. Drop --bitrate, or write {lossy}."
        )
    if len(possible) == possible[-1] - possible[0] + 1:
        choices = f"from {possible[0]} to {possible[-1]}"
    else:
        choices = "one of " + ", ".join(map(str, possible))
    raise UsageError(f"{format} cannot have {kbps} kbit/s. Choose a --bitrate {choices}.")


def choose_encoding(
    format: str, source_rate: int, seconds: float, kbps: int | None = None
) -> Encoding:
    """Return an Encoding with the format's lowest sample rate that is at least `source_rate`.

    A lower one is chosen if the bit rate requires it, or if that fits `seconds` into one file.
    """
    check_bitrate(format, kbps)
    kbps = kbps or FORMATS[format].default_kbps
    if not kbps:
        return Encoding(format, source_rate, 0)
    rates = [rate for rate, possible in FORMATS[format].kbps_by_rate.items() if kbps in possible]
    rates = [rate for rate in rates if rate * seconds <= FORMATS[format].most_samples] or rates[:1]
    rate = next((rate for rate in rates if rate >= source_rate), rates[-1])
    return Encoding(format, rate, kbps * 1000)


def longest_seconds(encoding: Encoding) -> float:
    return FORMATS[encoding.format].most_samples / encoding.rate


def encode(blocks: Iterable[Samples], encoding: Encoding, file: IO[bytes]) -> None:
    """Compress samples, and write each resulting packet to `file` after its length in two bytes."""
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
    short = -length % FORMATS[encoding.format].block_samples
    if padding := short if length else _EMPTY_CHAPTER_SAMPLES:
        write(to_frame(np.zeros(padding, np.float32), encoding.rate))
    write(None)


def read_packets(file: IO[bytes]) -> Iterator[bytes]:
    while length := file.read(2):
        yield file.read(int.from_bytes(length))

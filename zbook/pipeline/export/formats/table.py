"""The table of output formats. `zbook --help` reads it, so it imports nothing heavy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

FLAC_BLOCK = 4096
# Long, since a book needs no low latency and each packet costs time to copy.
OPUS_PACKET_MS = 60

_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)


@dataclass(frozen=True, kw_only=True)
class Format:
    writer: str
    """The module beside this one whose `write(path, encoding, tags, chapters)` makes the file."""
    media_type: str
    codec: str
    sample_format: str
    codec_options: Mapping[str, str] = field(default_factory=dict)
    kbps_by_rate: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """The sample rates, rising, each with its bit rates. It is empty if the format is lossless.

    An encoder that is asked for any other pair quietly uses another bit rate.
    """
    default_kbps: int = 0
    bytes_per_sample: float = 0
    """The most space that a lossless format takes."""
    most_samples: float = math.inf
    """How many samples one file can hold and still play to its end."""
    loss_db: float = 0
    """How much quieter encoding makes speech."""
    block_samples: int = 1
    """Each chapter is padded to a multiple of this, so that chapters can be joined."""
    stream_muxer: str | None = None
    """FFmpeg's name for the container, if that can be played while it is written."""
    clip_subtypes: Sequence[str] = ()
    """The sample types in which libsndfile writes a clip, which then keeps its exact length."""


DEFAULT_FORMAT = "m4b"
FORMATS: dict[str, Format] = {
    "m4b": Format(
        writer="mp4",
        media_type="audio/mp4",
        codec="aac",
        sample_format="fltp",
        # AAC spends at most six bits on a sample.
        kbps_by_rate={
            rate: range(16, min(256, rate * 6 // 1000) + 1)
            for rate in (22050, 24000, 32000, 44100, 48000)
        },
        default_kbps=64,
        # Some players count an MP4's samples in a signed 32-bit number.
        most_samples=2**31 - 1,
    ),
    "mp3": Format(
        writer="mp3",
        media_type="audio/mpeg",
        codec="libmp3lame",
        sample_format="fltp",
        kbps_by_rate={
            22050: _MPEG2_KBPS,
            24000: _MPEG2_KBPS,
            # Whoever asks for 192 kbit/s or more, as distributors do, expects 44.1 kHz.
            32000: [kbps for kbps in _MPEG1_KBPS if kbps < 192],
            44100: _MPEG1_KBPS,
            48000: _MPEG1_KBPS,
        },
        default_kbps=64,
        loss_db=0.4,
        stream_muxer="mp3",
    ),
    "opus": Format(
        writer="opus",
        media_type="audio/ogg",
        codec="libopus",
        sample_format="flt",
        codec_options={"frame_duration": str(OPUS_PACKET_MS)},
        kbps_by_rate={24000: range(8, 257), 48000: range(8, 257)},
        default_kbps=32,
        loss_db=0.6,
        stream_muxer="opus",
    ),
    "flac": Format(
        writer="flac",
        media_type="audio/flac",
        codec="flac",
        sample_format="s16",
        codec_options={"frame_size": str(FLAC_BLOCK)},
        bytes_per_sample=1.3,
        most_samples=2**36 - 1,
        # A FLAC stream may have a short frame only at its very end.
        block_samples=FLAC_BLOCK,
        stream_muxer="flac",
        clip_subtypes=("PCM_16",),
    ),
    "wav": Format(
        writer="wav",
        media_type="audio/wav",
        codec="pcm_s16le",
        sample_format="s16",
        bytes_per_sample=2,
        # The size field has 32 bits, and the tags and cover count too.
        most_samples=(2**32 - 2**24) // 2,
        stream_muxer="wav",
        clip_subtypes=("PCM_16", "FLOAT"),
    ),
}


def in_words(names: Iterable[str]) -> str:
    """Join names as in "m4b, mp3 or opus"."""
    return " or ".join(", ".join(names).rsplit(", ", 1))

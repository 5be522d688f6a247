"""Reads, resamples and filters mono audio. NumPy and PyAV load only when they are used."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from zbook.errors import ZbookError

if TYPE_CHECKING:
    import av
    import numpy as np
    from numpy.typing import NDArray

# FFmpeg's default filter is a quarter as long, and lets the top of the band alias.
_RESAMPLER_OPTIONS = "filter_size=128:cutoff=0.97"
_FADE_SECONDS = 0.005

type Samples = NDArray[np.float32]


@dataclass(frozen=True)
class Mark:
    """Ties a character offset in a take's text to the time in its audio where it is spoken."""

    offset: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Audio:
    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @property
    def is_sound(self) -> bool:
        """Return whether this audio has at least one sample, and none is NaN or infinite."""
        import numpy as np

        return len(self.samples) > 0 and bool(np.isfinite(self.samples).all())


@dataclass(frozen=True)
class Flac:
    """Holds a take both as the bytes of a FLAC file and as the audio that they decode to."""

    content: bytes
    audio: Audio

    @classmethod
    def encode(cls, audio: Audio) -> Flac:
        import numpy as np

        pcm = (audio.samples * 2**15).round().clip(-(2**15), 2**15 - 1).astype("<i2")
        content = sound_file(pcm, audio.rate, "FLAC", "PCM_16")
        return cls(content, Audio(np.multiply(pcm, 2.0**-15, dtype=np.float32), audio.rate))

    @classmethod
    def decode(cls, content: bytes) -> Flac:
        import soundfile

        return cls(content, Audio(*soundfile.read(io.BytesIO(content), dtype="float32")))


def read_audio(path: Path, rate: int, max_seconds: float | None = None) -> Audio:
    """Read the sound of any common audio or video file, with its channels averaged."""
    import av

    try:
        # Given a name, FFmpeg would take what comes before a colon for a protocol.
        with path.open("rb") as file:
            audio = _decode(file, max_seconds)
    except av.FFmpegError as error:
        raise ZbookError(
            f"{path} is damaged or is not audio. Use a WAV, FLAC, MP3, M4A or Ogg file."
        ) from error
    except OSError as error:
        raise ZbookError(f"Cannot read {path}: {error.strerror}.") from error
    if audio is None:
        raise ZbookError(f"{path} holds no audio. Use a WAV, FLAC, MP3, M4A or Ogg file.")
    return resample(audio, rate)


def resample(audio: Audio, rate: int) -> Audio:
    """Convert the sound to another rate, neither shifted in time nor changed in length."""
    if audio.rate == rate:
        return audio
    import numpy as np

    # The silence pushes the end of the sound through the filter, however short the sound is.
    padded = Audio(np.pad(audio.samples, (0, audio.rate // 10)), audio.rate)
    length = round(len(audio.samples) * rate / audio.rate)
    return Audio(filtered(padded, length, aresample=f"{rate}:{_RESAMPLER_OPTIONS}"), rate)


def filtered(audio: Audio, length: int, **filters: str) -> Samples:
    """Run `audio` through FFmpeg's filters, in order, and return the first `length` samples."""
    import av.filter

    if not length:
        return audio.samples[:0]
    graph = av.filter.Graph()
    graph.threads = 1  # One channel cannot use more, and starting them costs time.
    graph.link_nodes(
        graph.add("abuffer", f"sample_rate={audio.rate}:sample_fmt=fltp:channel_layout=mono"),
        *(graph.add(name, options) for name, options in filters.items()),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(length)
    graph.push(to_frame(audio.samples, audio.rate))
    graph.push(None)
    frame = graph.pull()
    assert isinstance(frame, av.AudioFrame)
    return frame.to_ndarray()[0].astype("float32", copy=False)


def fade_edges(audio: Audio) -> Audio:
    """Fade the audio in and out, too briefly to hear, so that a join with silence has no click."""
    import numpy as np

    samples = audio.samples.copy()
    fade = min(round(_FADE_SECONDS * audio.rate), len(samples) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, fade, dtype=np.float32)) ** 2
    samples[:fade] *= ramp
    samples[len(samples) - fade :] *= ramp[::-1]
    return Audio(samples, audio.rate)


def to_frame(samples: Samples, rate: int) -> av.AudioFrame:
    import av
    import numpy as np

    plane = np.ascontiguousarray(samples, np.float32)[None]
    frame = av.AudioFrame.from_ndarray(plane, format="fltp", layout="mono")
    frame.sample_rate = rate
    return frame


def _decode(file: BinaryIO, max_seconds: float | None) -> Audio | None:
    import av
    import numpy as np

    pieces: list[Samples] = []
    length, limit, rate = 0, None, 0
    # With no protocol allowed, a playlist cannot make FFmpeg fetch what it lists.
    with av.open(file, "r", container_options={"protocol_whitelist": "none"}) as source:
        for frame in _frames(source):
            rate = frame.sample_rate
            pieces.append(frame.to_ndarray().reshape(frame.samples, -1).mean(1, np.float32))
            length += frame.samples
            limit = None if max_seconds is None else round(max_seconds * rate)
            if limit is not None and length >= limit:
                break
    return Audio(np.concatenate(pieces)[:limit], rate) if pieces else None


def _frames(source: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """Decode a media file's audio into float frames, all at the first frame's sample rate."""
    import av

    if not source.streams.audio:
        return
    kind: tuple[str, str, int] | None = None
    rate, to_float = None, av.AudioResampler()
    for packet in source.demux(source.streams.audio[0]):
        # Players pass over what does not decode, such as a stray tag inside an mp3.
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                rate = rate or frame.sample_rate
                previous, kind = kind, (frame.format.name, frame.layout.name, frame.sample_rate)
                if kind != previous:
                    # Interleaved, because PyAV mishandles frames of eight or more planes.
                    to_float = av.AudioResampler(format="flt", rate=rate)
                yield from to_float.resample(frame)


def sound_file(samples: NDArray[Any], rate: int, format: str, subtype: str) -> bytes:
    """Encode samples as an audio file in memory, as libsndfile hides why a disk write failed."""
    import soundfile

    encoded = io.BytesIO()
    # On the main thread, a Ctrl-C would be raised inside libsndfile's callbacks, and be lost.
    with ThreadPoolExecutor(1) as aside:
        aside.submit(soundfile.write, encoded, samples, rate, subtype, format=format).result()
    return encoded.getvalue()

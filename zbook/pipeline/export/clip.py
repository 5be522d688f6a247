"""One short piece of sound to a file."""

import io
from pathlib import Path

from zbook.audio import Audio, resample, sound_file
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.export.encode import FORMATS, choose_encoding, encode, read_packets
from zbook.pipeline.export.mux import mux
from zbook.pipeline.export.tags import Tags
from zbook.pipeline.export.target import writing
from zbook.storage import atomic_write

# These keep their exact length, and need no tags.
_LOSSLESS = ("wav", "flac")


def clip_format(path: Path) -> str:
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        choices = ", ".join(f".{format}" for format in FORMATS)
        raise UsageError(f"Cannot tell the format of {path}. End the name in one of {choices}.")
    return format


def write_audio(path: Path, audio: Audio, exact: bool = False, kbps: int | None = None) -> None:
    """The extension picks the format. With `exact`, a wav holds the float32 samples unchanged."""
    format = clip_format(path)
    if format != "wav" and not len(audio.samples):
        raise ZbookError(f"There is no sound to write to {path}. Try another text or seed.")
    with writing(path), atomic_write(path) as scratch:
        if format not in _LOSSLESS:
            encoded = io.BytesIO()
            encoding = choose_encoding(format, audio.rate, audio.seconds, kbps)
            encode([resample(audio, encoding.rate).samples], encoding, encoded)
            encoded.seek(0)
            packets = list(read_packets(encoded))
            mux(scratch, encoding, Tags(title=path.stem), [lambda: packets])
            return
        if exact and format == "wav":
            samples, subtype = audio.samples, "FLOAT"
        else:
            samples, subtype = audio.samples.clip(-1, 1), "PCM_16"
        scratch.write_bytes(sound_file(samples, audio.rate, format, subtype))

"""Writes one short piece of sound to a file."""

import io
from pathlib import Path

from zbook.audio import Audio, resample, sound_file
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.export.encode import choose_encoding, encode, read_packets
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.mux import mux
from zbook.pipeline.export.tags import Tags
from zbook.pipeline.export.target import writing
from zbook.storage import atomic_write


def clip_format(path: Path) -> str:
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        choices = ", ".join(f".{format}" for format in FORMATS)
        raise UsageError(f"Cannot tell the format of {path}. End the name in one of {choices}.")
    return format


def write_audio(path: Path, audio: Audio, exact: bool = False, kbps: int | None = None) -> None:
    """Write `audio` in the format of the path's extension. With `exact`, a wav holds float32."""
    format = clip_format(path)
    subtypes = FORMATS[format].clip_subtypes
    # Only a format that stores raw samples makes a valid file from none.
    is_raw = "FLOAT" in subtypes
    if not is_raw and not len(audio.samples):
        raise ZbookError(f"There is no sound to write to {path}. Try another text or seed.")
    with writing(path), atomic_write(path) as scratch:
        if not subtypes:
            encoded = io.BytesIO()
            encoding = choose_encoding(format, audio.rate, audio.seconds, kbps)
            encode([resample(audio, encoding.rate).samples], encoding, encoded)
            encoded.seek(0)
            packets = list(read_packets(encoded))
            mux(scratch, encoding, Tags(title=path.stem), [lambda: packets])
            return
        if exact and is_raw:
            samples, subtype = audio.samples, "FLOAT"
        else:
            samples, subtype = audio.samples.clip(-1, 1), subtypes[0]
        scratch.write_bytes(sound_file(samples, audio.rate, format, subtype))

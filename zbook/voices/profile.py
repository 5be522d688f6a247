"""Reads and writes `.zonos` files, the NumPy archives that other ZONOS2 tools use too."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from zbook.errors import ZbookError
from zbook.voices.voice import PROFILE_ENGINE, Voice

COMPAT = "zonos2-bf16/ecapa-tdnn+lda/v1"
LARGEST_BYTES = 1 << 20
_UNREADABLE = (zipfile.BadZipFile, KeyError, ValueError, EOFError, AttributeError, MemoryError)


@dataclass(frozen=True, eq=False)
class Profile:
    lda: NDArray[np.float32]
    xvector: NDArray[np.float32] | None = None
    """The official server needs it. Profiles from other tools lack it."""

    def to_bytes(self) -> bytes:
        members: dict = {"lda": self.lda, "compat": np.array(COMPAT)}
        if self.xvector is not None:
            members["emb"] = self.xvector
        archive = io.BytesIO()
        np.savez(archive, **members)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Profile:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > LARGEST_BYTES:
            raise ValueError("too large for a voice")
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            lda = archive["lda"].astype(np.float32).ravel()
            xvector = archive["emb"].astype(np.float32).ravel() if "emb" in archive else None
        if not (np.isfinite(lda).all() and lda.any()):
            raise ValueError("no usable voice vector")
        return cls(lda, xvector)


def read_voice(path: Path) -> Voice:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_BYTES)
    except OSError as error:
        raise ZbookError(f"Cannot read the voice {path}: {error.strerror}.") from error
    try:
        Profile.from_bytes(content)
    except _UNREADABLE as error:
        raise ZbookError(
            f"{path} is damaged or is not a ZONOS2 voice. "
            "Make one with: zbook voices enroll CLIP -o NAME.zonos"
        ) from error
    return Voice(PROFILE_ENGINE, path.stem, content)

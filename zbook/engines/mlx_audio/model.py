"""Holds what the models of mlx-audio share: finding their files, and asking them to speak."""

import hashlib
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

import mlx.core as mx
import numpy as np
from mlx_audio.tts.utils import load
from numpy.typing import NDArray

from zbook import hub
from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.phonemes import PARAGRAPH
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

Report = Callable[[float], None]
"""Takes the seconds made so far. It raises if the speech is no longer wanted."""
Speech = tuple[NDArray[np.float32], bool]
"""The samples, and whether the model came to an end by itself."""

# Each model takes some of these for commands, and leaves their words unsaid: a style in
# parentheses, a tag or raw phonemes in square brackets, a speaker in braces, a control token.
_BRACKET = r"[()\[\]{}<>（）［］【】]"
_BRACKET_BETWEEN_WORDS = re.compile(rf"(?<=\w)\s*{_BRACKET}\s*(?=\w)")
_NOT_TEXT = re.compile(rf"{_BRACKET}|[\x00-\x1f*†‡|]")
_SPACE_BEFORE_A_MARK = re.compile(r" (?=[,.](?: |$))")
_SAMPLES, _SAMPLE_BYTES = 64, 16384


class ModelAdapter(ABC):
    """Fetches, checks and drives one model. Call `load`, `pieces` and `say` on one thread."""

    title: str
    model_types: tuple[str, ...]
    """The names that its config.json may give, with mlx-audio's own first."""
    can_skip_words: bool
    patterns: tuple[str, ...] = ("*.json", "*.safetensors")
    model: Any = None

    def __init__(self, options: EngineOptions, repo: str) -> None:
        local = options.model_dir
        self.folder = Path(local).expanduser() if local else hub.download(repo, [*self.patterns])
        self.files = [
            path
            for pattern in self.patterns
            for path in sorted(self.folder.glob(pattern)) or [self.folder / pattern]
            if not path.name.startswith(".")
        ]
        with self.reading():
            self.config: dict[str, Any] = json.loads((self.folder / "config.json").read_bytes())
            kind = self.config.get("model_type") or self.config.get("architecture")
            if kind not in self.model_types:
                raise ValueError(f"its config.json is for {kind or 'another model'}")
            for path in self.files:
                if not path.is_file():
                    raise ValueError(f"it has no {path.relative_to(self.folder)}")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        # MLX, NumPy and transformers have no closer base class for a damaged file.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".: ")
            raise ZbookError(
                f"Cannot load {self.title} from {self.folder}: {cause}. "
                "Check --model-dir, or replace that folder with a whole copy of the model."
            ) from error

    @cached_property
    def fingerprint(self) -> str:
        """Return a digest of the model's files. It only samples them, as they hold gigabytes."""
        digest = hashlib.sha256()
        for path in self.files:
            step = max(_SAMPLE_BYTES, path.stat().st_size // _SAMPLES)
            with path.open("rb") as file:
                for start in range(0, path.stat().st_size, step):
                    digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, start))
        return digest.hexdigest()[:16]

    def load(self) -> None:
        if self.model is not None:
            return
        with self.reading():
            # Left to itself, the library guesses the kind of model from the folder's name.
            model = load(self.folder, model_type=self.model_types[0], model_name_parts=[])
        self.after_load(model)
        self.model = model

    def after_load(self, model: Any) -> None:  # noqa: B027
        """Finish setting up a model that mlx-audio has just loaded. By default, do nothing."""

    def pieces(self, request: Request) -> Iterator[tuple[int, str]]:
        """Split a request's text into parts to speak one at a time, and yield (offset, part)."""
        for paragraph in PARAGRAPH.finditer(request.text):
            if any(map(str.isalnum, paragraph[0])):
                yield paragraph.start(), paragraph[0]

    @abstractmethod
    def voice_bytes(self, voice: Voice) -> bytes:
        """Return bytes that identify how a voice sounds. Raise if the model cannot use it."""

    @abstractmethod
    def say(self, text: str, voice: Voice, seconds: float, report: Report) -> Speech: ...


def plain_text(text: str) -> str:
    """Return text on one line, without brackets and symbols that a speech model would misread."""
    text = _NOT_TEXT.sub(" ", _BRACKET_BETWEEN_WORDS.sub(", ", " ".join(text.split())))
    return _SPACE_BEFORE_A_MARK.sub("", " ".join(text.split()))


def to_samples(audio: Any) -> NDArray[np.float32]:
    """Convert an MLX array of audio to NumPy, by way of float32, as NumPy has no bfloat16."""
    return np.array(audio.astype(mx.float32)).reshape(-1)

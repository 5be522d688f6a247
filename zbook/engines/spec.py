import math
from collections.abc import Callable
from dataclasses import dataclass

from zbook.engines.options import EngineOptions
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice


@dataclass(frozen=True)
class BuiltinVoice:
    """Describes a voice that comes with an engine. Details that are not published are None."""

    name: str
    language: str | None = None
    """It is None for a voice that speaks many."""
    accent: str | None = None
    sex: str | None = None


@dataclass(frozen=True)
class Spec:
    module: str
    """The module that has `open_engine(name, options)`. It may be slow to import."""
    rate: int | None
    """The sample rate of its takes, or None if the voice or the server decides."""
    languages: Callable[[Voice], tuple[str, ...] | None] = lambda voice: None
    """Returns a voice's languages as `pace_language` names them, or None if they are unknown."""
    max_seconds: float = math.inf
    max_chars: float = math.inf
    """The most spoken text for one request, which must also fit in `max_seconds`."""
    options: tuple[str, ...] = ()
    """The fields of EngineOptions that it heeds."""
    voices: tuple[BuiltinVoice, ...] = ()
    voice: Callable[[str, str], Voice] | None = Voice
    """Makes a voice from the halves of `engine:name`. None if its voices have no such names."""
    extra: str | None = None
    """The optional extra that it needs."""
    tries_any_language: bool = False
    """Whether a book in another language gets a warning, and not a refusal."""
    model_per_voice: bool = False
    is_downloaded: Callable[[Voice], bool] = lambda voice: False
    settle_tier: Callable[[EngineOptions], EngineOptions] | None = None
    """Fills in the `quant` that suits this machine, which a job then keeps."""
    claims_model_dir: bool = False
    """Whether `--model-dir` and ZBOOK_MODEL_DIR are its own, whatever other engines a book has."""
    counterpart: str | None = None
    """The engine that speaks its voices once `--server` is added or taken away."""

    @property
    def voice_names(self) -> tuple[str, ...]:
        return tuple(voice.name for voice in self.voices)

    def speaks(self, voice: Voice, language: str) -> bool:
        languages = self.languages(voice)
        return languages is None or pace_language(language) in languages

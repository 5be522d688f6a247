"""What an engine declares about itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice


@dataclass(frozen=True)
class BuiltinVoice:
    """Describes a voice that an engine knows by name. What its makers do not state is None."""

    name: str
    language: str | None = None
    """None if it speaks many."""
    accent: str | None = None
    sex: str | None = None


@dataclass(frozen=True)
class Spec:
    module: str
    """The module that has `open_engine(name, options)`. It may be slow to import."""
    rate: int | None
    """Of its takes. None if the voice or the server decides."""
    languages: Callable[[Voice], tuple[str, ...] | None] = lambda voice: None
    """As `pace_language` names them. None if there is no telling."""
    max_seconds: float = math.inf
    max_chars: float = math.inf
    """With `max_seconds`, the most spoken text for one request."""
    options: tuple[str, ...] = ()
    """The fields of EngineOptions that it heeds."""
    voices: tuple[BuiltinVoice, ...] = ()
    voice: Callable[[str, str], Voice] | None = Voice
    """From the two halves of `engine:name`. None if its voices are not named that way."""
    extra: str | None = None
    """The optional extra that it needs."""
    tries_any_language: bool = False
    """If so, a book in another language earns a warning, and not a refusal."""

    @property
    def voice_names(self) -> tuple[str, ...]:
        return tuple(voice.name for voice in self.voices)

    def speaks(self, voice: Voice, language: str) -> bool:
        languages = self.languages(voice)
        return languages is None or pace_language(language) in languages

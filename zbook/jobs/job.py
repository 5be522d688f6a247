"""A job holds everything that is needed to finish a book, with no other file at hand."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from zbook.engines.options import EngineOptions
from zbook.jobs.addresses import content_key
from zbook.pipeline.book import Correction, Metadata
from zbook.pipeline.spoken.lexicon import Lexicon
from zbook.voices.voice import Voice


@dataclass(frozen=True)
class CastVoice:
    """This is one voice of a job, with the settings that it speaks with."""

    voice: Voice
    options: EngineOptions
    identity: str
    """What the engine called this voice, weights and options when the job was made."""
    listen: bool
    pace_key: str


@dataclass(frozen=True)
class Job:
    id: str
    source: str
    """The book's path. It is empty once another book has taken that path."""
    metadata: Metadata
    cast: dict[str | None, CastVoice]
    """The voices, by the name that chunks give. None is the narrator."""
    seed: int
    check: bool
    chars_per_second: float
    max_seconds: float
    choices: dict[str, Any] = field(default_factory=dict)
    """The options that the user has given, by name."""
    lexicon_entries: list[tuple[str, str]] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    digest: str | None = None
    """The digest of the book's file. A job from 0.2.0 has none until it is rendered again."""
    plan_key: str | None = None
    """A digest of all that the plan was made from."""
    name_as_title: str | None = None
    """The title of a book that has none but its file's name, which a new name must not change."""
    is_freed: bool = False
    """Whether the user has freed the takes of the finished job."""
    has_all_chapters: bool = True
    """False for a job from 0.2.0 that was last rendered with `--chapters`."""
    has_whole_lexicon: bool = True
    """False for a job from 0.2.0, which kept only the entries for its credits."""

    @property
    def narrator(self) -> CastVoice:
        return self.cast[None]

    @cached_property
    def lexicon(self) -> Lexicon:
        return job_lexicon(self.lexicon_entries, self.corrections)

    def seconds_of(self, spoken: str) -> float:
        """Return how long the words last at the pace that the job was planned with."""
        return len(spoken) / self.chars_per_second

    def content_of(self, spoken: str, voice: str | None) -> str:
        return content_key(spoken, self.cast[voice].identity, self.seed)


def job_lexicon(entries: list[tuple[str, str]], corrections: list[Correction]) -> Lexicon:
    """Build a lexicon from `entries`, overridden by any pronunciations in `corrections`."""
    said = {each.written: each.replacement for each in corrections if each.kind == "pronunciation"}
    return Lexicon(entries).overruled_by(said) if said else Lexicon(entries)

"""A job: everything that is needed to finish a book, with no other file at hand."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zbook.engines.options import EngineOptions, Sampling
from zbook.jobs.takes import content_key
from zbook.pipeline.book import Metadata
from zbook.pipeline.export import Edition, Target
from zbook.pipeline.master import Mastering
from zbook.pipeline.stitch import Gaps
from zbook.voices.voice import Voice


@dataclass(frozen=True)
class Role:
    """The settings in which another voice differs from the narrator."""

    options: EngineOptions
    identity: str
    listen: bool
    pace_key: str


@dataclass(frozen=True)
class Settings:
    options: EngineOptions
    identity: str
    """What the engine called this voice, weights and options when the job was made."""
    seed: int
    check: bool
    listen: bool
    chars_per_second: float
    max_seconds: float
    pace_key: str
    whole_book: bool
    """False if only some chapters were selected."""
    target: Target
    gaps: Gaps
    mastering: Mastering
    roles: dict[str, Role] = field(default_factory=dict)
    """By the name that chunks give as their voice."""
    credit_readings: list[tuple[str, str]] = field(default_factory=list)
    """The lexicon's entries for the title, the author and the narrator."""
    pronunciations: dict[str, str] = field(default_factory=dict)
    """Those of `retake --say`. Every later plan has them in its lexicon."""

    @property
    def edition(self) -> Edition:
        return Edition.of(self.target, self.gaps, self.mastering)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=os.fspath)

    @classmethod
    def from_json(cls, text: str) -> Settings:
        values = json.loads(text)
        target, roles = values["target"], values.get("roles", {})
        target["path"] = Path(target["path"])
        values.update(
            options=_options(values["options"]),
            roles={
                name: Role(**role | {"options": _options(role["options"])})
                for name, role in roles.items()
            },
            target=Target(**target),
            gaps=Gaps(**values["gaps"]),
            mastering=Mastering(**values.get("mastering", {})),
        )
        return cls(**values)


def _options(values: dict[str, Any]) -> EngineOptions:
    values["sampling"] = Sampling(**values["sampling"])
    return EngineOptions(**values)


@dataclass(frozen=True)
class Job:
    id: str
    source: str
    metadata: Metadata
    voice: Voice
    settings: Settings
    other_voices: dict[str, Voice] = field(default_factory=dict)

    @cached_property
    def by_voice(self) -> dict[str | None, Job]:
        """For each voice that chunks name, the job as if that voice were its narrator."""
        return {None: self} | {
            name: replace(
                self, voice=self.other_voices[name], settings=replace(self.settings, **vars(role))
            )
            for name, role in self.settings.roles.items()
        }

    def seconds_of(self, spoken: str) -> float:
        """At the pace that the job was planned with."""
        return len(spoken) / self.settings.chars_per_second

    def content_of(self, spoken: str) -> str:
        return content_key(spoken, self.settings.identity, self.settings.seed)

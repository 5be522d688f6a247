"""A job: everything that is needed to finish a book, with no other file at hand."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from zbook.engines.options import EngineOptions, Sampling
from zbook.jobs.takes import content_key
from zbook.pipeline.book import Metadata
from zbook.pipeline.export import Edition, Target
from zbook.pipeline.master import Mastering
from zbook.pipeline.stitch import Gaps
from zbook.voices.voice import Voice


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

    @property
    def edition(self) -> Edition:
        return Edition.of(self.target, self.gaps, self.mastering)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=os.fspath)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        values = json.loads(text)
        options, target = values["options"], values["target"]
        options["sampling"] = Sampling(**options["sampling"])
        target["path"] = Path(target["path"])
        values.update(
            options=EngineOptions(**options),
            target=Target(**target),
            gaps=Gaps(**values["gaps"]),
            mastering=Mastering(**values.get("mastering", {})),
        )
        return cls(**values)


@dataclass(frozen=True)
class Job:
    id: str
    source: str
    metadata: Metadata
    voice: Voice
    settings: Settings

    def content_of(self, spoken: str) -> str:
        return content_key(spoken, self.settings.identity, self.settings.seed)

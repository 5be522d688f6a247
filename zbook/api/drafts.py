"""A book that is read, planned and has somewhere to go: all of a job but its narrator."""

from dataclasses import dataclass
from pathlib import Path

from zbook.api.narrator import Casting
from zbook.api.planning import PacedPlan
from zbook.engines.interface import Engine
from zbook.errors import UsageError
from zbook.jobs.database import path_text
from zbook.jobs.job import Job, Settings
from zbook.jobs.status import job_id_for
from zbook.pipeline.book import Plan
from zbook.pipeline.export import Target
from zbook.pipeline.master import Mastering
from zbook.pipeline.stitch import Gaps


@dataclass(frozen=True)
class Draft:
    source: Path
    paced: PacedPlan
    target: Target
    gaps: Gaps
    mastering: Mastering
    whole_book: bool = True
    earlier: Job | None = None
    """The job that this one revises."""

    @property
    def plan(self) -> Plan:
        return self.paced.plan

    def require_speakable(self, engine: Engine) -> None:
        for chapter in self.plan.chapters:
            for chunk in chapter.chunks:
                if not engine.can_speak(chunk.spoken, chunk.seconds):
                    raise UsageError(
                        f"{engine.description} cannot speak a chunk of {chunk.seconds:.0f} s in "
                        "one go. Use a lower --max-seconds."
                    )

    def to_job(self, casting: Casting, seed: int, check: bool, listen: bool | None) -> Job:
        if listen and not check:
            raise UsageError("--listen is a check, so it does not go with --no-check.")
        metadata = self.plan.metadata
        narrator = casting.narrator(
            metadata.language, self.earlier.settings.options if self.earlier else None
        )
        settings = Settings(
            options=narrator.options,
            identity=narrator.identity,
            seed=seed,
            check=check,
            listen=check and (narrator.can_skip_words if listen is None else listen),
            max_seconds=self.paced.max_seconds,
            chars_per_second=self.paced.chars_per_second,
            pace_key=self.paced.pace_key,
            whole_book=self.whole_book,
            target=self.target,
            gaps=self.gaps,
            mastering=self.mastering,
        )
        source = path_text(self.source.resolve())
        return Job(job_id_for(self.source), source, metadata, narrator.voice, settings)

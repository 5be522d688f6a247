"""A book that is read, planned and has somewhere to go: all of a job but its narrator."""

from dataclasses import dataclass
from pathlib import Path

from zbook.api.narrator import Casting, Narrator
from zbook.api.planning import PacedPlan
from zbook.errors import UsageError
from zbook.jobs.credits import credit_readings
from zbook.jobs.database import path_text
from zbook.jobs.job import Job, Role, Settings
from zbook.jobs.status import job_id_for
from zbook.pipeline.book import Plan
from zbook.pipeline.export import Target
from zbook.pipeline.lexicon import Lexicon
from zbook.pipeline.master import Mastering
from zbook.pipeline.stitch import Gaps


def check_listening(check: bool, listen: bool | None) -> None:
    if listen and not check:
        raise UsageError("--listen is a check, so it does not go with --no-check.")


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

    def to_job(self, casting: Casting, seed: int, check: bool, listen: bool | None) -> Job:
        check_listening(check, listen)
        metadata, keys = self.plan.metadata, self.paced.pace_keys
        cast = casting.cast(metadata.language, filter(None, keys), self.paced.engines, self.earlier)
        self._require_speakable(casting, cast)
        roles = {
            name: Role(
                each.options,
                each.identity,
                check and (each.can_skip_words if listen is None else listen),
                keys[name],
            )
            for name, each in cast.items()
        }
        settings = Settings(
            **vars(roles[None]),
            seed=seed,
            check=check,
            max_seconds=self.paced.max_seconds,
            chars_per_second=self.paced.chars_per_second,
            whole_book=self.whole_book,
            target=self.target,
            gaps=self.gaps,
            mastering=self.mastering,
            roles={name: role for name, role in roles.items() if name},
            credit_readings=credit_readings(metadata, self.paced.lexicon or Lexicon()),
            pronunciations=self.earlier.settings.pronunciations if self.earlier else {},
        )
        others = {name: each.voice for name, each in cast.items() if name}
        source = path_text(self.source.resolve())
        return Job(job_id_for(self.source), source, metadata, cast[None].voice, settings, others)

    def _require_speakable(self, casting: Casting, cast: dict[str | None, Narrator]) -> None:
        engines = {name: casting.open_engine(c.voice.engine, c.options) for name, c in cast.items()}
        for chunk in (chunk for chapter in self.plan.chapters for chunk in chapter.chunks):
            if not engines[chunk.voice].can_speak(chunk.spoken, chunk.seconds):
                raise UsageError(
                    f"{engines[chunk.voice].description} cannot speak a chunk of "
                    f"{chunk.seconds:.0f} s in one go. Use a lower --max-seconds."
                )

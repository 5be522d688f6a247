"""Changes a stored job's text, takes or engine options, and writes its book anew."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from zbook import engines
from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import model_dir_owner
from zbook.errors import UsageError
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.review import audible_takes
from zbook.jobs.revise import Body, body_of, require_takes, save_text, with_whole_lexicon
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.speak.machines import OpenEngine
from zbook.jobs.speak.policy import ATTEMPTS_A_ROUND
from zbook.jobs.store.jobs import Retake, StoredChunk
from zbook.jobs.store.locks import lock_cleaning, lock_job
from zbook.jobs.store.status import named_or_shown
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.jobs.write.export import reserve
from zbook.jobs.write.work import work_for


def with_engine_options(
    job: Job, batch: int | None, model_dir: StrPath | None, open_engine: OpenEngine | None
) -> Job:
    """Return `job` with a new batch size or model folder, which `open_engine` verifies."""
    owner = model_dir_owner([each.voice.engine for each in job.cast.values()])
    choices = job.choices | ({} if batch is None else {"batch": batch})
    if model_dir is not None and owner:
        choices |= {"model_dir": str(absolute(model_dir)), "model_engine": owner}

    def changed(cast: CastVoice) -> CastVoice:
        options = cast.options if batch is None else replace(cast.options, batch=batch)
        if model_dir is not None and cast.voice.engine == owner:
            options = replace(options, model_dir=str(absolute(model_dir)))
            if open_engine:
                require_same_model(open_engine(cast.voice.engine, options), job, cast)
        return replace(cast, options=options)

    return replace(job, choices=choices, cast={n: changed(each) for n, each in job.cast.items()})


@contextmanager
def revising(
    name: str | None,
    force: bool,
    progress: OnProgress | None,
    batch: int | None = None,
    model_dir: StrPath | None = None,
) -> Iterator[Revision]:
    """Lock a job, by default the last one shown to the user, and yield a `Revision` to edit it."""
    with (
        open_workspace() as workspace,
        lock_job(job_id := named_or_shown(workspace.connection, name)),
    ):
        job, open_engine = workspace.job(job_id), cache(engines.open_engine)
        require_takes(job)
        job = with_engine_options(with_whole_lexicon(workspace, job), batch, model_dir, open_engine)
        yield Revision(workspace, job, open_engine, force, progress)


@dataclass(frozen=True)
class Revision:
    """Makes one change to a locked job. Nothing is stored until every check has passed."""

    workspace: Workspace
    job: Job
    open_engine: OpenEngine
    force: bool
    progress: OnProgress | None

    @property
    def body(self) -> Body:
        return body_of(self.workspace, self.job)

    def chunk(self, number: int) -> StoredChunk:
        chunks = self.workspace.jobs.chosen_chunks(self.job)
        if found := next((stored for stored in chunks if stored.number == number), None):
            return found
        raise UsageError(
            f"Job {self.job.id} has no chunk {number}. Its chunks are numbered {chunks[0].number} "
            f"to {chunks[-1].number}, as `zbook review --all` shows."
        )

    def accepted(self, stored: StoredChunk, number: int | None) -> Retake:
        keys = [take.key for take in audible_takes(self.workspace, stored)]
        if number is None and stored.choice.take in keys:
            return replace(stored.retake, accepted_take=stored.choice.take)
        if number is None or not 1 <= number <= len(keys):
            raise UsageError(
                f"Chunk {stored.number} has {len(keys)} takes, and that is none of them. "
                "`zbook review --all` lists them."
            )
        return replace(stored.retake, accepted_take=keys[number - 1])

    def next_round(self, stored: StoredChunk) -> Retake:
        """Return a `Retake` that makes this chunk be spoken again with untried seeds."""
        self._engine(stored.chunk.voice)
        last = max(stored.retake.first_attempt, self.workspace.takes.last_attempt(stored.content))
        return Retake((last // ATTEMPTS_A_ROUND + 1) * ATTEMPTS_A_ROUND)

    def finish_retakes(self, retakes: dict[int, Retake]) -> list[Result]:
        self._reserve()
        self.workspace.jobs.save_retakes(self.job, retakes)
        return self._finish(self.job)

    def finish_text(self, job: Job, body: Body) -> list[Result]:
        old = {chunk for _, chunk in self.body}
        for number, (_, chunk) in enumerate(body, 1):
            if chunk in old:
                continue
            if not self._engine(chunk.voice).can_speak(chunk.spoken, chunk.seconds):
                raise UsageError(
                    f"That text is too long for one chunk (number {number}). "
                    "Edit the book or its lexicon, and render it again."
                )
        self._reserve()
        with lock_cleaning():
            job = save_text(self.workspace, job, body, self.job)
        return self._finish(job)

    def _engine(self, voice: str | None) -> engines.Engine:
        cast = self.job.cast[voice]
        engine = self.open_engine(cast.voice.engine, cast.options)
        require_same_model(engine, self.job, cast)
        return engine

    def _reserve(self) -> None:
        export = self.workspace.exports.own(self.job)
        titles = self.workspace.jobs.chapters(self.job)
        reserve(self.workspace, self.job.id, export, titles, force=self.force)

    def _finish(self, job: Job) -> list[Result]:
        work = work_for(self.workspace, job, force=self.force)
        return finish_jobs(self.workspace, [work], self.open_engine, self.force, self.progress)

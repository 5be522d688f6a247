"""Go on with saved jobs."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import cache

from zbook import engines
from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import model_dir_owner
from zbook.api.prepare.failures import Failures
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.revise import renew_credits
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.speak.cluster import check_address
from zbook.jobs.speak.machines import OpenEngine
from zbook.jobs.store.files import FileState
from zbook.jobs.store.jobs import State
from zbook.jobs.store.status import JobStatus, job_statuses, named_or_latest
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.jobs.write.work import Work, work_for

log = logging.getLogger(__name__)


def resume(
    job: str | None = None,
    *,
    everything: bool = False,
    batch: int | None = None,
    model_dir: StrPath | None = None,
    cluster: str | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Finish a job, by default the latest unfinished one. It gives no result if there is none.

    With `everything`, finish all unfinished jobs. One that cannot go on stops no other.
    """
    if everything and job is not None:
        raise UsageError("--all takes every unfinished job, so name none.")
    EngineOptions(batch=batch)  # A value out of range is the command's fault, not a job's.
    if cluster is not None:
        check_address(cluster)
    open_engine = cache(engines.open_engine)
    here = open_engine if cluster is None else None
    with open_workspace() as workspace:
        if not (chosen := _choose(workspace, job, everything)):
            log.info("Every job is finished.")
            return []
        with closing(Failures(len(chosen), alone=not everything)) as books:
            works = []
            for status in books.each("Checking", chosen):
                with books.trying(name := status.source or status.job):
                    books.lock(name, status.job)
                    saved = _with_options(workspace.job(status.job), batch, model_dir, here)
                    work = work_for(workspace, renew_credits(workspace, saved), force=force)
                    if everything and here:
                        _require_models(workspace, work, here)
                    workspace.jobs.save(work.job)
                    works.append(work)
            return books.finish(
                [work.job for work in works],
                lambda: finish_jobs(
                    workspace, works, open_engine, force=force, progress=progress, cluster=cluster
                ),
            )


def _choose(workspace: Workspace, name: str | None, everything: bool) -> list[JobStatus]:
    """Return the jobs to finish, the earliest first."""
    named = named_or_latest(workspace.connection, name)
    if name is not None:
        return job_statuses(workspace.connection, named)
    jobs = [
        each for each in job_statuses(workspace.connection) if any(f.is_due for f in each.files)
    ]
    if everything:
        return jobs[::-1]

    def was_only_moved(status: JobStatus) -> bool:
        is_missing = all(file.state is FileState.MISSING for file in status.files if file.is_due)
        return is_missing and status.done == status.chunks

    # A finished audiobook that the user has moved away must not hide a book that was stopped.
    return sorted(jobs, key=was_only_moved)[:1]


def _require_models(workspace: Workspace, work: Work, open_engine: OpenEngine) -> None:
    """Check a job's models now. While speaking, a changed one would stop all jobs of its engine."""
    pending = (queued for queued in work.chunks(workspace) if queued.choice.state is State.PENDING)
    for cast in (work.job.cast[name] for name in {queued.chunk.voice for queued in pending}):
        require_same_model(open_engine(cast.voice.engine, cast.options), work.job, cast)


def _with_options(
    job: Job, batch: int | None, model_dir: StrPath | None, open_engine: OpenEngine | None
) -> Job:
    """Return the job with these options. Without `open_engine`, the model is on other machines."""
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

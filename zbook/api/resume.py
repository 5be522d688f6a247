import logging
from contextlib import closing
from functools import cache, partial

from zbook import engines
from zbook.api import StrPath
from zbook.api.prepare.failures import Failures
from zbook.api.prepare.revision import with_engine_options
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError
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
    """Finish a job, by default the latest unfinished one. Return nothing if there is none.

    With `everything`, finish all unfinished jobs. One that fails does not stop the others.
    """
    if everything and job is not None:
        raise UsageError("--all takes every unfinished job, so name none.")
    EngineOptions(batch=batch)  # A value out of range is the command's fault, not a job's.
    if cluster is not None:
        check_address(cluster)
    open_engine = cache(engines.open_engine)
    local = open_engine if cluster is None else None
    with open_workspace() as workspace:
        if not (chosen := _choose(workspace, job, everything)):
            log.info("Every job is finished.")
            return []
        with closing(Failures(len(chosen), alone=not everything)) as failures:
            works = []
            for status in failures.each("Checking", chosen):
                with failures.trying(name := status.source or status.job):
                    failures.lock(name, status.job)
                    saved = with_engine_options(workspace.job(status.job), batch, model_dir, local)
                    work = work_for(workspace, renew_credits(workspace, saved), force=force)
                    if everything and local:
                        _require_models(workspace, work, local)
                    workspace.jobs.save(work.job)
                    works.append(work)
            run = partial(finish_jobs, workspace, works, open_engine, force, progress, cluster)
            return failures.finish(works, run)


def _choose(workspace: Workspace, name: str | None, everything: bool) -> list[JobStatus]:
    """Return the jobs to resume: the named one, all unfinished ones, or the latest of those."""
    named = named_or_latest(workspace.connection, name)
    if name is not None:
        return job_statuses(workspace.connection, named)
    jobs = [job for job in job_statuses(workspace.connection) if any(f.is_due for f in job.files)]
    if everything:
        return jobs[::-1]

    def was_only_moved(status: JobStatus) -> bool:
        is_missing = all(file.state is FileState.MISSING for file in status.files if file.is_due)
        return is_missing and status.done == status.chunks

    # A finished audiobook that the user has moved away must not hide a book that was stopped.
    return sorted(jobs, key=was_only_moved)[:1]


def _require_models(workspace: Workspace, work: Work, open_engine: OpenEngine) -> None:
    """Raise before speaking if a voice's model differs from the one its job was begun with."""
    pending = (stored for stored in work.chunks(workspace) if stored.choice.state is State.PENDING)
    for cast in (work.job.cast[name] for name in {stored.chunk.voice for stored in pending}):
        require_same_model(open_engine(cast.voice.engine, cast.options), work.job, cast)

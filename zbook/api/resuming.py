"""Go on with saved jobs."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import cache

from zbook import engines
from zbook.api import StrPath, absolute
from zbook.api.batches import Batch
from zbook.api.narrator import model_dir_owner
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError, ZbookError
from zbook.jobs.cluster import check_address
from zbook.jobs.crew import OpenEngine
from zbook.jobs.job import Job
from zbook.jobs.progress import OnProgress
from zbook.jobs.publish import reserve
from zbook.jobs.queue import State
from zbook.jobs.results import Result
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.status import find_job, latest_job
from zbook.jobs.workspace import Workspace, open_workspace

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
    """Finish a job, by default the latest unfinished one. Gives no result if there is none.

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
        with closing(Batch(len(chosen), alone=not everything)) as books:
            jobs = []
            for job_id, source in books.each("Checking", chosen):
                with books.trying(source):
                    books.lock(source, job_id)
                    saved = _with_options(load_job(workspace, job_id), batch, model_dir, here)
                    reserve(workspace, saved, force=force)
                    if everything and here:
                        _require_models(workspace, saved, here)
                    workspace.queue.update(saved, finished=False)
                    jobs.append(saved)
            return books.finish(
                jobs,
                lambda: finish_jobs(
                    workspace, jobs, open_engine, force=force, progress=progress, cluster=cluster
                ),
            )


def _choose(workspace: Workspace, name: str | None, everything: bool) -> list[tuple[str, str]]:
    """The id and the book of each job, the earliest first."""
    named = named_or_latest(workspace, name)
    rows = workspace.connection.execute("SELECT id, source, finished FROM jobs ORDER BY updated")
    chosen = [
        (job_id, source)
        for job_id, source, finished in rows
        if (not finished if name is None else job_id == named)
    ]
    return chosen if everything else chosen[-1:]


def _require_models(workspace: Workspace, job: Job, open_engine: OpenEngine) -> None:
    """Found out while speaking, a changed model would stop every job of its engine."""
    chunks = workspace.queue.chunks(job)
    for name in {queued.chunk.voice for queued in chunks if queued.choice.state is State.PENDING}:
        voiced = job.by_voice[name]
        require_same_model(open_engine(voiced.voice.engine, voiced.settings.options), voiced)


def _with_options(
    job: Job, batch: int | None, model_dir: StrPath | None, open_engine: OpenEngine | None
) -> Job:
    """Without `open_engine`, the model is on other machines."""
    owner = model_dir_owner([voiced.voice.engine for voiced in job.by_voice.values()])

    def changed(voiced: Job) -> EngineOptions:
        options = voiced.settings.options
        if batch is not None:
            options = replace(options, batch=batch)
        if model_dir is not None and voiced.voice.engine == owner:
            options = replace(options, model_dir=str(absolute(model_dir)))
            if open_engine:
                require_same_model(open_engine(voiced.voice.engine, options), voiced)
        return options

    roles = job.settings.roles
    roles = {name: replace(roles[name], options=changed(job.by_voice[name])) for name in roles}
    return replace(job, settings=replace(job.settings, options=changed(job), roles=roles))


def named_or_latest(workspace: Workspace, name: str | None) -> str:
    if name is not None:
        return find_job(workspace.connection, name)
    if job_id := latest_job(workspace.connection):
        return job_id
    raise ZbookError("There are no jobs yet. Start one with: zbook render BOOK")


def load_job(workspace: Workspace, job_id: str) -> Job:
    job = workspace.queue.load(job_id)
    if job is None:
        raise ZbookError(f"Job {job_id} was removed just now.")
    return job

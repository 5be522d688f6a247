"""Take saved jobs to their finished books."""

import logging
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing

from zbook.engines.interface import Engine
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.jobs.attempts import Policy, Task, missing_tasks, whole_part
from zbook.jobs.database import EXPECTED_FAILURES, explain
from zbook.jobs.job import Job
from zbook.jobs.locks import wait_for_cleaning
from zbook.jobs.press import Press
from zbook.jobs.progress import Meter, OnProgress
from zbook.jobs.results import Interrupted, Result, Spoken, Unfinished
from zbook.jobs.room import require_room
from zbook.jobs.worker import OnSettled, Worker
from zbook.jobs.workspace import Workspace
from zbook.machine import staying_awake

log = logging.getLogger(__name__)

OpenEngine = Callable[[str, EngineOptions], Engine]


def finish_jobs(
    workspace: Workspace,
    jobs: list[Job],
    open_engine: OpenEngine,
    *,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Speak what is missing and write each book. One that cannot be written stops no other."""
    press = Press(workspace, force=force)
    try:
        with staying_awake(), closing(press):
            failures = _speak_and_write(workspace, jobs, open_engine, progress, press)
    except KeyboardInterrupt:
        results = press.results()
        raise Interrupted([job.id for job in jobs if job.id not in results]) from None
    results = press.results()
    written = [results[job.id] for job in jobs if job.id in results]
    if failures:
        unfinished = [job.id for job in jobs if job.id not in results]
        raise Unfinished("\n".join(dict.fromkeys(failures)), unfinished, written)
    return written


def _speak_and_write(
    workspace: Workspace,
    jobs: list[Job],
    open_engine: OpenEngine,
    progress: OnProgress | None,
    press: Press,
) -> list[str]:
    """Gives what went wrong. Books that were spoken before a failure are still written."""
    try:
        wait_for_cleaning()
        with closing(speak_jobs(workspace, jobs, open_engine, progress, press.settled)) as stream:
            for job, spoken in stream:
                press.write(job, spoken)
    except EXPECTED_FAILURES as error:
        return [*press.failures(), explain(error)]
    return press.failures()


def speak_jobs(
    workspace: Workspace,
    jobs: list[Job],
    open_engine: OpenEngine,
    progress: OnProgress | None,
    on_settled: OnSettled | None = None,
) -> Generator[tuple[Job, Spoken], None, None]:
    """Yield each job once it is spoken, with what this run did for it."""
    queue, store = workspace.queue, workspace.store
    policies = {job.id: Policy(store, job) for job in jobs}
    missing = {job.id: missing_tasks(queue, policies[job.id], job) for job in jobs}

    def spoken(job: Job) -> Spoken:
        contents = frozenset(task.queued.content for task in missing[job.id] if task.tried)
        return Spoken(contents, policies[job.id].checks.notes)

    by_engine: defaultdict[tuple[str, EngineOptions], list[Job]] = defaultdict(list)
    for job in jobs:
        if missing[job.id]:
            by_engine[job.voice.engine, job.settings.options].append(job)
        else:
            yield job, spoken(job)
    meter = Meter(
        total=sum(queued.chunk.seconds for job in jobs for queued in queue.chunks(job)),
        missing=sum(task.queued.chunk.seconds for tasks in missing.values() for task in tasks),
        report=progress,
    )
    groups = [(open_engine(*kind), group) for kind, group in by_engine.items()]
    if groups:
        rates = [(job, engine.sample_rate(job.voice)) for engine, group in groups for job in group]
        samples = sum(rate * _seconds_to_speak(workspace, missing[job.id]) for job, rate in rates)
        require_room(workspace, rates, samples)
    for engine, group in groups:
        introduce(engine, group)
        tasks = [task for job in group for task in missing[job.id]]
        for job in group:
            if listener := policies[job.id].checks.listener:
                listener.prepare()
        for job in Worker(workspace, tasks, policies, meter, on_settled).run(engine):
            yield job, spoken(job)


def _seconds_to_speak(workspace: Workspace, tasks: list[Task]) -> float:
    """A chunk that has a take may only need to be listened to."""
    parts = (whole_part(task.job, task.queued) for task in tasks)
    return sum(part.seconds for part in parts if not workspace.store.attempts(part.content))


def introduce(engine: Engine, jobs: list[Job]) -> None:
    for job in jobs:
        require_same_model(engine, job)
    voices = ", ".join(dict.fromkeys(job.voice.name for job in jobs))
    log.info("Speaking with %s, voice %s", engine.description, voices)


def require_same_model(engine: Engine, job: Job) -> None:
    if engine.identity(job.voice) != job.settings.identity:
        raise ZbookError(
            f"The model has changed since job {job.id} began, and one book would have two "
            "sounds. Bring the old model back, or render the book again with this one."
        )

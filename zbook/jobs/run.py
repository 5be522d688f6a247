"""Take saved jobs to their finished books."""

import logging
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from functools import cache

from zbook.engines.interface import Engine
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import ZbookError
from zbook.jobs.attempts import Policy, Task, missing_tasks, whole_part
from zbook.jobs.cluster import cluster_crew
from zbook.jobs.credits import queue_credits
from zbook.jobs.crew import Crew, LocalCrew, OpenEngine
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


def finish_jobs(
    workspace: Workspace,
    jobs: list[Job],
    open_engine: OpenEngine,
    *,
    force: bool = False,
    progress: OnProgress | None = None,
    cluster: str | None = None,
) -> list[Result]:
    """Speak what is missing and write each book. One that cannot be written stops no other."""
    press, local = Press(workspace, force=force), LocalCrew(open_engine)
    hired = nullcontext[Crew](local) if cluster is None else cluster_crew(cluster, jobs, local)
    try:
        with staying_awake(), closing(press), hired as crew:
            failures = _speak_and_write(workspace, jobs, crew, progress, press)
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
    crew: Crew,
    progress: OnProgress | None,
    press: Press,
) -> list[str]:
    """Gives what went wrong. Books that were spoken before a failure are still written."""
    try:
        for job in jobs:
            queue_credits(workspace.queue, job)  # An export may have put its own in their place.
        wait_for_cleaning()
        with closing(_speak_with(crew, workspace, jobs, progress, press.settled)) as stream:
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
) -> Iterator[tuple[Job, Spoken]]:
    """On this machine, and without writing any book."""
    return _speak_with(LocalCrew(open_engine), workspace, jobs, progress, None)


def _speak_with(
    crew: Crew,
    workspace: Workspace,
    jobs: list[Job],
    progress: OnProgress | None,
    on_settled: OnSettled | None,
) -> Generator[tuple[Job, Spoken]]:
    """Yield each job once it is spoken, with what this run did for it."""
    queue, store = workspace.queue, workspace.store
    policies = {
        job.id: {name: Policy(store, voiced) for name, voiced in job.by_voice.items()}
        for job in jobs
    }
    missing = {job.id: missing_tasks(queue, policies[job.id], job) for job in jobs}

    def spoken(job: Job) -> Spoken:
        contents = frozenset(task.queued.content for task in missing[job.id] if task.tried)
        notes = (note for policy in policies[job.id].values() for note in policy.checks.notes)
        return Spoken(contents, tuple(dict.fromkeys(notes)))

    yield from ((job, spoken(job)) for job in jobs if not missing[job.id])
    tasks = [task for job in jobs for task in missing[job.id]]
    if not tasks:
        return
    total = sum(queued.chunk.seconds for job in jobs for queued in queue.chunks(job))
    meter = Meter(total, _planned_seconds(tasks), progress)
    groups = _by_engine(tasks, crew.open_engine)
    _require_room(workspace, groups)
    for job in _engine_by_engine(crew, workspace, groups, meter, on_settled):
        yield job, spoken(job)


def _engine_by_engine(
    crew: Crew,
    workspace: Workspace,
    groups: list[tuple[Engine, list[Task]]],
    meter: Meter,
    on_settled: OnSettled | None,
) -> Iterator[Job]:
    """Yield each job after its last engine. A failure stops only the jobs that it left short."""
    engines_left = Counter(job_id for _, group in groups for job_id in {t.job.id for t in group})
    stopped, failures = set[str](), []
    for engine, group in groups:
        if not (tasks := [task for task in group if task.job.id not in stopped]):
            continue
        unfinished = {task.job.id for task in tasks}
        own = list(dict.fromkeys(task.policy for task in tasks))
        try:
            introduce(engine, [policy.job for policy in own])
            ears = crew.open_ears(engine)
            for listener in filter(None, (policy.checks.listener for policy in own)):
                ears.prepare(listener)
            for job in Worker(workspace, tasks, ears, meter, on_settled).run(engine):
                unfinished.discard(job.id)
                engines_left[job.id] -= 1
                if not engines_left[job.id]:
                    yield job
        except ZbookError as error:
            stopped |= unfinished
            failures.append(error)
    if failures:
        raise failures[0] if len(failures) == 1 else ZbookError("\n".join(map(str, failures)))


def _planned_seconds(tasks: list[Task]) -> float:
    return sum(task.queued.chunk.seconds for task in tasks)


def _by_engine(tasks: list[Task], open_engine: OpenEngine) -> list[tuple[Engine, list[Task]]]:
    """The least work first, so that chapters are finished one by one in the long last run."""
    groups = defaultdict(list)
    for task in tasks:
        groups[task.policy.job.voice.engine, task.policy.job.settings.options].append(task)
    kinds = sorted(groups, key=lambda kind: _planned_seconds(groups[kind]))
    return [(open_engine(*kind), groups[kind]) for kind in kinds]


def _require_room(workspace: Workspace, groups: list[tuple[Engine, list[Task]]]) -> None:
    samples, highest = 0.0, dict[str, tuple[Job, int]]()
    for engine, group in groups:
        rate_of = cache(engine.sample_rate)
        for task in group:
            rate = rate_of(task.policy.job.voice)
            samples += rate * _seconds_to_speak(workspace, task)
            highest[task.job.id] = task.job, max(rate, highest.get(task.job.id, (None, 0))[1])
    require_room(workspace, list(highest.values()), samples)


def _seconds_to_speak(workspace: Workspace, task: Task) -> float:
    """A chunk that has a take may only need to be listened to."""
    part = whole_part(task.job, task.queued)
    return 0 if workspace.store.attempts(part.content) else part.seconds


def introduce(engine: Engine, jobs: list[Job]) -> None:
    for job in jobs:
        require_same_model(engine, job)
    voices = ", ".join(dict.fromkeys(job.voice.name for job in jobs))
    log.info("Speaking with %s, voice %s", engine.description, voices)


def require_same_model(engine: Engine, job: Job) -> None:
    if not is_same_identity(job.settings.identity, engine.identity(job.voice)):
        raise ZbookError(
            f"The model has changed since job {job.id} began, and one book would have two "
            "sounds. Bring the old model back, or render the book again with this one."
        )

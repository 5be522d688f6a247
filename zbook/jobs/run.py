"""Speak what stored jobs lack, engine by engine, and write their audiobooks."""

import logging
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cache

from zbook.engines.interface import Engine
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import ZbookError
from zbook.jobs.disk_space import require_disk_space
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.progress import Meter, OnProgress
from zbook.jobs.results import Interrupted, Result, Spoken, Unfinished
from zbook.jobs.speak.cluster import open_cluster
from zbook.jobs.speak.machines import Machines, OpenEngine, ThisMachine
from zbook.jobs.speak.policy import Policy, Task, missing_tasks
from zbook.jobs.speak.worker import OnSettled, Worker
from zbook.jobs.store.database import EXPECTED_FAILURES, explain
from zbook.jobs.store.locks import wait_for_cleaning
from zbook.jobs.store.status import note_shown
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.background import BackgroundWriter
from zbook.jobs.write.work import Work
from zbook.machine import staying_awake

log = logging.getLogger(__name__)


def finish_jobs(
    workspace: Workspace,
    works: list[Work],
    open_engine: OpenEngine,
    force: bool,
    progress: OnProgress | None,
    cluster: str | None = None,
) -> list[Result]:
    """Speak what is missing and write each book. One that cannot be written stops no other."""
    jobs = [work.job for work in works]
    writer, local = BackgroundWriter(workspace, works, force=force), ThisMachine(open_engine)
    opening = (
        nullcontext[Machines](local) if cluster is None else open_cluster(cluster, jobs, local)
    )
    try:
        with staying_awake(), closing(writer), opening as machines:
            stream = speak_jobs(workspace, works, machines, progress, writer.settled)
            failures = _write_each(stream, writer)
    except KeyboardInterrupt:
        results = writer.results()
        raise Interrupted([job.id for job in jobs if job.id not in results]) from None
    results = writer.results()
    written = [results[job.id] for job in jobs if job.id in results]
    note_shown(workspace.connection, [result.job for result in written if result.flagged])
    if failures:
        unfinished = [job.id for job in jobs if job.id not in results]
        raise Unfinished("\n".join(dict.fromkeys(failures)), unfinished, written)
    return written


def _write_each(stream: Generator[tuple[Job, Spoken]], writer: BackgroundWriter) -> list[str]:
    """Write each book as soon as it is spoken, and return a line for each failure."""
    try:
        wait_for_cleaning()
        with closing(stream):
            for job, spoken in stream:
                writer.write(job, spoken)
    except EXPECTED_FAILURES as error:
        return [*writer.failures(), explain(error)]
    return writer.failures()


def speak_jobs(
    workspace: Workspace,
    works: list[Work],
    machines: Machines,
    progress: OnProgress | None,
    on_settled: OnSettled = lambda *_: None,
) -> Generator[tuple[Job, Spoken]]:
    """Speak jobs without writing them, and yield each with what this run did for it."""
    yield from ((work.job, Spoken()) for work in works if work.is_done)
    works = [work for work in works if not work.is_done]
    jobs, policies, missing, total = [work.job for work in works], {}, {}, 0.0
    for work in works:
        job, chunks = work.job, work.chunks(workspace)
        if job.is_freed and (not work.exports or work.exports[0].chapters is None):
            workspace.jobs.save(replace(job, is_freed=False))
        policies[job.id] = {name: Policy(workspace.takes, job, name) for name in job.cast}
        needed = {stored.number for stored in chunks}
        missing[job.id] = missing_tasks(workspace.jobs, policies[job.id], job, needed)
        total += sum(stored.chunk.seconds for stored in chunks)

    def spoken(job: Job) -> Spoken:
        numbers = frozenset(q.number for task in missing[job.id] if task.tried for q in task.chunks)
        notes = (note for policy in policies[job.id].values() for note in policy.checks.notes)
        return Spoken(numbers, tuple(dict.fromkeys(notes)))

    yield from ((job, spoken(job)) for job in jobs if not missing[job.id])
    tasks = [task for job in jobs for task in missing[job.id]]
    if not tasks:
        return
    meter = Meter(total, _planned_seconds(tasks), progress)
    groups = _by_engine(tasks, machines.open_engine)
    _require_disk_space(workspace, works, groups)
    for job in _engine_by_engine(machines, workspace, groups, meter, on_settled):
        yield job, spoken(job)


def _engine_by_engine(
    machines: Machines,
    workspace: Workspace,
    groups: list[tuple[Engine, list[Task]]],
    meter: Meter,
    on_settled: OnSettled,
) -> Iterator[Job]:
    """Run each engine's tasks in turn, and yield each job once all its chunks are spoken."""
    engines_left = Counter(job_id for _, group in groups for job_id in {t.job.id for t in group})
    stopped, failures = set[str](), []
    for engine, group in groups:
        if not (tasks := [task for task in group if task.job.id not in stopped]):
            continue
        unfinished = {task.job.id for task in tasks}
        own = list(dict.fromkeys(task.policy for task in tasks))
        try:
            introduce(engine, [(policy.job, policy.cast) for policy in own])
            listen_queue = machines.open_listen_queue(engine)
            for listener in filter(None, (policy.checks.listener for policy in own)):
                listen_queue.prepare(listener)
            for job in Worker(workspace, tasks, listen_queue, meter, on_settled).run(engine):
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
    return sum(task.stored.chunk.seconds for task in tasks)


def _by_engine(tasks: list[Task], open_engine: OpenEngine) -> list[tuple[Engine, list[Task]]]:
    """Group tasks by speech engine, smallest first, so chapters finish during the largest."""
    groups = defaultdict(list)
    for task in tasks:
        groups[task.policy.cast.voice.engine, task.policy.cast.options].append(task)
    kinds = sorted(groups, key=lambda kind: _planned_seconds(groups[kind]))
    return [(open_engine(*kind), groups[kind]) for kind in kinds]


def _require_disk_space(
    workspace: Workspace, works: list[Work], groups: list[tuple[Engine, list[Task]]]
) -> None:
    samples, rates = 0.0, Counter[str]()
    for engine, group in groups:
        rate_of = cache(engine.sample_rate)
        for task in group:
            rate = rate_of(task.policy.cast.voice)
            # A chunk that has a take may only need to be listened to.
            if not workspace.takes.attempts(task.stored.content):
                samples += rate * task.stored.chunk.seconds
            rates[task.job.id] = max(rate, rates[task.job.id])
    require_disk_space(
        workspace, [(w, rates[w.job.id]) for w in works if w.job.id in rates], samples
    )


def introduce(engine: Engine, voices: list[tuple[Job, CastVoice]]) -> None:
    for job, cast in voices:
        require_same_model(engine, job, cast)
    names = ", ".join(dict.fromkeys(cast.voice.name for _, cast in voices))
    log.info("Speaking with %s, voice %s", engine.description, names)


def require_same_model(engine: Engine, job: Job, cast: CastVoice) -> None:
    if not is_same_identity(cast.identity, engine.identity(cast.voice)):
        raise ZbookError(
            f"The model has changed since job {job.id} began, and one book would have two "
            "sounds. Bring the old model back, or render the book again with this one."
        )

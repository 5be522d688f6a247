"""Chunks as people need to see them: where in the book, what went wrong, and which takes exist."""

from collections.abc import Callable
from contextlib import suppress
from itertools import groupby

from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.queue import QueuedChunk, State
from zbook.jobs.results import ChunkReport, excerpt
from zbook.jobs.takes import StoredTake, TakeStore
from zbook.jobs.timing import known_marks
from zbook.jobs.workspace import Workspace
from zbook.pipeline.export import Edition
from zbook.pipeline.stitch import Passage, timeline


def report_chunks(
    workspace: Workspace,
    job: Job,
    chunks: list[QueuedChunk],
    edition: Edition,
    is_wanted: Callable[[QueuedChunk], bool],
) -> list[ChunkReport]:
    reports = []
    for _, group in groupby(chunks, key=lambda queued: queued.chapter):
        chapter = list(group)
        if any(map(is_wanted, chapter)):
            times = _times(workspace.store, job, chapter, edition)
            reports += [
                _report(workspace, queued, times.get(queued.number))
                for queued in filter(is_wanted, chapter)
            ]
    return reports


def audible_takes(workspace: Workspace, queued: QueuedChunk) -> list[StoredTake]:
    takes = workspace.store.attempts(queued.content)
    return [take for take in takes if take.path]


def passage_of(store: TakeStore, job: Job, queued: QueuedChunk) -> Passage:
    take = store.get(queued.choice.take)
    if take is not None and take.path is not None:
        chunk = queued.chunk
        marks, are_heard = known_marks(store, job, take, chunk.spoken)
        return Passage(
            take.path, chunk.spoken, marks, chunk.break_after, chunk.text, are_heard, chunk.pause_ms
        )
    cause = "gave no audio" if queued.choice.state is State.FAILED else "has no whole take"
    raise ZbookError(
        f"{job.metadata.title} is not written, because chunk {queued.number} in chapter "
        f"{queued.chapter} {cause}: “{excerpt(queued.chunk.text)}”. "
        f"Try `zbook resume {job.id}`, or change the text or the voice."
    )


def _times(
    store: TakeStore, job: Job, chapter: list[QueuedChunk], edition: Edition
) -> dict[int, float]:
    times = {}
    # In an unfinished job they are known up to the first chunk that has no take.
    with suppress(ZbookError):
        passages = (passage_of(store, job, queued) for queued in chapter)
        for queued, placed in zip(chapter, timeline(passages, edition.gaps), strict=True):
            times[queued.number] = round(placed.start / edition.mastering.speed, 1)
    return times


def _report(workspace: Workspace, queued: QueuedChunk, seconds: float | None) -> ChunkReport:
    takes, choice = audible_takes(workspace, queued), queued.choice
    return ChunkReport(
        chunk=queued.number,
        chapter=queued.chapter,
        seconds=seconds,
        fault=choice.fault,
        text=queued.chunk.text,
        heard=choice.heard,
        takes=[workspace.store.path(take.key) for take in takes],
        take=next((n for n, take in enumerate(takes, 1) if take.key == choice.take), None),
    )

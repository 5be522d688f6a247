"""Reads a job for proofing, even while it runs.

Only a whole id names a job here, never a path or a prefix, so an untrusted name is safe to pass.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from math import ceil
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.review import ChapterProof, ChunkDetail, audible_takes, chunk_detail, chunk_proofs
from zbook.jobs.store.database import connect, connect_to_read
from zbook.jobs.store.jobs import StoredChunk
from zbook.jobs.store.outputs import is_as_written
from zbook.jobs.store.summary import (
    Contents,
    Summary,
    job_contents,
    job_summaries,
    stored_cover,
    title_of,
)
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.pipeline.cover import prepare_cover

_THUMBNAIL_SIDE = 480
_CHUNKS_A_PART = 200
# SQLite refuses to compare with a number that has more than 64 bits.
_NUMBERS = range(2**31)


class NotFound(ZbookError, LookupError):
    """There is no such job, or no such part of it."""


@dataclass(frozen=True)
class ChapterPart(ChapterProof):
    part: int
    parts: int


def summaries(job_id: str | None = None) -> list[Summary]:
    """Return the summary of one job, or of all jobs with the latest first."""
    with connect_to_read() as connection:
        found = job_summaries(connection, job_id)
    if job_id is not None and not found:
        raise NotFound(f"There is no job {job_id!r}.")
    return found


def contents(job_id: str) -> Contents:
    """Return a job's chapters with their progress, and the places of its flagged chunks."""
    with _opened(job_id) as (workspace, job):
        return job_contents(workspace.connection, job_id, workspace.jobs.chapters(job))


def proof_chapter(job_id: str, number: int) -> ChapterProof:
    """Return a chapter's chunks, each with its audio and the times of its sentences."""
    with _opened(job_id) as (workspace, job):
        title, chunks = _chapter(workspace, job, number)
        return ChapterProof(number, title, chunk_proofs(workspace.takes, job, chunks))


def proof_part(job_id: str, number: int, part: int = 1, chunk: int | None = None) -> ChapterPart:
    """Return one page of a chapter's chunks: page `part`, or the page that has `chunk`."""
    with _opened(job_id) as (workspace, job):
        title, chunks = _chapter(workspace, job, number)
        size = ceil(len(chunks) / ceil(len(chunks) / _CHUNKS_A_PART))
        parts = [list(each) for each in batched(chunks, size, strict=False)]
        part = next((n // size + 1 for n, each in enumerate(chunks) if each.number == chunk), part)
        if not 1 <= part <= len(parts):
            raise NotFound(f"Chapter {number} has no part {part}.")
        proofs = chunk_proofs(workspace.takes, job, parts[part - 1])
        return ChapterPart(number, title, proofs, part, len(parts))


def proof_chunk(job_id: str, number: int) -> ChunkDetail:
    """Return a chunk with all its takes, and what was heard beside what is written."""
    with _opened(job_id) as (workspace, job):
        return chunk_detail(workspace, job, _chunk(workspace, job, number))


def take_file(job_id: str, number: int, name: str) -> Path:
    """Return the path of the chunk's take that has this file name."""
    with _opened(job_id) as (workspace, job):
        for take in audible_takes(workspace, _chunk(workspace, job, number)):
            if take.path and take.path.name == name:
                return take.path
    raise NotFound(f"Chunk {number} has no such take.")


def cover(job_id: str) -> bytes:
    """Return the cover as a small new JPEG, since the book's own picture could hold a script."""
    with connect() as connection:
        thumbnail = prepare_cover(stored_cover(connection, job_id), _THUMBNAIL_SIDE)
    if thumbnail is None:
        raise NotFound(f"There is no cover for job {job_id!r}.")
    return thumbnail.jpeg


def written_file(job_id: str, index: int) -> Path:
    """Return the job's output file with this index, from 0, unless it has been changed since."""
    files = summaries(job_id)[0].files
    if not 0 <= index < len(files):
        raise NotFound(f"Job {job_id} has no file {index}.")
    path = files[index].path
    with connect() as connection:
        if not is_as_written(connection, job_id, path):
            raise NotFound(f"{path.name} has been changed or replaced since this job wrote it.")
    return path


@contextmanager
def _opened(job_id: str) -> Iterator[tuple[Workspace, Job]]:
    with open_workspace() as workspace:
        if (job := workspace.jobs.load(job_id)) is None:
            raise NotFound(f"There is no job {job_id!r}.")
        yield workspace, job


def _chapter(workspace: Workspace, job: Job, number: int) -> tuple[str, list[StoredChunk]]:
    if number in _NUMBERS and (chunks := workspace.jobs.chapter_chunks(job, number)):
        return title_of(workspace.jobs.chapters(job), number), chunks
    raise NotFound(f"Job {job.id} has no chapter {number}.")


def _chunk(workspace: Workspace, job: Job, number: int) -> StoredChunk:
    if number in _NUMBERS and (stored := workspace.jobs.chunk(job, number)):
        return stored
    raise NotFound(f"Job {job.id} has no chunk {number}.")

"""What takes up space in ZBOOK_HOME, and freeing the part that no job needs."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from zbook.jobs.database import transaction
from zbook.jobs.locks import is_running, lock_cleaning, lock_job
from zbook.jobs.needs import Needs
from zbook.jobs.publish import cache_folder
from zbook.jobs.queue import Queue
from zbook.jobs.takes import TakeStore
from zbook.storage import abandoned_scratch, file_bytes, home, remove_abandoned_scratch

_TABLES_OF_A_JOB = ("chunks", "chapters", "edits", "set_aside", "other_voices")


@dataclass(frozen=True)
class Space:
    job: str | None
    """None for what belongs to no job. A take that jobs share counts once, for the latest."""
    kind: str
    """One of takes, chapters and scratch."""
    bytes: int
    freed: bool


@dataclass(frozen=True)
class _File:
    path: Path
    job: str | None
    kind: str
    freed: bool


def clean_home(
    connection: sqlite3.Connection, removed: Collection[str], *, dry_run: bool
) -> list[Space]:
    with ExitStack() as locks:
        locks.enter_context(lock_cleaning())
        for job_id in removed:
            locks.enter_context(lock_job(job_id))
        jobs = [job for (job,) in connection.execute("SELECT id FROM jobs ORDER BY updated DESC")]
        kept = [job for job in jobs if job not in removed]
        running = set(filter(is_running, kept))
        contents = dict(connection.execute("SELECT key, content FROM takes"))
        unfinished = dict(connection.execute("SELECT take, content FROM unfinished"))
        stored = {*contents.values(), *unfinished.values()}
        owners = _owners(connection, set(stored), [kept, list(removed)])
        unneeded = {content for content in stored if owners.get(content) in (None, *removed)}
        files = [
            *_takes(TakeStore(connection, home()), contents, owners, unneeded, bool(running)),
            *_chapters(jobs, running),
            *(_File(path, None, "scratch", freed=True) for path in abandoned_scratch()),
        ]
        spaces = _add_up(files, jobs)
        if not dry_run:
            # Files first, because on a full disk even deleting a row needs room.
            _delete_files(files)
            _delete_rows(connection, unneeded, removed)
        return spaces


def _owners(
    connection: sqlite3.Connection, unowned: set[str], groups: list[list[str]]
) -> dict[str, str]:
    """The job that needs each content. One in an earlier group comes first."""
    queue, owners = Queue(connection), {}

    def claim(job_id: str, contents: Iterable[str]) -> None:
        if unowned:
            claimed = unowned.intersection(contents)
            owners.update(dict.fromkeys(claimed, job_id))
            unowned.difference_update(claimed)

    for group in groups:
        needs = {job.id: Needs(connection, job) for job in map(queue.load, group) if job}
        for job_id, own in needs.items():
            claim(job_id, own.wholes())
        for job_id, own in needs.items():
            claim(job_id, own.halves())
    return owners


def _takes(
    store: TakeStore,
    contents: dict[str, str],
    owners: dict[str, str],
    unneeded: set[str],
    is_busy: bool,
) -> Iterator[_File]:
    for path in store.folder.glob("*/*.flac"):
        if content := contents.get(path.stem):
            yield _File(path, owners.get(content), "takes", content in unneeded)
        elif path == store.path(path.stem):
            # A running job writes a take's file before its row.
            yield _File(path, None, "takes", freed=not is_busy)


def _chapters(jobs: list[str], running: set[str]) -> Iterator[_File]:
    for path in cache_folder().glob("*/*-packets"):
        job = path.parent.name
        yield _File(path, job if job in jobs else None, "chapters", job not in running)


def _add_up(files: list[_File], jobs: list[str]) -> list[Space]:
    sizes: Counter[tuple[str | None, str, bool]] = Counter()
    for file in files:
        sizes[file.job, file.kind, file.freed] += file_bytes(file.path)
    order = {job: place for place, job in enumerate([*jobs, None])}
    spaces = [Space(job, kind, size, freed) for (job, kind, freed), size in sizes.items() if size]
    return sorted(spaces, key=lambda space: order[space.job])


def _delete_files(files: list[_File]) -> None:
    remove_abandoned_scratch()
    for file in files:
        if file.freed and file.kind != "scratch":
            file.path.unlink(missing_ok=True)


def _delete_rows(
    connection: sqlite3.Connection, unneeded: set[str], removed: Collection[str]
) -> None:
    with transaction(connection):
        connection.executemany("DELETE FROM takes WHERE content = ?", zip(unneeded))
        connection.executemany("DELETE FROM splits WHERE content = ?", zip(unneeded))
        saved = connection.execute("SELECT take, content FROM unfinished").fetchall()
        connection.executemany(
            "DELETE FROM unfinished WHERE take = ?",
            ([take] for take, content in saved if content in unneeded),
        )
        for table in _TABLES_OF_A_JOB:
            connection.executemany(f"DELETE FROM {table} WHERE job = ?", zip(removed))
        connection.executemany("DELETE FROM outputs WHERE owner = ?", zip(removed))
        connection.executemany("DELETE FROM jobs WHERE id = ?", zip(removed))
    for job_id in removed:
        with suppress(OSError):
            (cache_folder() / job_id).rmdir()

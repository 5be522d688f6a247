"""Show what takes up space in ZBOOK_HOME, and free the part that the user asks for."""

import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.addresses import content_key
from zbook.jobs.job import Job
from zbook.jobs.speak.policy import Utterance, halves_of
from zbook.jobs.store.database import transaction
from zbook.jobs.store.locks import is_running, lock_cleaning, lock_job
from zbook.jobs.store.status import job_sources, job_statuses
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.export import cache_folder
from zbook.storage import abandoned_scratch, file_bytes, home, remove_abandoned_scratch

_MODELS = {"whisper": r"\w+-int8", "synthetic": "bf16|int8|int4"}
"""These folders hold the models that zbook builds, under names of these forms."""
_TAKE_NAME = re.compile(r"[0-9a-f]{32}\.flac")
_CHAPTER_NAME = re.compile(r"[0-9a-f]{32}\.\w+-packets")


@dataclass(frozen=True)
class Space:
    job: str | None
    """It is None for what belongs to no job. A shared take counts once, for the latest job."""
    kind: str
    """It is one of takes, old takes, chapters, scratch, whisper and synthetic."""
    bytes: int
    freed: bool


@dataclass(frozen=True)
class Cleaning:
    """Lists what `zbook clean` is asked to delete, besides the caches it always deletes."""

    removed: Collection[str] = ()
    """These jobs are deleted with their takes."""
    emptied: Collection[str] = ()
    """These finished jobs stay, but lose their takes."""
    old_takes: bool = False
    models: bool = False


@dataclass(frozen=True)
class _File:
    path: Path
    job: str | None
    kind: str
    freed: bool


def clean_home(workspace: Workspace, asked: Cleaning, *, dry_run: bool) -> list[Space]:
    with ExitStack() as locks:
        locks.enter_context(lock_cleaning())
        for job_id in asked.emptied:
            _require_finished(workspace, job_id)
        given_up = {*asked.removed, *asked.emptied}
        for job_id in given_up:
            locks.enter_context(lock_job(job_id))
        ids = list(job_sources(workspace.connection))
        jobs = [job for job in map(workspace.jobs.load, ids) if job]
        running = {job for job in ids if job not in given_up and is_running(job)}
        contents = workspace.takes.contents()
        owners = _owners(workspace, jobs, asked, set(contents.values()))
        # With no takes on record, the database has been lost and every file may be a night's work.
        frees_unknown = asked.old_takes and bool(contents) and not running
        files = [
            *_takes(workspace, contents, owners, frees_unknown),
            *_chapters(ids, running),
            *(_File(path, None, "scratch", freed=True) for _, path in abandoned_scratch()),
            *_models(freed=asked.models and not running),
        ]
        spaces = _add_up(files, ids)
        if not dry_run:
            # Files first, because on a full disk even deleting a row needs space.
            _delete_files(files)
            _delete_rows(workspace, jobs, owners, asked)
        return spaces


def _require_finished(workspace: Workspace, job_id: str) -> None:
    if any(each.state != "done" for each in job_statuses(workspace.connection, job_id)):
        raise ZbookError(
            f"Job {job_id} is not finished, so it needs its takes. Run `zbook resume {job_id}` "
            "first, or remove it with --remove."
        )


def _owners(
    workspace: Workspace, jobs: list[Job], asked: Cleaning, stored: set[str]
) -> dict[str, _File]:
    """Map each stored content key to the job that uses it and whether to delete its takes."""
    claims, splits = [], workspace.takes.splits()
    for job in jobs:
        goes = job.id in asked.removed or job.id in asked.emptied or job.is_freed
        current = [
            (job.cast[each.chunk.voice].identity, job.seed, each.chunk.spoken)
            for each in workspace.jobs.chunks(job)
        ]
        earlier = workspace.jobs.earlier_words(job)
        # The chapters that a job from 0.2.0 has set aside are among its earlier words.
        is_old = asked.old_takes and job.has_all_chapters
        for kind, words, freed in ("takes", current, goes), ("old takes", earlier, goes or is_old):
            is_asked = freed and (job.id in asked.emptied or not job.is_freed or asked.old_takes)
            claims.append((_File(Path(), job.id, kind, is_asked), _contents(job, words, splits)))
    owners = dict.fromkeys(stored, _File(Path(), None, "old takes", asked.old_takes))
    claims.sort(key=lambda claim: (claim[0].freed, claim[0].kind != "takes"))
    for owner, contents in reversed(claims):
        owners |= dict.fromkeys(stored.intersection(contents), owner)
    return owners


def _contents(job: Job, words: list[tuple[str, int, str]], splits: set[str]) -> Iterator[str]:
    for identity, seed, spoken in words:
        yield (content := content_key(spoken, identity, seed))
        if content in splits:
            halves = halves_of(job, Utterance(content, spoken, 0), None)
            yield from (content_key(half.spoken, identity, seed) for half in halves)


def _takes(
    workspace: Workspace, contents: dict[str, str], owners: dict[str, _File], frees_unknown: bool
) -> Iterator[_File]:
    for path in workspace.takes.folder.glob("*/*.flac"):
        if _TAKE_NAME.fullmatch(path.name) and path == workspace.takes.path(path.stem):
            unknown = _File(path, None, "old takes", frees_unknown)
            yield replace(owners.get(contents.get(path.stem, ""), unknown), path=path)


def _chapters(jobs: list[str], running: set[str]) -> Iterator[_File]:
    for path in cache_folder().glob("*/*-packets"):
        if _CHAPTER_NAME.fullmatch(path.name):
            job = path.parent.name
            yield _File(path, job if job in jobs else None, "chapters", job not in running)


def _models(freed: bool) -> Iterator[_File]:
    for kind, name in _MODELS.items():
        for folder in (home() / kind).glob("*/"):
            if re.fullmatch(name, folder.name) and not folder.is_symlink():
                yield _File(folder, None, kind, freed)


def _add_up(files: list[_File], jobs: list[str]) -> list[Space]:
    sizes: Counter[tuple[str | None, str, bool]] = Counter()
    for file in files:
        paths = filter(Path.is_file, file.path.rglob("*")) if file.kind in _MODELS else [file.path]
        sizes[file.job, file.kind, file.freed] += sum(map(file_bytes, paths))
    order = {job: place for place, job in enumerate([*jobs, None])}
    spaces = [Space(job, kind, size, freed) for (job, kind, freed), size in sizes.items() if size]
    return sorted(spaces, key=lambda space: order[space.job])


def _delete_files(files: list[_File]) -> None:
    remove_abandoned_scratch()
    for file in files:
        if file.freed and file.kind in _MODELS:
            shutil.rmtree(file.path)
        elif file.freed and file.kind != "scratch":
            file.path.unlink(missing_ok=True)


def _delete_rows(
    workspace: Workspace, jobs: list[Job], owners: dict[str, _File], asked: Cleaning
) -> None:
    # An emptied job keeps the rows of its takes, by which it knows that its files are current.
    emptied = {job.id for job in jobs if job.is_freed or job.id in asked.emptied} - {*asked.removed}
    with transaction(workspace.connection):
        workspace.takes.forget(
            {
                content
                for content, owner in owners.items()
                if owner.freed and not (owner.job in emptied and owner.kind == "takes")
            }
        )
        for job in jobs:
            if job.id in asked.removed:
                workspace.jobs.remove(job.id)
            elif job.id in asked.emptied:
                workspace.jobs.save(replace(job, is_freed=True))
            elif asked.old_takes and job.has_all_chapters:
                workspace.jobs.forget_earlier_words(job.id)
    for job_id in asked.removed:
        with suppress(OSError):
            (cache_folder() / job_id).rmdir()

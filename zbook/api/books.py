"""Render and resume whole books."""

import logging
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path

from zbook import engines
from zbook.api import StrPath, absolute
from zbook.api.drafts import Draft
from zbook.api.editions import GapChanges, TagChanges, Wishes
from zbook.api.narrator import Casting, model_dir_owner
from zbook.api.planning import Planner
from zbook.api.sampling import plan_sample
from zbook.api.scripts import with_voice_files
from zbook.api.speech import say_plan
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError, ZbookError
from zbook.jobs.cluster import check_address
from zbook.jobs.credits import queue_credits
from zbook.jobs.job import Job
from zbook.jobs.locks import lock_cleaning, lock_job
from zbook.jobs.needs import release_set_aside, set_aside
from zbook.jobs.outputs import Outputs
from zbook.jobs.progress import OnProgress
from zbook.jobs.publish import reserve
from zbook.jobs.results import Result
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.status import find_job, job_id_for, latest_job
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.book import Book
from zbook.pipeline.export import output_paths
from zbook.pipeline.master import Mastering
from zbook.pipeline.read import read_book
from zbook.pipeline.stitch import Gaps

log = logging.getLogger(__name__)


def render(
    books: StrPath | Iterable[StrPath],
    *,
    voice: StrPath | None = None,
    dialogue_voice: StrPath | None = None,
    output: StrPath | None = None,
    format: str | None = None,
    split: bool = False,
    bitrate: int | None = None,
    preset: str | None = None,
    subtitles: str | None = None,
    loudness: float | None = None,
    speed: float | None = None,
    tags: TagChanges | None = None,
    chapters: str | None = None,
    keep: Collection[str] = (),
    language: str | None = None,
    lexicon: StrPath | None = None,
    chars_per_second: float | None = None,
    max_seconds: float = 40,
    gaps: GapChanges | None = None,
    options: EngineOptions | None = None,
    seed: int = 0,
    check: bool = True,
    listen: bool | None = None,
    sample: bool = False,
    cluster: str | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Turn books into audiobooks, speaking only the chunks that have no take yet.

    Every book, the voice and every output are checked before the first word is spoken. With
    `sample`, only half a minute of each book is spoken, and no job is made or changed.
    """
    if cluster is not None:
        if sample:
            raise UsageError("--sample is spoken here, so it does not go with --cluster.")
        check_address(cluster)
    given = [books] if isinstance(books, str | PathLike) else books
    paths = {job_id_for(Path(book)): Path(book) for book in given}
    if not paths:
        raise UsageError("Name at least one book.")
    wishes = Wishes(output, format, split, bitrate, preset, subtitles, gaps, loudness, speed, tags)
    sound = wishes.change_gaps(Gaps()), wishes.change_mastering(Mastering())
    planner = Planner(voice, options, lexicon, chars_per_second, max_seconds, dialogue_voice)

    def read(path: Path) -> Book:
        book = with_voice_files(read_book(path, language, keep=keep), path)
        return replace(book, metadata=wishes.change_tags(book.metadata))

    if sample:
        casting, results = Casting(voice, options, dialogue_voice), []
        for path in paths.values():
            paced = plan_sample(planner, read(path), chapters)
            target = wishes.sample_target(paced.plan.metadata, shared=len(paths) > 1)
            job = Draft(path, paced, target, *sound).to_job(casting, seed, check, listen)
            results.append(say_plan(paced.plan, job, casting, force, progress))
        return results
    with open_workspace() as workspace, ExitStack() as locks:
        drafts = []
        for job_id, path in paths.items():
            book = read(path)
            locks.enter_context(lock_job(job_id))
            earlier = workspace.queue.load(job_id)
            paced = planner.plan(book, chapters, job_id)
            named = book.metadata
            if chapters is not None and not (split or preset):
                # Under the book's own name, a few chapters would replace the whole audiobook.
                named = replace(named, title=f"{named.title[:50]} (chapters {chapters.strip()})")
            target = wishes.target(named, shared=len(paths) > 1)
            drafts.append(Draft(path, paced, target, *sound, chapters is None, earlier))
        _reserve(workspace, drafts, force)
        casting = Casting(voice, options, dialogue_voice)
        jobs = [draft.to_job(casting, seed, check, listen) for draft in drafts]
        for job, draft in zip(jobs, drafts, strict=True):
            _save(workspace, job, draft)
        return finish_jobs(
            workspace, jobs, casting.open_engine, force=force, progress=progress, cluster=cluster
        )


def resume(
    job: str | None = None,
    *,
    batch: int | None = None,
    model_dir: StrPath | None = None,
    cluster: str | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Finish a job, by default the latest unfinished one. Gives no result if there is none."""
    if cluster is not None:
        check_address(cluster)
    with open_workspace() as workspace:
        job_id = named_or_latest(workspace, job)
        if job is None:
            unfinished = latest_job(workspace.connection, unfinished=True)
            if unfinished is None:
                log.info("Every job is finished.")
                return []
            job_id = unfinished
        with lock_job(job_id):
            saved = _with_options(
                load_job(workspace, job_id), batch, model_dir, here=cluster is None
            )
            reserve(workspace, saved, force=force)
            queue_credits(workspace.queue, saved)
            workspace.queue.update(saved, finished=False)
            return finish_jobs(
                workspace,
                [saved],
                engines.open_engine,
                force=force,
                progress=progress,
                cluster=cluster,
            )


def _with_options(job: Job, batch: int | None, model_dir: StrPath | None, *, here: bool) -> Job:
    owner = model_dir_owner([voiced.voice.engine for voiced in job.by_voice.values()])

    def changed(voiced: Job) -> EngineOptions:
        options = voiced.settings.options
        if batch is not None:
            options = replace(options, batch=batch)
        if model_dir is not None and voiced.voice.engine == owner:
            options = replace(options, model_dir=str(absolute(model_dir)))
            if here:
                require_same_model(engines.open_engine(voiced.voice.engine, options), voiced)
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


def _save(workspace: Workspace, job: Job, draft: Draft) -> None:
    with lock_cleaning():
        if draft.earlier and not draft.whole_book:
            set_aside(workspace.connection, draft.earlier)
        workspace.queue.save(job, draft.plan.chapters)
        queue_credits(workspace.queue, job)
        if draft.whole_book:
            release_set_aside(workspace.connection, job)


def _reserve(workspace: Workspace, drafts: list[Draft], force: bool) -> None:
    sources: dict[str, Path] = {}
    for draft in drafts:
        # A Mac's disk does not tell upper case from lower.
        other = sources.setdefault(str(draft.target.path).casefold(), draft.source)
        if other != draft.source:
            raise UsageError(
                f"{other} and {draft.source} would both be written to {draft.target.path}. "
                "Render them one at a time, each with its own -o."
            )
        titles = [(chapter.number, chapter.title) for chapter in draft.plan.chapters]
        outputs = Outputs(workspace.connection, job_id_for(draft.source), force=force)
        title = draft.plan.metadata.title
        outputs.reserve(output_paths(draft.target, title, titles, draft.whole_book))

"""From a job's chosen takes to its audiobook."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.credits import with_credits
from zbook.jobs.job import Job
from zbook.jobs.outputs import Outputs
from zbook.jobs.progress import OnProgress, RunProgress
from zbook.jobs.queue import QueuedChunk, State
from zbook.jobs.reports import passage_of, report_chunks
from zbook.jobs.results import Result, Spoken
from zbook.jobs.timing import align_untimed
from zbook.jobs.workspace import Workspace
from zbook.machine import usable_cores
from zbook.pipeline.book import Metadata
from zbook.pipeline.export import (
    AudioChapter,
    ChapterCache,
    Layout,
    Target,
    acx,
    export_book,
    lay_out,
    output_paths,
)
from zbook.pipeline.export.target import playlist_path, subtitle_path, volume_folder
from zbook.pipeline.subtitles import SUBTITLES
from zbook.storage import home

log = logging.getLogger(__name__)


def reserve(workspace: Workspace, job: Job, *, force: bool) -> None:
    """Fail now if the book could not be written later."""
    settings, chapters = job.settings, with_credits(job, workspace.queue.chapters(job))
    paths = output_paths(settings.target, job.metadata.title, chapters, settings.whole_book)
    Outputs(workspace.connection, job.id, force=force).reserve(paths)


def cache_folder() -> Path:
    return home() / "chapters"


def open_cache() -> ChapterCache:
    return ChapterCache(cache_folder())


def publish(
    workspace: Workspace,
    job: Job,
    spoken: Spoken,
    cache: ChapterCache,
    *,
    force: bool,
    partial: bool = False,
    progress: OnProgress | None = None,
    tags: Metadata | None = None,
) -> Result:
    """With `partial`, only the chapters that are spoken. Another process may be at the others."""
    outputs = Outputs(workspace.connection, job.id, force=force)
    settings = replace(job.settings, target=_keeping_subtitles(workspace, job, outputs))
    chunks = chunks_to_export(workspace, job)
    chunks, notes = _finished_chapters(chunks) if partial else (chunks, [])
    if settings.target.subtitles:
        _align(workspace, job, chunks, progress)
    tags = tags or job.metadata
    voices = dict.fromkeys(voiced.voice.name for voiced in job.by_voice.values())
    tagged = replace(tags, narrator=tags.narrator or ", ".join(voices))
    chapters = audio_chapters(workspace, job, chunks)
    layout = lay_out(settings.edition, tagged, chapters, whole_book=settings.whole_book)
    # Subtitles follow the language of the speech, whatever the tags say.
    layout = replace(layout, language=job.metadata.language)
    outputs.reserve(layout.paths)
    log.info("Writing %s", layout.output)

    def report(done: float, total: float) -> None:
        if progress:
            progress(RunProgress(total, done, done, "encoded"))

    seconds = export_book(layout, outputs.before_publish, cache, job.id, progress and report)
    if not partial:
        cache.drop_stale(job.id, layout.encoding)
        if layout.playlist and settings.whole_book:
            outputs.remove_leftovers(layout.paths, layout.playlist.stem)
        _remove_other_form(layout, outputs)
    result = result_of(workspace, job, chunks, spoken, seconds)
    notes = [*result.notes, *notes, *layout.notes]
    return replace(result, output=layout.output, files=layout.paths, notes=notes, acx=_acx(layout))


def chunks_to_export(workspace: Workspace, job: Job) -> list[QueuedChunk]:
    numbers = dict(with_credits(job, workspace.queue.chapters(job)))
    return [queued for queued in workspace.queue.chunks(job) if queued.chapter in numbers]


def audio_chapters(workspace: Workspace, job: Job, chunks: list[QueuedChunk]) -> list[AudioChapter]:
    """Every chunk with its take. Raises rather than leave one out."""
    passages = defaultdict(list)
    for queued in chunks:
        passages[queued.chapter].append(passage_of(workspace.store, job, queued))
    titles = dict(with_credits(job, workspace.queue.chapters(job)))
    return [AudioChapter(number, titles[number], passages[number]) for number in sorted(passages)]


def result_of(
    workspace: Workspace, job: Job, chunks: list[QueuedChunk], spoken: Spoken, seconds: float
) -> Result:
    rendered = sum(queued.content in spoken.contents for queued in chunks)
    numbers = {queued.number for queued in chunks if queued.choice.state is State.FLAGGED}
    flagged = report_chunks(workspace, job, lambda queued: queued.number in numbers)
    return Result(
        job=job.id,
        output=job.settings.target.path,
        chunks=len(chunks),
        rendered=rendered,
        reused=len(chunks) - rendered,
        flagged=len(flagged),
        audio_seconds=round(seconds, 3),
        flagged_chunks=flagged,
        notes=list(spoken.notes),
        files=[job.settings.target.path],
    )


def _keeping_subtitles(workspace: Workspace, job: Job, outputs: Outputs) -> Target:
    """Those that this job wrote there earlier would no longer fit the audio."""
    target = job.settings.target
    first = output_paths(target, "", workspace.queue.chapters(job)[:1])[0]
    earlier = (
        kind
        for kind in SUBTITLES
        for path in (subtitle_path(first, kind), *_earlier_volumes(target, kind)[:1])
        if path.is_file() and outputs.holds(path)
    )
    return replace(target, subtitles=target.subtitles or next(earlier, None))


def _remove_other_form(layout: Layout, outputs: Outputs) -> None:
    """A book that has moved between one file and volumes would be in a library twice."""
    target = layout.edition.target
    if target.split:
        return
    if layout.playlist:
        outputs.remove([target.path, *(subtitle_path(target.path, kind) for kind in SUBTITLES)])
    elif outputs.remove(_earlier_volumes(target, target.format)):
        beside = [path for kind in SUBTITLES for path in _earlier_volumes(target, kind)]
        outputs.remove(
            [*beside, playlist_path(volume_folder(target), layout.files[0].tags.album, [])]
        )


def _earlier_volumes(target: Target, suffix: str) -> list[Path]:
    pattern = f"[0-9][0-9][0-9] *, part * of *.{suffix}"
    return [] if target.split else sorted(volume_folder(target).glob(pattern))


def _finished_chapters(chunks: list[QueuedChunk]) -> tuple[list[QueuedChunk], list[str]]:
    """Their chunks, and a note of what is left out."""
    unfinished = {queued.chapter for queued in chunks if queued.choice.take is None}
    finished = [queued for queued in chunks if queued.chapter not in unfinished]
    if not finished:
        raise ZbookError("No chapter is finished yet. `zbook status` shows the progress.")
    if not unfinished:
        return finished, []
    starts = sorted(number for number in unfinished if number - 1 not in unfinished)
    ends = sorted(number for number in unfinished if number + 1 not in unfinished)
    runs = (f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
    return finished, [f"Not spoken yet, and so left out: chapter {', '.join(runs)}."]


def _align(
    workspace: Workspace, job: Job, chunks: list[QueuedChunk], progress: OnProgress | None
) -> None:
    done, total = 0.0, sum(queued.chunk.seconds for queued in chunks)

    def report(queued: QueuedChunk) -> None:
        nonlocal done
        done += queued.chunk.seconds
        if progress:
            progress(RunProgress(total, done, done, "aligned"))

    align_untimed(workspace, job, chunks, report)


def _acx(layout: Layout) -> list[acx.AcxReport]:
    if not layout.edition.target.preset:
        return []
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(acx.check_file, (file.path for file in layout.files)))

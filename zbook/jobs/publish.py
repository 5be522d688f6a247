"""From a job's chosen takes to its audiobook."""

import logging
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.credits import exported_chapters
from zbook.jobs.job import Job
from zbook.jobs.outputs import Outputs
from zbook.jobs.progress import OnProgress, RunProgress
from zbook.jobs.queue import QueuedChunk, State
from zbook.jobs.reports import passage_of, report_chunks
from zbook.jobs.results import Result, Spoken, excerpt
from zbook.jobs.timing import align_untimed
from zbook.jobs.workspace import Workspace
from zbook.machine import usable_cores
from zbook.pipeline.book import Metadata
from zbook.pipeline.export import (
    AudioChapter,
    ChapterCache,
    Layout,
    acx,
    export_book,
    lay_out,
    output_paths,
)
from zbook.pipeline.export.target import subtitle_path
from zbook.storage import home

log = logging.getLogger(__name__)


def reserve(workspace: Workspace, job: Job, *, force: bool) -> None:
    """Fail now if the book could not be written later."""
    settings, chapters = job.settings, workspace.queue.chapters(job)
    paths = output_paths(settings.target, job.metadata.title, chapters, settings.whole_book)
    Outputs(workspace.connection, job.id, settings.target, force=force).reserve(paths)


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
    settings = job.settings
    outputs = Outputs(workspace.connection, job.id, settings.target, force=force)
    chunks = chunks_to_export(workspace, job)
    chunks, notes = _finished_chapters(chunks) if partial else (chunks, [])
    if subtitles := outputs.subtitle_kinds():
        _align(workspace, job, chunks, progress)
    tags = tags or job.metadata
    voices = dict.fromkeys(voiced.voice.name for voiced in job.by_voice.values())
    tagged = replace(tags, narrator=tags.narrator or ", ".join(voices))
    chapters = audio_chapters(workspace, job, chunks)
    layout = lay_out(settings.edition, tagged, chapters, whole_book=settings.whole_book)
    # Subtitles follow the language of the speech, whatever the tags say.
    layout = _with_subtitles(replace(layout, language=job.metadata.language), subtitles, outputs)
    outputs.reserve(layout.paths)
    log.info("Writing %s", layout.output)

    def report(done: float, total: float) -> None:
        if progress:
            progress(RunProgress(total, done, done, "encoded"))

    seconds = export_book(layout, outputs.before_publish, cache, job.id, progress and report)
    if not partial:
        cache.drop_stale(job.id, layout.encoding)
    # Some chapters share their folder with the rest.
    if not settings.target.split or (settings.whole_book and not partial):
        outputs.remove_leftovers(layout.paths)
    result = result_of(workspace, job, chunks, spoken, seconds)
    notes = [*result.notes, *notes, *layout.notes]
    return replace(result, output=layout.output, files=layout.paths, notes=notes, acx=_acx(layout))


def chunks_to_export(workspace: Workspace, job: Job) -> list[QueuedChunk]:
    numbers = dict(exported_chapters(workspace.queue, job))
    return [queued for queued in workspace.queue.chunks(job) if queued.chapter in numbers]


def audio_chapters(workspace: Workspace, job: Job, chunks: list[QueuedChunk]) -> list[AudioChapter]:
    """Every chunk with its take. Raises rather than leave one out."""
    passages = defaultdict(list)
    for queued in chunks:
        passages[queued.chapter].append(passage_of(workspace.store, job, queued))
    titles = dict(exported_chapters(workspace.queue, job))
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


def _with_subtitles(layout: Layout, kinds: list[str], outputs: Outputs) -> Layout:
    files, spared = [], list[str]()
    for file in layout.files:
        paths = [subtitle_path(file.path, kind) for kind in kinds]
        renewed = [path for path in paths if not outputs.spares(path)]
        spared += (path.name for path in paths if path not in renewed)
        files.append(replace(file, subtitles=renewed))
    note = f"Edited or timed for other audio, and so not renewed: {excerpt(', '.join(spared))}"
    return replace(layout, files=files, notes=[*layout.notes, note] if spared else layout.notes)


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

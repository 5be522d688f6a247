"""Write a job's audiobooks from its chosen takes, and tell which of them are stale."""

import hashlib
import logging
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from pathlib import Path

from zbook.jobs.chosen_takes import align_untimed, chosen_take
from zbook.jobs.job import Job
from zbook.jobs.progress import OnProgress, RunProgress
from zbook.jobs.results import Result, Spoken, excerpt
from zbook.jobs.review import report_chunks
from zbook.jobs.store.exports import Export, Written
from zbook.jobs.store.files import FileState, Upkeep
from zbook.jobs.store.jobs import State, StoredChunk
from zbook.jobs.store.outputs import Outputs
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.credits import credit_texts
from zbook.machine import usable_cores
from zbook.pipeline.export import acx
from zbook.pipeline.export.audiobook import export_book
from zbook.pipeline.export.cache import ChapterCache
from zbook.pipeline.export.layout import AudioChapter, Layout, lay_out
from zbook.pipeline.export.target import output_paths, subtitle_path, with_credits
from zbook.storage import home, stamp_of

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return home() / "chapters"


def open_cache() -> ChapterCache:
    return ChapterCache(cache_folder())


def reserve(
    workspace: Workspace, job_id: str, export: Export, titles: dict[int, str], *, force: bool
) -> None:
    """Fail now if an export of a book with these chapters could not be written later."""
    chapters = [chapter for chapter in titles.items() if export.has(chapter[0])]
    paths = output_paths(export.target, export.tags.title, chapters, export.chapters is None)
    Outputs(workspace.connection, job_id, export.target, force=force).reserve(paths)


def exported_chunks(
    job: Job, export: Export, titles: dict[int, str], chunks: list[StoredChunk]
) -> tuple[dict[int, str], list[StoredChunk]]:
    """Return the titles and the chunks of an export, its own credits included."""
    body = [chapter for chapter in titles.items() if export.has(chapter[0])]
    exported = dict(with_credits(export.target, body, export.chapters is None)) if body else {}
    ends = dict(
        zip(credit_texts(job, export, max(titles)), (0, max(exported, default=0)), strict=False)
    )
    chosen = []
    for stored in chunks:
        if stored.chapter in titles and export.has(stored.chapter):
            chosen.append(stored)
        elif body and (chapter := ends.get((stored.chapter, stored.chunk.text))) is not None:
            chosen.append(replace(stored, chapter=chapter))
    return exported, chosen


def check_exports(workspace: Workspace, job: Job) -> list[Export]:
    """Compare a job's exports with its chunks, store which are stale, and return them."""
    exports = workspace.exports.of(job)
    if all(not each.is_stale and each.written.fingerprint for each in exports):
        return exports
    titles, chunks = workspace.jobs.chapters(job), workspace.jobs.chunks(job)
    for index, export in enumerate(exports):
        now = _fingerprint(job, export, *exported_chunks(job, export, titles, chunks))
        written = export.written
        if written.fingerprint is None:
            written = replace(written, fingerprint="" if export.is_stale else now)
        exports[index] = replace(export, written=written, is_stale=now != written.fingerprint)
        if exports[index] != export:
            workspace.exports.update(job, exports[index])
    return exports


def needs_writing(export: Export) -> bool:
    """Return whether an export is stale or lacks files, unless it was merely edited by hand."""
    is_whole = export.written.stamps and all(map(os.path.lexists, export.written.files))
    return export.is_stale or not (is_whole or export.state is FileState.EDITED)


def publish(
    workspace: Workspace,
    job: Job,
    export: Export,
    spoken: Spoken,
    cache: ChapterCache,
    *,
    force: bool,
    progress: OnProgress | None = None,
) -> Result:
    """Write an export that the job has stored, and record what was written."""
    workspace.exports.outdate(job, export)
    result, written = write_export(workspace, job, export, spoken, cache, force, progress)
    is_selection = export.chapters is not None and export.upkeep is Upkeep.REQUIRED
    upkeep = Upkeep.RENEWED if is_selection else export.upkeep
    export = replace(export, written=written, is_stale=False, upkeep=upkeep)
    workspace.exports.update(job, export)
    workspace.exports.take_over(job, export)
    _follow_shared_files(workspace, job, export)
    return result


def write_export(
    workspace: Workspace,
    job: Job,
    export: Export,
    spoken: Spoken,
    cache: ChapterCache,
    force: bool,
    progress: OnProgress | None,
    is_partial: bool = False,
) -> tuple[Result, Written]:
    """Write an export's files. It changes no job, so another process may be speaking this one."""
    outputs = Outputs(workspace.connection, job.id, export.target, force=force)
    titles, chunks = load_exported(workspace, job, export)
    if subtitles := outputs.subtitle_kinds():
        _align(workspace, job, chunks, progress)
    tags = replace(export.tags, narrator=export.tags.narrator or _voice_names(job))
    chapters, whole_book = audio_chapters(workspace, job, titles, chunks), export.chapters is None
    layout = lay_out(export.edition, tags, chapters, whole_book=whole_book or is_partial)
    # Subtitles follow the language of the speech, whatever the tags say.
    layout = _with_subtitles(replace(layout, language=job.metadata.language), subtitles, outputs)
    outputs.reserve(layout.paths)
    log.info("Writing %s", layout.output)

    def report(done: float, total: float) -> None:
        if progress:
            progress(RunProgress(total, done, done, "encoded"))

    seconds = export_book(layout, outputs.before_publish, cache, job.id, progress and report)
    if whole_book:
        cache.drop_stale(job.id, layout.encoding)
    # Some chapters share their folder with the rest.
    if whole_book or not export.target.split:
        outputs.remove_leftovers(layout.paths)
    written = Written(
        os.fspath(layout.output),
        [*map(os.fspath, layout.paths)],
        {os.fspath(file.path): [*(stamp_of(file.path) or ())] for file in layout.files},
        seconds,
        _fingerprint(job, export, titles, chunks),
    )
    result = result_of(workspace, job, replace(export, written=written), chunks, spoken)
    return replace(result, notes=[*result.notes, *layout.notes], acx=_acx(layout)), written


def unwritten_result(workspace: Workspace, job: Job, export: Export, spoken: Spoken) -> Result:
    """Return the `Result` for an export that is not rewritten, with a note on why if needed."""
    result = result_of(workspace, job, export, load_exported(workspace, job, export)[1], spoken)
    notes = {
        FileState.EDITED: "Another program has changed it, so only --force writes it again.",
        FileState.MISSING: "It is gone and its takes were freed, so only --force speaks it again.",
    }
    notes_of_state = [notes[export.state]] if export.state in notes else []
    return replace(result, written=False, notes=[*result.notes, *notes_of_state])


def audio_chapters(
    workspace: Workspace, job: Job, titles: dict[int, str], chunks: list[StoredChunk]
) -> list[AudioChapter]:
    """Group chunks' chosen takes into chapters for encoding. Raise if a chunk has no take."""
    takes = defaultdict(list)
    for stored in chunks:
        takes[stored.chapter].append(chosen_take(workspace.takes, job, stored))
    return [AudioChapter(number, titles[number], takes[number]) for number in sorted(takes)]


def result_of(
    workspace: Workspace, job: Job, export: Export, chunks: list[StoredChunk], spoken: Spoken
) -> Result:
    rendered = sum(stored.number in spoken.chunks for stored in chunks)
    flagged = report_chunks(
        workspace, job, chunks, export.edition, lambda stored: stored.choice.state is State.FLAGGED
    )
    return Result(
        job=job.id,
        output=Path(export.written.output),
        chunks=len(chunks),
        rendered=rendered,
        reused=len(chunks) - rendered,
        flagged=len(flagged),
        audio_seconds=round(export.written.seconds, 3),
        flagged_chunks=flagged,
        notes=list(spoken.notes),
        files=[*map(Path, export.written.files)],
    )


def load_exported(
    workspace: Workspace, job: Job, export: Export
) -> tuple[dict[int, str], list[StoredChunk]]:
    return exported_chunks(job, export, workspace.jobs.chapters(job), workspace.jobs.chunks(job))


def _voice_names(job: Job) -> str:
    return ", ".join(dict.fromkeys(each.voice.name for each in job.cast.values()))


def _fingerprint(
    job: Job, export: Export, titles: dict[int, str], chunks: list[StoredChunk]
) -> str:
    """Return a digest of all that decides an export's sound, tags and subtitles."""
    settings = astuple(export.target)[1:], astuple(export.gaps), astuple(export.mastering)
    digest = hashlib.sha256(
        ascii([settings, astuple(export.tags), _voice_names(job), titles]).encode()
    )
    for stored in chunks:
        chunk = stored.chunk
        take = stored.chapter, stored.choice.take, stored.checksum
        digest.update(ascii([*take, chunk.text, str(chunk.break_after), chunk.pause_ms]).encode())
    return digest.hexdigest()[:32]


def _follow_shared_files(workspace: Workspace, job: Job, export: Export) -> None:
    """Tell a job's other exports that this one has written some of their chapter files."""
    for other in workspace.exports.of(job):
        stamps = {
            path: export.written.stamps.get(path, at) for path, at in other.written.stamps.items()
        }
        if other.key == export.key or stamps == other.written.stamps:
            continue
        if export.covers(other):
            workspace.exports.remove(job, other)
            continue
        is_alike = (other.edition, other.tags) == (export.edition, export.tags)
        is_current = is_alike and not other.is_stale
        fingerprint = other.written.fingerprint if is_current else ""
        written = replace(other.written, stamps=stamps, fingerprint=fingerprint)
        upkeep = other.upkeep if is_alike else Upkeep.NONE
        workspace.exports.update(
            job, replace(other, written=written, is_stale=not is_current, upkeep=upkeep)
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


def _align(
    workspace: Workspace, job: Job, chunks: list[StoredChunk], progress: OnProgress | None
) -> None:
    done, total = 0.0, sum(stored.chunk.seconds for stored in chunks)
    for stored in align_untimed(workspace, job, chunks):
        done += stored.chunk.seconds
        if progress:
            progress(RunProgress(total, done, done, "aligned"))


def _acx(layout: Layout) -> list[acx.AcxReport]:
    if not layout.edition.target.preset:
        return []
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(acx.check_file, (file.path for file in layout.files)))

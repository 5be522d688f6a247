"""Look at flagged chunks, and speak chunks again."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from zbook import engines
from zbook.api.resuming import load_job, named_or_latest
from zbook.api.speech import as_book
from zbook.errors import UsageError
from zbook.jobs.crew import OpenEngine
from zbook.jobs.job import Job
from zbook.jobs.locks import lock_job
from zbook.jobs.progress import OnProgress
from zbook.jobs.publish import reserve
from zbook.jobs.queue import Edit, QueuedChunk, State
from zbook.jobs.reports import audible_takes, report_chunks
from zbook.jobs.results import ChunkReport, Result, excerpt
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.lexicon import Lexicon, typed_entry
from zbook.pipeline.respelling import own_readings, spelled_out, with_readings

log = logging.getLogger(__name__)

# Far more than one round of attempts can use, so a retake's seeds are all new.
_ATTEMPTS_A_ROUND = 100


def review(job: str | None = None, *, everything: bool = False) -> list[ChunkReport]:
    """The flagged chunks of a job, by default the latest, or all its chunks."""
    with open_workspace() as workspace:
        saved = load_job(workspace, named_or_latest(workspace, job))
        return report_chunks(
            workspace, saved, lambda queued: everything or queued.choice.state is State.FLAGGED
        )


def retake(
    chunks: Iterable[int],
    job: str | None = None,
    *,
    text: str | None = None,
    accept: bool = False,
    take: int | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Speak chunks again, or accept a take as it is, and write the book anew.

    `chunks` and `take` are numbers that `review` gives. Earlier takes are kept.
    """
    numbers = sorted(set(chunks))
    if not numbers:
        raise UsageError("Name at least one chunk. `zbook review` gives their numbers.")
    if text is not None and (accept or take is not None):
        raise UsageError("Corrected text needs a new take. Leave out --accept and --take.")
    if (text is not None or take is not None) and len(numbers) > 1:
        raise UsageError("--text and --take are for one chunk at a time.")
    with open_workspace() as workspace, lock_job(job_id := named_or_latest(workspace, job)):
        saved = load_job(workspace, job_id)
        queued = workspace.queue.chunks(saved)
        if not 1 <= numbers[0] <= numbers[-1] <= len(queued):
            raise UsageError(f"The chunks of job {job_id} are numbered 1 to {len(queued)}.")
        named = [queued[number - 1] for number in numbers]
        open_engine = cache(engines.open_engine)
        if accept or take is not None:
            edits = [_accepted(workspace, saved, chunk, take) for chunk in named]
        else:
            edits = [_redone(saved, chunk, open_engine, text) for chunk in named]
        reserve(workspace, saved, force=force)
        workspace.queue.edit(saved, zip(named, edits, strict=True))
        if text is not None and (twins := workspace.queue.twins(saved, named[0])):
            shown = excerpt(", ".join(map(str, twins)))
            log.warning("These chunks had the same words, and are corrected too: %s", shown)
        return finish_jobs(workspace, [saved], open_engine, force=force, progress=progress)


def pronounce(
    written: str,
    spoken: str,
    job: str | None = None,
    *,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Say a word another way in every chunk that has it, and write the book anew.

    It is matched as an entry of a lexicon is. The written text stays as it is.
    """
    written, spoken = typed_entry(f"{written} = {spoken}")
    lexicon, open_engine = Lexicon([(written, spoken)]), cache(engines.open_engine)
    with open_workspace() as workspace, lock_job(job_id := named_or_latest(workspace, job)):
        saved, edits = load_job(workspace, job_id), []
        for queued in workspace.queue.chunks(saved):
            chunk = queued.chunk
            if readings := list(lexicon.readings(chunk.text)):
                said = with_readings(chunk.text, chunk.spoken, readings, saved.metadata.language)
                edits.append((queued, _anew(saved, queued, open_engine, said)))
        if not edits:
            raise UsageError(
                f"No chunk of job {job_id} has {written!r}. Check its spelling and capitals."
            )
        reserve(workspace, saved, force=force)
        known = saved.settings.pronunciations | {written: spoken}
        saved = replace(saved, settings=replace(saved.settings, pronunciations=known))
        workspace.queue.edit(saved, edits)
        return finish_jobs(workspace, [saved], open_engine, force=force, progress=progress)


def _accepted(workspace: Workspace, job: Job, queued: QueuedChunk, number: int | None) -> Edit:
    keys = [take.key for take in audible_takes(workspace, job, queued)]
    if number is None and queued.choice.take in keys:
        return replace(queued.edit, accepted_take=queued.choice.take)
    if number is None or not 1 <= number <= len(keys):
        raise UsageError(
            f"Chunk {queued.number} has {len(keys)} takes, and that is none of them. "
            "`zbook review --all` lists them."
        )
    return replace(queued.edit, accepted_take=keys[number - 1])


def _redone(job: Job, queued: QueuedChunk, open_engine: OpenEngine, text: str | None) -> Edit:
    if text is None:
        return _anew(job, queued, open_engine)
    language = job.metadata.language
    paragraphs = as_book(text, language).chapters[0].paragraphs
    text = PARAGRAPH_BREAK.join(paragraph.text for paragraph in paragraphs)
    lexicon = own_readings(queued.chunk.text, queued.chunk.spoken, language)
    lexicon = lexicon.overruled_by(job.settings.pronunciations)
    return replace(_anew(job, queued, open_engine, spelled_out(text, language, lexicon)), text=text)


def _anew(job: Job, queued: QueuedChunk, open_engine: OpenEngine, spoken: str = "") -> Edit:
    """With new seeds, and with these words if any are given."""
    job, edit = job.by_voice[queued.chunk.voice], queued.edit
    engine = open_engine(job.voice.engine, job.settings.options)
    require_same_model(engine, job)
    if spoken and not engine.can_speak(spoken, job.seconds_of(spoken)):
        raise UsageError(
            f"That text is too long for one chunk (number {queued.number}). "
            "Edit the book or its lexicon, and render it again."
        )
    return Edit(edit.text, spoken or edit.spoken, edit.first_attempt + _ATTEMPTS_A_ROUND)

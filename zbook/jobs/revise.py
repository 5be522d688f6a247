"""Change a job's text: by a new plan, a correction, a pronunciation, or the undoing of one.

All but a new plan change the chunks in place, so that the numbers from `review` stay true.
"""

import logging
from dataclasses import replace

from zbook.errors import UsageError, ZbookError
from zbook.jobs.job import Job
from zbook.jobs.results import excerpt
from zbook.jobs.store.database import transaction
from zbook.jobs.store.files import Upkeep
from zbook.jobs.store.jobs import StoredChunk
from zbook.jobs.store.locks import lock_cleaning
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.credits import credit_chunks, written_credits
from zbook.pipeline.book import PARAGRAPH_BREAK, Break, Chunk, Correction
from zbook.pipeline.plan.corrections import BookText, numbered, undoing, with_piece
from zbook.pipeline.sentences import has_words
from zbook.pipeline.spoken.earlier_lexicon import recovered_entries
from zbook.pipeline.spoken.reading import Reading
from zbook.pipeline.spoken.speller import spelled_out

log = logging.getLogger(__name__)

Body = list[tuple[int, Chunk]]
"""These are the chunks of a book's chapters, each with its chapter's number."""


def body_of(workspace: Workspace, job: Job) -> Body:
    numbers = workspace.jobs.chapters(job)
    return [(q.chapter, q.chunk) for q in workspace.jobs.chunks(job) if q.chapter in numbers]


def save_text(workspace: Workspace, job: Job, body: Body, before: Job | None) -> Job:
    """Store a job, its chunks, and its opening and closing credits in one transaction."""
    exports = workspace.exports.of(job)
    kept = (each for each in exports if each.upkeep is not Upkeep.NONE)
    job = _with_used_credits(job, {text for each in kept for text in written_credits(job, each)})
    with transaction(workspace.connection):
        workspace.jobs.save(job)
        chunks = [*body, *credit_chunks(job, exports, body[-1][0])]
        workspace.jobs.save_chunks(job, chunks, before)
    return job


def renew_credits(workspace: Workspace, job: Job) -> Job:
    """Update a job's opening and closing credit chunks to match what its exports need."""
    numbers = workspace.jobs.chapters(job)
    wanted = credit_chunks(job, workspace.exports.of(job), max(numbers))
    ends = (workspace.jobs.chapter_chunks(job, number) for number in (0, max(numbers) + 1))
    if {(q.chapter, q.chunk) for chunks in ends for q in chunks} == set(wanted):
        return job
    with lock_cleaning():
        return save_text(workspace, job, body_of(workspace, job), job)


def corrected(job: Job, body: Body, stored: StoredChunk, text: str) -> tuple[Job, Body]:
    """Return the job and its chunks with this text in place of one chunk's."""
    if stored.number > len(body):
        old = stored.chunk.text
        earlier = [c for c in job.corrections if c.kind == "credits" and c.replacement == old]
        written = earlier[0].written if earlier else old
        new = [Correction("credits", written, text, start=0)] if text != written else []
        corrections = numbered(job.corrections, new, {each.number for each in earlier})
        return replace(job, corrections=corrections), body
    pieces, index = as_pieces(body), stored.number - 1
    corrections = with_piece(pieces, job.corrections, index, text + _space_after(stored.chunk))
    job = replace(job, corrections=corrections)
    return job, _reworded(job, body, [*pieces[:index], text, *pieces[index + 1 :]])


def pronounced(job: Job, body: Body, written: str, spoken: str) -> tuple[Job, Body]:
    """Return the job and its chunks with this word said another way."""
    same = {c.number for c in job.corrections if (c.kind, c.written) == ("pronunciation", written)}
    new = Correction("pronunciation", written, spoken, start=0)
    changed = replace(job, corrections=numbered(job.corrections, [new], same))
    return changed, _respelled(job, changed, body)


def undone(job: Job, body: Body, numbers: set[int]) -> tuple[Job, Body]:
    """Return the job and its chunks without these corrections."""
    if unknown := numbers - {each.number for each in job.corrections}:
        raise UsageError(
            f"Job {job.id} has no correction {min(unknown)}. `zbook corrections` lists them."
        )
    changes = [change for number, change in undoing(job.corrections).items() if number in numbers]
    changed = replace(job, corrections=[c for c in job.corrections if c.number not in numbers])
    body = _reworded(changed, body, BookText(as_pieces(body)).changed(changes))
    return changed, _respelled(job, changed, body)


def require_takes(job: Job) -> None:
    if job.is_freed:
        raise ZbookError(
            f"The takes of job {job.id} were freed. To speak the whole book again, run: "
            f"zbook resume {job.id} --force"
        )


def with_whole_lexicon(workspace: Workspace, job: Job) -> Job:
    """Rebuild the lexicon that zbook 0.2.0 did not store, from a job's spoken text."""
    if job.has_whole_lexicon:
        return job
    body = body_of(workspace, job)
    text = BookText(as_pieces(body))
    corrected = {text.index_at(change.start) for change in undoing(job.corrections).values()}
    chunks = [chunk for _, chunk in body]
    entries = recovered_entries(chunks, job.metadata.language, job.lexicon, corrected)
    return replace(job, lexicon_entries=job.lexicon_entries + entries, has_whole_lexicon=True)


def warn_of_lost(corrections: list[Correction]) -> None:
    for each in corrections:
        log.warning("A correction no longer fits, and is not used: %s", excerpt(each.replacement))


def as_pieces(body: Body) -> list[str]:
    return [chunk.text + _space_after(chunk) for _, chunk in body]


def _space_after(chunk: Chunk) -> str:
    return " " if chunk.break_after is Break.CHUNK else PARAGRAPH_BREAK


def _reworded(job: Job, body: Body, texts: list[str]) -> Body:
    """Give each chunk its new text from `texts`, merging wordless ones into the one before."""
    chunks: Body = []
    for (chapter, chunk), text in zip(body, map(str.strip, texts), strict=True):
        if text == chunk.text:
            chunks.append((chapter, chunk))
        elif has_words(text) or not chunks or chunks[-1][0] != chapter:
            chunks.append((chapter, _spelled(job, replace(chunk, text=text))))
        else:
            last = chunks.pop()[1]
            joined = replace(chunk, text=last.text + text, voice=last.voice)
            chunks.append((chapter, _spelled(job, joined)))
    return chunks


def _respelled(old: Job, new: Job, body: Body) -> Body:
    """Redo the spoken text of each chunk that `new`'s lexicon reads differently from `old`'s."""

    def readings(job: Job, chunk: Chunk) -> list[Reading]:
        return list(job.lexicon.readings(chunk.text, any_case=chunk.break_after is Break.HEADING))

    return [(n, c if readings(old, c) == readings(new, c) else _spelled(new, c)) for n, c in body]


def _spelled(job: Job, chunk: Chunk) -> Chunk:
    is_heading = chunk.break_after is Break.HEADING
    spoken = spelled_out(chunk.text, job.metadata.language, job.lexicon, is_heading)
    return replace(chunk, spoken=spoken, seconds=job.seconds_of(spoken))


def _with_used_credits(job: Job, texts: set[str]) -> Job:
    own = [each for each in job.corrections if each.kind == "credits"]
    warn_of_lost([each for each in own if each.is_used and each.written not in texts])
    used = {c.number: replace(c, start=0 if c.written in texts else None) for c in own}
    return replace(job, corrections=[used.get(each.number, each) for each in job.corrections])

"""Look at flagged chunks, speak chunks again, and correct their words."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from zbook import engines
from zbook.api.say import as_book
from zbook.errors import UsageError
from zbook.jobs import revise as revising
from zbook.jobs.job import Job
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import ChunkReport, Result
from zbook.jobs.review import audible_takes, report_chunks
from zbook.jobs.run import finish_jobs, require_same_model
from zbook.jobs.speak.policy import ATTEMPTS_A_ROUND
from zbook.jobs.store.jobs import Retake, State, StoredChunk
from zbook.jobs.store.locks import lock_cleaning, lock_job
from zbook.jobs.store.status import named_or_latest, named_or_shown, note_shown
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.jobs.write.export import reserve
from zbook.jobs.write.work import own_export, work_for
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.plan.corrections import BookText, undoing
from zbook.pipeline.spoken.lexicon import Lexicon, typed_entry

# A shorter loss is an ordinary rewording, such as that of a heading.
_MOST_CHARS_DROPPED = 30
_SAME_MARKS = ("'’‘", '"“”', "-‐‑")


@dataclass(frozen=True)
class CorrectionReport:
    number: int
    """The number that `undo` takes."""
    kind: str
    """One of text, credits and pronunciation."""
    written: str
    replacement: str
    chunk: int | None
    used: bool
    """False while the book does not have its words."""


def review(job: str | None = None, *, everything: bool = False) -> list[ChunkReport]:
    """Return the flagged chunks of a job, by default the latest, or all its chunks."""
    with open_workspace() as workspace:
        saved = workspace.job(named_or_latest(workspace.connection, job))
        note_shown(workspace.connection, [saved.id])
        return report_chunks(
            workspace,
            saved,
            workspace.jobs.chosen_chunks(saved),
            own_export(workspace, saved).edition,
            lambda queued: everything or queued.choice.state is State.FLAGGED,
        )


def corrections(job: str | None = None) -> list[CorrectionReport]:
    """Return the corrections and pronunciations of a job, by default the latest."""
    with open_workspace() as workspace:
        saved = workspace.job(named_or_latest(workspace.connection, job))
        note_shown(workspace.connection, [saved.id])
        text = BookText(revising.as_pieces(revising.body_of(workspace, saved)))
    chunks = {n: text.index_at(at.start) + 1 for n, at in undoing(saved.corrections).items()}
    return [
        CorrectionReport(
            c.number, c.kind, c.written, c.replacement, chunks.get(c.number), c.is_used
        )
        for c in saved.corrections
    ]


def retake(
    chunks: Iterable[int],
    job: str | None = None,
    *,
    text: str | None = None,
    replace: tuple[str, str] | None = None,
    accept: bool = False,
    take: int | None = None,
    may_shorten: bool = False,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Speak chunks again, or accept a take as it is, and write the book anew.

    `chunks` and `take` are numbers that `review` gives. `text` is a chunk's whole new text, which
    may drop most of it only with `may_shorten` or `force`. `replace` is a few of its words and
    those to read instead. Earlier takes are kept.
    """
    numbers, is_accepted = sorted(set(chunks)), accept or take is not None
    is_corrected = text is not None or replace is not None
    if not numbers:
        raise UsageError("Name at least one chunk. `zbook review` gives their numbers.")
    if text is not None and replace is not None:
        raise UsageError("Give --text or --replace, not both.")
    if is_corrected and is_accepted:
        raise UsageError("Corrected text needs a new take. Leave out --accept and --take.")
    if (is_corrected or take is not None) and len(numbers) > 1:
        raise UsageError("--text, --replace and --take are for one chunk at a time.")
    with _revising(job, force, progress) as revision:
        named = [revision.chunk(number) for number in numbers]
        if is_accepted:
            return revision.finish_retakes({q.number: revision.accepted(q, take) for q in named})
        old = named[0].chunk.text
        new = _replaced(old, *replace) if replace else text
        if new is None or (new := _tidied(new)) == old:
            return revision.finish_retakes({q.number: revision.next_round(q) for q in named})
        is_cut = len(old) - len(new) > max(len(new), _MOST_CHARS_DROPPED)
        if is_cut and not (replace or may_shorten or force):
            raise UsageError(
                f"--text is the whole new text of chunk {numbers[0]}, and this would drop most of "
                f"its {len(old)} characters. To change a few words, use --replace OLD NEW. "
                "To drop the rest, add --force."
            )
        return revision.finish_text(*revising.corrected(revision.job, revision.body, named[0], new))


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
    lexicon = Lexicon([(written, spoken)])
    with _revising(job, force, progress) as revision:
        chunks = revision.workspace.jobs.chunks(revision.job)
        if not any(any(lexicon.readings(queued.chunk.text)) for queued in chunks):
            raise UsageError(
                f"No chunk of job {revision.job.id} has {written!r}. "
                "Check its spelling and capitals."
            )
        return revision.finish_text(
            *revising.pronounced(revision.job, revision.body, written, spoken)
        )


def undo(
    numbers: Iterable[int],
    job: str | None = None,
    *,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Take back corrections or pronunciations by their numbers, and write the book anew."""
    if not (chosen := set(numbers)):
        raise UsageError("Name at least one correction. `zbook corrections` gives their numbers.")
    with _revising(job, force, progress) as revision:
        return revision.finish_text(*revising.undone(revision.job, revision.body, chosen))


@contextmanager
def _revising(name: str | None, force: bool, progress: OnProgress | None) -> Iterator[_Revision]:
    with (
        open_workspace() as workspace,
        lock_job(job_id := named_or_shown(workspace.connection, name)),
    ):
        job = workspace.job(job_id)
        revising.require_takes(job)
        yield _Revision(workspace, revising.with_whole_lexicon(workspace, job), force, progress)


class _Revision:
    """One change to a locked job. All that could refuse it comes before anything is stored."""

    def __init__(self, workspace: Workspace, job: Job, force: bool, progress: OnProgress | None):
        self.workspace, self.job, self._force, self._progress = workspace, job, force, progress
        self._open_engine = cache(engines.open_engine)

    @property
    def body(self) -> revising.Body:
        return revising.body_of(self.workspace, self.job)

    def chunk(self, number: int) -> StoredChunk:
        chunks = self.workspace.jobs.chosen_chunks(self.job)
        if found := next((queued for queued in chunks if queued.number == number), None):
            return found
        raise UsageError(
            f"Job {self.job.id} has no chunk {number}. Its chunks are numbered {chunks[0].number} "
            f"to {chunks[-1].number}, as `zbook review --all` shows."
        )

    def accepted(self, queued: StoredChunk, number: int | None) -> Retake:
        keys = [take.key for take in audible_takes(self.workspace, queued)]
        if number is None and queued.choice.take in keys:
            return replace(queued.retake, accepted_take=queued.choice.take)
        if number is None or not 1 <= number <= len(keys):
            raise UsageError(
                f"Chunk {queued.number} has {len(keys)} takes, and that is none of them. "
                "`zbook review --all` lists them."
            )
        return replace(queued.retake, accepted_take=keys[number - 1])

    def next_round(self, queued: StoredChunk) -> Retake:
        """Return a retake whose seeds are all new."""
        self._engine(queued.chunk.voice)
        last = max(queued.retake.first_attempt, self.workspace.takes.last_attempt(queued.content))
        return Retake((last // ATTEMPTS_A_ROUND + 1) * ATTEMPTS_A_ROUND)

    def finish_retakes(self, retakes: dict[int, Retake]) -> list[Result]:
        self._reserve()
        self.workspace.jobs.save_retakes(self.job, retakes)
        return self._finish(self.job)

    def finish_text(self, job: Job, body: revising.Body) -> list[Result]:
        old = {chunk for _, chunk in self.body}
        for number, (_, chunk) in enumerate(body, 1):
            if chunk not in old and not self._engine(chunk.voice).can_speak(
                chunk.spoken, chunk.seconds
            ):
                raise UsageError(
                    f"That text is too long for one chunk (number {number}). "
                    "Edit the book or its lexicon, and render it again."
                )
        self._reserve()
        with lock_cleaning():
            job = revising.save_text(self.workspace, job, body, self.job)
        return self._finish(job)

    def _engine(self, voice: str | None) -> engines.Engine:
        cast = self.job.cast[voice]
        engine = self._open_engine(cast.voice.engine, cast.options)
        require_same_model(engine, self.job, cast)
        return engine

    def _reserve(self) -> None:
        export, titles = (
            own_export(self.workspace, self.job),
            self.workspace.jobs.chapters(self.job),
        )
        reserve(self.workspace, self.job.id, export, titles, force=self._force)

    def _finish(self, job: Job) -> list[Result]:
        work = work_for(self.workspace, job, force=self._force)
        return finish_jobs(
            self.workspace, [work], self._open_engine, force=self._force, progress=self._progress
        )


def _tidied(text: str) -> str:
    return PARAGRAPH_BREAK.join(each.text for each in as_book(text, "en").chapters[0].paragraphs)


def _replaced(text: str, old: str, new: str) -> str:
    """Return the text with `new` in the one place that has `old`, however its quotes are typed."""
    marks = {mark: f"[{re.escape(same)}]" for same in _SAME_MARKS for mark in same} | {" ": r"\s+"}
    pattern = "".join(marks.get(char, re.escape(char)) for char in " ".join(old.split()))
    found = list(re.finditer(rf"(?<!\w){pattern}(?!\w)", text)) or list(re.finditer(pattern, text))
    if not pattern or not found:
        raise UsageError(f"That chunk does not have {old!r}. `zbook review --all` shows its text.")
    if len(found) > 1:
        raise UsageError(
            f"That chunk has {old!r} {len(found)} times. Give more of the words around it."
        )
    return text[: found[0].start()] + new + text[found[0].end() :]

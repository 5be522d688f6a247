"""Give each chunk its chosen take, with the times at which its words are spoken."""

import logging
from collections.abc import Iterator

from zbook.audio import Mark
from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.results import excerpt
from zbook.jobs.speak.checks import listener_for
from zbook.jobs.store.jobs import State, StoredChunk
from zbook.jobs.store.takes import StoredTake, TakeStore
from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.check.listener import whisper_size
from zbook.pipeline.check.verdict import UNFOLLOWED, Verdict
from zbook.pipeline.master.stitch import ChosenTake
from zbook.pipeline.timing.alignment import lacks_times, near_sentence_ends

log = logging.getLogger(__name__)


def known_marks(
    store: TakeStore, job: Job, take: StoredTake, spoken: str
) -> tuple[tuple[Mark, ...], bool]:
    """Return the best stored word times of a take, and whether they come from Whisper."""
    if _is_timed_by_engine(take):
        return take.marks, False
    words = _words(store, job, take.key) or _words_of_halves(store, job, take)
    return (near_sentence_ends(words, spoken), True) if words else (take.marks, False)


def align_untimed(
    workspace: Workspace, job: Job, chunks: list[StoredChunk]
) -> Iterator[StoredChunk]:
    """Yield each chunk, first running Whisper on its audio if it lacks sentence times."""
    store, language = workspace.takes, job.metadata.language
    can_listen = whisper_size(language) is not None
    for stored in chunks:
        take = store.get(stored.choice.take) if can_listen else None
        if take and take.path and _is_untimed(store, job, take, stored):
            listener = listener_for(language)
            try:
                listener.prepare()
            except ZbookError as error:
                log.warning("Sentences are timed by their pauses alone. %s", error)
                can_listen = False
            else:
                # It is the verdict that listening while rendering gives, so it serves that too.
                verdict = listener.judge(take.audio(), stored.chunk.spoken)
                store.record_verdict(take, listener.name, verdict)
        yield stored


def _is_timed_by_engine(take: StoredTake) -> bool:
    """Return whether a take has word times from its engine, not just the starts of halves."""
    return len(take.marks) > (2 if take.attempt < 0 else 0)


def _is_untimed(store: TakeStore, job: Job, take: StoredTake, stored: StoredChunk) -> bool:
    text, spoken = stored.chunk.text, stored.chunk.spoken
    return not (
        _is_timed_by_engine(take)
        or heard_verdict(store, job, take.key)
        or _words_of_halves(store, job, take)
    ) and lacks_times(text, spoken, take.marks, job.metadata.language)


def heard_verdict(store: TakeStore, job: Job, take: str) -> Verdict | None:
    """Return what Whisper made of the take with this key, if it has listened to it."""
    language = job.metadata.language
    return store.verdict(take, listener_for(language).name) if whisper_size(language) else None


def _words(store: TakeStore, job: Job, take: str) -> tuple[Mark, ...]:
    verdict = heard_verdict(store, job, take)
    # In speech that Whisper cannot follow, words match only by chance.
    return verdict.words if verdict and verdict.fault != UNFOLLOWED else ()


def _words_of_halves(store: TakeStore, job: Job, take: StoredTake) -> tuple[Mark, ...]:
    """Return Whisper's word times for a take joined from two halves, if it heard both."""
    marks = []
    for half in take.halves:
        if not (words := _words(store, job, half.take)):
            return ()
        marks += [
            Mark(half.offset + word.offset, half.start + max(0, word.seconds - half.lead))
            for word in words
        ]
    return tuple(marks)


def chosen_take(store: TakeStore, job: Job, stored: StoredChunk) -> ChosenTake:
    take = store.get(stored.choice.take)
    if take is not None and take.path is not None:
        chunk = stored.chunk
        marks, are_heard = known_marks(store, job, take, chunk.spoken)
        return ChosenTake(
            take.path, chunk.spoken, marks, chunk.break_after, chunk.text, are_heard, chunk.pause_ms
        )
    cause = "gave no audio" if stored.choice.state is State.FAILED else "has no whole take"
    raise ZbookError(
        f"{job.metadata.title} is not written, because chunk {stored.number} in chapter "
        f"{stored.chapter} {cause}: “{excerpt(stored.chunk.text)}”. "
        f"Try `zbook resume {job.id}`, or change the text or the voice."
    )

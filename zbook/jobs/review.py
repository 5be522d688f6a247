"""Describe chunks for a person who proofs a book: their place, their faults and their takes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, repeat
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.chosen_takes import chosen_take, heard_verdict
from zbook.jobs.job import Job
from zbook.jobs.results import ChunkReport
from zbook.jobs.speak.checks import NO_AUDIO, signal_checker
from zbook.jobs.store.jobs import State, StoredChunk
from zbook.jobs.store.takes import StoredTake, TakeStore
from zbook.jobs.store.workspace import Workspace
from zbook.machine import usable_cores
from zbook.pipeline.book import Break
from zbook.pipeline.check.differences import WordRun, word_runs
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.export.edition import Edition
from zbook.pipeline.master.stitch import timeline
from zbook.pipeline.timing.alignment import Sentence, sentence_times


def report_chunks(
    workspace: Workspace,
    job: Job,
    chunks: list[StoredChunk],
    edition: Edition,
    is_wanted: Callable[[StoredChunk], bool],
) -> list[ChunkReport]:
    reports = []
    for _, group in groupby(chunks, key=lambda stored: stored.chapter):
        chapter = list(group)
        if any(map(is_wanted, chapter)):
            times = _times(workspace.takes, job, chapter, edition)
            reports += [
                _report(workspace, stored, times.get(stored.number))
                for stored in filter(is_wanted, chapter)
            ]
    return reports


def audible_takes(workspace: Workspace, stored: StoredChunk) -> list[StoredTake]:
    takes = workspace.takes.attempts(stored.content)
    return [take for take in takes if take.path]


def _times(
    store: TakeStore, job: Job, chapter: list[StoredChunk], edition: Edition
) -> dict[int, float]:
    times = {}
    # In an unfinished job they are known up to the first chunk that has no take.
    with suppress(ZbookError):
        takes = (chosen_take(store, job, stored) for stored in chapter)
        for stored, placed in zip(chapter, timeline(takes, edition.gaps), strict=True):
            times[stored.number] = round(placed.start / edition.mastering.speed, 1)
    return times


def _report(workspace: Workspace, stored: StoredChunk, seconds: float | None) -> ChunkReport:
    takes, choice = audible_takes(workspace, stored), stored.choice
    return ChunkReport(
        chunk=stored.number,
        chapter=stored.chapter,
        seconds=seconds,
        fault=choice.fault,
        text=stored.chunk.text,
        heard=choice.heard,
        takes=[workspace.takes.path(take.key) for take in takes],
        take=next((n for n, take in enumerate(takes, 1) if take.key == choice.take), None),
    )


# A take without marks is decoded to find its pauses, and a chapter is asked for again and again.
_sentence_times = lru_cache(maxsize=8192)(sentence_times)


@dataclass(frozen=True)
class ChunkProof:
    chunk: int
    text: str
    break_after: Break
    voice: str | None
    state: State
    fault: str | None
    seconds: float
    """This is the length of its take, or else the planned length."""
    audio: Path | None
    sentences: list[Sentence]


@dataclass(frozen=True)
class ChapterProof:
    number: int
    title: str
    chunks: list[ChunkProof]


@dataclass(frozen=True)
class TakeProof:
    take: int
    """`retake --take` takes this number."""
    seconds: float
    fault: str | None
    audio: Path


@dataclass(frozen=True)
class ChunkDetail(ChunkProof):
    heard: str | None
    words: list[WordRun]
    """This is empty if Whisper did not listen to the take."""
    takes: list[TakeProof]
    take: int | None


def chunk_proofs(store: TakeStore, job: Job, chunks: list[StoredChunk]) -> list[ChunkProof]:
    takes = {q.number: take for q in chunks if (take := store.get(q.choice.take)) and take.path}
    chosen = (chosen_take(store, job, stored) for stored in chunks if stored.number in takes)
    with ThreadPoolExecutor(usable_cores()) as pool:
        timed = pool.map(_sentence_times, chosen, repeat(job.metadata.language))
        times = dict(zip(takes, timed, strict=True))
    return [_proof(each, takes.get(each.number), times.get(each.number, [])) for each in chunks]


def _proof(stored: StoredChunk, take: StoredTake | None, sentences: list[Sentence]) -> ChunkProof:
    chunk, choice = stored.chunk, stored.choice
    head = stored.number, chunk.text, chunk.break_after, chunk.voice
    if take:
        return ChunkProof(*head, choice.state, choice.fault, take.seconds, take.path, [*sentences])
    if choice.state is State.FAILED:
        return ChunkProof(*head, State.FAILED, NO_AUDIO.fault, chunk.seconds, None, [])
    return ChunkProof(*head, State.PENDING, None, chunk.seconds, None, [])


def chunk_detail(workspace: Workspace, job: Job, stored: StoredChunk) -> ChunkDetail:
    store, chunk, choice = workspace.takes, stored.chunk, stored.choice
    takes, chosen, heard = [], None, None
    for number, take in enumerate(audible_takes(workspace, stored), 1):
        verdict = _verdict(store, job, take, chunk.seconds)
        fault = verdict.fault
        if take.key == choice.take:
            chosen, heard, fault = number, choice.heard or verdict.heard, choice.fault or fault
        takes.append(TakeProof(number, take.seconds, fault, store.path(take.key)))
    language = job.metadata.language
    words = [] if heard is None else word_runs(chunk.text, chunk.spoken, heard, language)
    proof = vars(chunk_proofs(store, job, [stored])[0])
    return ChunkDetail(**proof, heard=heard, words=words, takes=takes, take=chosen)


def _verdict(store: TakeStore, job: Job, take: StoredTake, expected_seconds: float) -> Verdict:
    """Merge a take's stored signal and Whisper checks into one fault and one transcript."""
    parts = [(take.key, expected_seconds)]
    if take.halves and not heard_verdict(store, job, take.key):
        parts = [(half.take, half.expected_seconds) for half in take.halves]
    verdicts = [
        verdict
        for key, seconds in parts
        for verdict in (store.verdict(key, signal_checker(seconds)), heard_verdict(store, job, key))
        if verdict
    ]
    transcripts = [verdict.heard for verdict in verdicts if verdict.heard is not None]
    fault = next((verdict.fault for verdict in verdicts if verdict.fault), None)
    return Verdict(fault, heard=" ".join(transcripts) if transcripts else None)

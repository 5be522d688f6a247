"""Chunks for proofing by ear. Nothing here speaks, listens or writes, so a job may be running."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import product, repeat
from pathlib import Path

from zbook.jobs.attempts import Part, halves_of, whole_part
from zbook.jobs.checks import NO_AUDIO, listener_for, signal_checker
from zbook.jobs.job import Job
from zbook.jobs.queue import QueuedChunk, State
from zbook.jobs.reports import audible_takes, passage_of
from zbook.jobs.takes import StoredTake, TakeStore, joined_attempt
from zbook.jobs.workspace import Workspace
from zbook.machine import usable_cores
from zbook.pipeline.alignment import Sentence, sentence_times
from zbook.pipeline.book import Break
from zbook.pipeline.listen.differences import WordRun, word_runs
from zbook.pipeline.listen.listener import whisper_size
from zbook.pipeline.listen.verdict import Verdict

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
    """Of its take, or as planned."""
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
    """As `retake` numbers it."""
    seconds: float
    fault: str | None
    audio: Path


@dataclass(frozen=True)
class ChunkDetail(ChunkProof):
    heard: str | None
    words: list[WordRun]
    """Empty if nobody listened."""
    takes: list[TakeProof]
    take: int | None


def chunk_proofs(store: TakeStore, job: Job, chunks: list[QueuedChunk]) -> list[ChunkProof]:
    takes = {queued.number: take for queued in chunks if (take := _chosen(store, job, queued))}
    passages = (passage_of(store, job, queued) for queued in chunks if queued.number in takes)
    with ThreadPoolExecutor(usable_cores()) as pool:
        timed = pool.map(_sentence_times, passages, repeat(job.metadata.language))
        times = dict(zip(takes, timed, strict=True))
    return [_proof(each, takes.get(each.number), times.get(each.number, [])) for each in chunks]


def _chosen(store: TakeStore, job: Job, queued: QueuedChunk) -> StoredTake | None:
    """Until a run takes up a correction, a chunk still names the take of its earlier words."""
    take = store.get(queued.choice.take)
    return take if take and take.path and take.content == whole_part(job, queued).content else None


def _proof(queued: QueuedChunk, take: StoredTake | None, sentences: list[Sentence]) -> ChunkProof:
    chunk, choice = queued.chunk, queued.choice
    head = queued.number, chunk.text, chunk.break_after, chunk.voice
    if take:
        return ChunkProof(*head, choice.state, choice.fault, take.seconds, take.path, [*sentences])
    if choice.state is State.FAILED:
        return ChunkProof(*head, State.FAILED, NO_AUDIO.fault, chunk.seconds, None, [])
    return ChunkProof(*head, State.PENDING, None, chunk.seconds, None, [])


def chunk_detail(workspace: Workspace, job: Job, queued: QueuedChunk) -> ChunkDetail:
    store, chunk, choice = workspace.store, queued.chunk, queued.choice
    takes, chosen, heard = [], None, None
    for number, take in enumerate(audible_takes(workspace, job, queued), 1):
        verdict = _verdict(store, job.by_voice[chunk.voice], take, whole_part(job, queued))
        fault = verdict.fault
        if take.key == choice.take:
            chosen, heard, fault = number, choice.heard or verdict.heard, choice.fault or fault
        takes.append(TakeProof(number, take.seconds, fault, store.path(take.key)))
    language = job.metadata.language
    words = [] if heard is None else word_runs(chunk.text, chunk.spoken, heard, language)
    proof = vars(chunk_proofs(store, job, [queued])[0])
    return ChunkDetail(**proof, heard=heard, words=words, takes=takes, take=chosen)


def _verdict(store: TakeStore, job: Job, take: StoredTake, part: Part) -> Verdict:
    """What the checks have stored. A joined take has the verdicts of its halves."""
    language = job.metadata.language
    signal = store.verdict(take, signal_checker(part.seconds))
    heard = store.verdict(take, listener_for(language).name) if whisper_size(language) else None
    verdicts = [verdict for verdict in (signal, heard) if verdict]
    if take.attempt < 0 and not heard:
        halves = halves_of(job, part)
        for own in product(*(store.attempts(half.content) for half in halves)):
            if joined_attempt(each.key for each in own) == take.attempt:
                verdicts = [_verdict(store, job, *pair) for pair in zip(own, halves, strict=True)]
    transcripts = [verdict.heard for verdict in verdicts if verdict.heard is not None]
    fault = next((verdict.fault for verdict in verdicts if verdict.fault), None)
    return Verdict(fault, heard=" ".join(transcripts) if transcripts else None)

"""Decide when a chunk has its take, when it gets another seed, and when it is halved.

It decides from the stored takes, so a resume follows the same path as an unbroken run.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from zbook.engines.options import EngineOptions
from zbook.jobs.addresses import take_key
from zbook.jobs.job import Job
from zbook.jobs.speak.checks import Checks
from zbook.jobs.store.jobs import JobStore, State, StoredChunk, TakeChoice
from zbook.jobs.store.takes import StoredTake, TakeStore
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.sentences import sentence_starts

MAX_ATTEMPTS = 4
ATTEMPTS_A_ROUND = 100
"""Each retake starts a new round, which has far more seeds than it can use."""
ATTEMPTS_BEFORE_SPLITTING = 2
_SHORT_ALREADY_SECONDS = 15


@dataclass(frozen=True)
class Utterance:
    """These are the words that the engine speaks in one go: a chunk, or half of one."""

    content: str
    spoken: str
    seconds: float
    offset: int = 0
    """It starts here in the chunk's spoken text."""


@dataclass(frozen=True)
class Speak:
    part: Utterance
    attempt: int

    @property
    def key(self) -> str:
        return take_key(self.part.content, self.attempt)


@dataclass(frozen=True)
class Listen:
    part: Utterance
    take: StoredTake


Steps = list[Speak | Listen]


@dataclass(frozen=True)
class Judged:
    take: StoredTake
    verdict: Verdict


@dataclass(eq=False)
class Task:
    """This is the work of getting one take, which several identical chunks may share."""

    job: Job
    chunks: list[StoredChunk]
    policy: Policy
    tried: Counter[str] = field(default_factory=Counter)
    """This counts the attempts made in this run, by content."""

    @property
    def stored(self) -> StoredChunk:
        return self.chunks[0]


def seeds_worth_trying(options: EngineOptions) -> int:
    """Return how many seeds to try. Greedy decoding gives the same take with any."""
    return MAX_ATTEMPTS if options.sampling.temperature else 1


def halves_of(job: Job, whole: Utterance, voice: str | None) -> list[Utterance]:
    """Split an utterance at the sentence end nearest its middle. One sentence gives []."""
    text = whole.spoken
    paragraphs = (match.end() for match in re.finditer(PARAGRAPH_BREAK, text))
    starts = {*sentence_starts(text, job.metadata.language), *paragraphs} - {0}
    if not starts:
        return []
    cut = min(sorted(starts), key=lambda start: abs(2 * start - len(text)))
    return [
        Utterance(job.content_of(half, voice), half, whole.seconds * len(half) / len(text), offset)
        for offset, half in ((0, text[:cut].rstrip()), (cut, text[cut:]))
    ]


class Policy:
    """Decides for each chunk of one voice whether to speak, check, split or accept it."""

    def __init__(self, store: TakeStore, job: Job, voice: str | None) -> None:
        self._store, self.job, self._name, self.cast = store, job, voice, job.cast[voice]
        self.checks = Checks(store, job, self.cast.listen)
        self._seeds = seeds_worth_trying(self.cast.options)

    def decide(self, task: Task) -> TakeChoice | Steps:
        chunk, retake = task.stored.chunk, task.stored.retake
        whole = Utterance(task.stored.content, chunk.spoken, chunk.seconds)
        accepted = self._store.get(retake.accepted_take)
        if accepted and accepted.content == whole.content and not task.tried:
            return TakeChoice(State.DONE, accepted.key)
        judged = self._judge_takes(whole, retake.first_attempt)
        if not isinstance(judged, dict):
            return judged
        if whole.seconds > _SHORT_ALREADY_SECONDS and judged:
            first = next(iter(judged.values()))
            self.checks.observe_long(first.take, first.verdict)
        if not _any_passed(judged):
            outcome = self._try_further(task, whole, judged)
            if isinstance(outcome, list):
                return outcome
            judged = outcome
        if retake.first_attempt and not _any_passed(judged):
            # A retake that went worse must not displace the takes before it.
            earlier = self._earlier_takes(whole, retake.first_attempt)
            if isinstance(earlier, list):
                return earlier
            judged = earlier | judged
            if task.tried and _any_passed(earlier):
                self.checks.note(
                    f"No new take of chunk {task.stored.number} passed, so it keeps an earlier one."
                )
        best = _best(judged, whole)
        if best is None:
            return TakeChoice(State.FAILED)
        state = State.FLAGGED if best.verdict.fault else State.DONE
        return TakeChoice(state, best.take.key, best.verdict.fault, best.verdict.heard)

    def _judge_takes(self, part: Utterance, first_attempt: int) -> dict[str, Judged] | Steps:
        """Judge stored takes from `first_attempt` on, stopping at the first good one."""
        # Other rounds are the retakes of other chunks with the same words.
        own = range(first_attempt, first_attempt + ATTEMPTS_A_ROUND)
        judged = {}
        for take in (each for each in self._store.attempts(part.content) if each.attempt in own):
            verdict = self.checks.verdict(take, part.seconds)
            if verdict is None:
                return [Listen(part, take)]
            judged[take.key] = Judged(take, verdict)
            if not verdict.fault:
                break
        return judged

    def _earlier_takes(self, whole: Utterance, before: int) -> dict[str, Judged] | Steps:
        """Judge takes older than attempt `before`, newest retake first, until one passes."""
        judged: dict[str, Judged] = {}
        was_split = self._store.was_split(whole.content)
        halves = halves_of(self.job, whole, self._name) if was_split else []
        for first in reversed(range(0, before, ATTEMPTS_A_ROUND)):
            wholes = self._judge_takes(whole, first)
            for takes in wholes, self._from_halves(whole, halves, first, lambda *_: []):
                if isinstance(takes, list):
                    return takes
                judged = takes | judged
            if _any_passed(judged):
                break
        return judged

    def _try_further(
        self, task: Task, whole: Utterance, judged: dict[str, Judged]
    ) -> dict[str, Judged] | Steps:
        first_attempt = task.stored.retake.first_attempt
        was_split = self._store.was_split(whole.content)
        wants_split = (
            len(judged) >= min(ATTEMPTS_BEFORE_SPLITTING, self._seeds)
            or (self.checks.shortens and whole.seconds > _SHORT_ALREADY_SECONDS)
            or (was_split and not first_attempt)
        )
        may_split = self.job.check or was_split
        halves = halves_of(self.job, whole, self._name) if wants_split and may_split else []
        if not halves:
            return self._another_seed(task, whole, judged) or judged
        if not was_split:
            self._store.mark_split(whole.content)
        joined = self._from_halves(whole, halves, first_attempt, partial(self._another_seed, task))
        return joined if isinstance(joined, list) else judged | joined

    def _from_halves(
        self,
        whole: Utterance,
        halves: list[Utterance],
        first_attempt: int,
        retry: Callable[[Utterance, dict[str, Judged]], Steps],
    ) -> dict[str, Judged] | Steps:
        """Join the best take of each half of a split chunk, unless a half has no audio."""
        steps: Steps = []
        best = []
        for half in halves:
            takes = self._judge_takes(half, first_attempt)
            if isinstance(takes, dict):
                steps += [] if _any_passed(takes) else retry(half, takes)
                best.append(_best(takes, half))
            else:
                steps += takes
        if steps or not halves or None in best:
            return steps or {}
        joined = self._join(whole, halves, [half for half in best if half])
        return {joined.take.key: joined}

    def _another_seed(self, task: Task, part: Utterance, judged: dict[str, Judged]) -> Steps:
        has_audio = any(each.take.path for each in judged.values())
        # No book can be written without audio, so for that every run may try afresh.
        if (len(judged) if has_audio else task.tried[part.content]) >= self._seeds:
            return []
        made = {each.take.attempt for each in judged.values()}
        return [
            Speak(part, next(n for n in count(task.stored.retake.first_attempt) if n not in made))
        ]

    def _join(self, whole: Utterance, halves: list[Utterance], best: list[Judged]) -> Judged:
        pairs = list(zip(halves, best, strict=True))
        take = self._store.join(
            whole.content, [(half.offset, half.seconds, own.take) for half, own in pairs]
        )
        verdict = Verdict(
            fault=max((own.verdict for own in best), key=_badness).fault,
            damage=sum(half.seconds * own.verdict.damage for half, own in pairs) / whole.seconds,
            heard=" ".join(filter(None, (own.verdict.heard for own in best))) or None,
        )
        return Judged(take, verdict)


def _any_passed(judged: dict[str, Judged]) -> bool:
    return any(not each.verdict.fault for each in judged.values())


def _badness(verdict: Verdict) -> tuple[bool, float]:
    return verdict.fault is not None, verdict.damage


def _best(judged: dict[str, Judged], part: Utterance) -> Judged | None:
    return min(
        (each for each in judged.values() if each.take.path),
        key=lambda each: (*_badness(each.verdict), abs(each.take.seconds - part.seconds)),
        default=None,
    )


def missing_tasks(
    jobs: JobStore, policies: dict[str | None, Policy], job: Job, needed: set[int]
) -> list[Task]:
    """Match a job's chunks to stored takes, and return tasks for `needed` ones with none."""
    alike = defaultdict(list)
    for stored in jobs.chunks(job):
        if stored.number in needed or stored.choice.state is State.PENDING:
            alike[stored.content, stored.retake].append(stored)
    tasks = [Task(job, chunks, policies[chunks[0].chunk.voice]) for chunks in alike.values()]
    decisions = [task.policy.decide(task) for task in tasks]
    while any(policy.checks.adapt() for policy in policies.values()):
        decisions = [task.policy.decide(task) for task in tasks]
    for policy in policies.values():
        policy.checks.begin_run()
    pairs = [
        (t, TakeChoice() if isinstance(d, list) else d)
        for t, d in zip(tasks, decisions, strict=True)
    ]
    jobs.record(job, ((q.number, c) for task, c in pairs for q in task.chunks if c != q.choice))
    pending = (task for task, choice in pairs if choice.state is State.PENDING)
    return [task for task in pending if any(stored.number in needed for stored in task.chunks)]

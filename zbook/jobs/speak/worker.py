"""Feed an engine with requests, store the takes that come back, and have them checked."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from zbook.engines.interface import Engine, Event, Progress, Request, Saved, Take
from zbook.errors import ZbookError
from zbook.jobs.addresses import seed_for
from zbook.jobs.job import Job
from zbook.jobs.progress import Meter
from zbook.jobs.speak.machines import ListenQueue
from zbook.jobs.speak.policy import Listen, Policy, Speak, Task
from zbook.jobs.store.jobs import State, TakeChoice
from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.voice import Voice

OnSettled = Callable[[Job, int, TakeChoice], None]
"""This is called with the number of each chunk whose take has been chosen."""


class Worker:
    """Speaks the tasks of any number of jobs as one stream, so a batch stays full across books."""

    def __init__(
        self,
        workspace: Workspace,
        tasks: list[Task],
        listen_queue: ListenQueue,
        meter: Meter,
        on_settled: OnSettled,
    ) -> None:
        self._queue, self._store, self._paces = workspace.jobs, workspace.takes, workspace.paces
        self._meter, self._on_settled = meter, on_settled
        self._untouched = deque(tasks)
        self._to_speak: deque[tuple[Voice, Speak]] = deque()
        self._speaking: dict[str, Speak] = {}
        self._listen_queue = listen_queue
        self._listening: deque[tuple[Listen, str, Future[Verdict]]] = deque()
        # Books that need the same words wait for the same attempt.
        self._waiting: defaultdict[str, list[Task]] = defaultdict(list)
        self._settled: dict[Task, TakeChoice] = {}
        self._left = Counter(task.job.id for task in tasks)
        self._given_up: dict[str, str] = {}
        self._finished: deque[Job] = deque()
        self._capacity = 1

    def run(self, engine: Engine) -> Iterator[Job]:
        """Yield each job as soon as nothing of it is left to do."""
        self._meter.report()
        self._capacity = engine.capacity
        self._shorten_tail()
        try:
            while self._has_something_to_say() or self._listening:
                if self._may_speak():
                    for event in engine.speak(self._next_request):
                        self._receive(event)
                        yield from self._catch_up()
                    if self._speaking or self._may_speak():
                        raise ZbookError(
                            f"{engine.description} stopped before it had spoken every chunk."
                        )
                else:
                    self._listen_queue.wait(self._listening[0][-1])
                    yield from self._catch_up()
            yield from self._catch_up()
            if self._given_up:
                raise ZbookError("\n".join(self._given_up.values()))
        finally:
            self._listen_queue.close()

    def _shorten_tail(self) -> None:
        """Start the last batch longest first, or a long chunk would decode alone at the end."""
        count = min(2 * self._capacity - 2, len(self._untouched))
        tail = [self._untouched.pop() for _ in range(count)]
        tail.sort(key=lambda task: task.stored.chunk.seconds, reverse=True)
        self._untouched.extend(tail)

    def _has_something_to_say(self) -> bool:
        """Return whether a request waits. Retries come first, so none runs alone at the end."""
        while self._untouched and not self._to_speak:
            self._advance(self._untouched.popleft())
        return bool(self._to_speak)

    def _may_speak(self) -> bool:
        """Return whether a request waits, and need not be held back to fill the last batch.

        When listening is behind, the last batch waits for it, so that the retakes join that batch.
        The retakes of that batch then wait for each other.
        """
        if not self._has_something_to_say():
            return False
        is_last_batch = len(self._untouched) + len(self._to_speak) < self._capacity
        unheard = self._capacity if self._untouched or self._speaking else 0
        return not is_last_batch or len(self._listening) <= unheard

    def _next_request(self) -> Request | None:
        if not self._may_speak():
            return None
        voice, step = self._to_speak.popleft()
        key, part = step.key, step.part
        self._speaking[key] = step
        saved = self._store.unfinished(key)
        return Request(key, part.spoken, voice, seed_for(key), part.seconds, saved)

    def _receive(self, event: Event) -> None:
        match event:
            case Progress():
                for key in event.seconds.keys() & self._speaking.keys():
                    self._meter.advance(key, event.seconds[key], self._speaking[key].part.seconds)
            case Saved():
                self._store.save_unfinished(
                    (key, self._speaking[key].part.content, work)
                    for key, work in event.work.items()
                )
            case Take(request=Request(key=key)):
                step = self._speaking.pop(key)
                self._store.add(
                    step.part.content,
                    step.attempt,
                    event.audio,
                    event.ended,
                    event.marks,
                    event.flac,
                )
                self._meter.end_attempt(key, event.audio.seconds)
                for task in self._waiting.pop(key):
                    task.tried[step.part.content] += 1
                    self._advance(task)

    def _catch_up(self) -> Iterator[Job]:
        while self._listening and self._listening[0][-1].done():
            step, checker, verdict = self._listening.popleft()
            if isinstance(error := verdict.exception(), RuntimeError | MemoryError):
                raise ZbookError(
                    f"Whisper failed: {str(error) or 'out of memory'}. Close other programs, or "
                    "render with --no-listen."
                ) from error
            self._store.record_verdict(step.take, checker, verdict.result())
            for task in self._waiting.pop(f"{checker} {step.take.key}"):
                self._advance(task)
        self._meter.report()
        while self._finished:
            yield self._finished.popleft()

    def _advance(self, task: Task) -> None:
        if task.job.id in self._given_up:
            return
        policy = task.policy
        decision = policy.decide(task)
        if policy.checks.adapt():
            self._reconsider_flagged(policy)
            decision = policy.decide(task)
        if isinstance(decision, TakeChoice):
            self._settle(task, decision)
        elif task not in self._settled:
            for step in decision:
                waiting = self._waiting[self._start(policy, step)]
                waiting += [] if task in waiting else [task]
        if self._left[task.job.id] and (reason := policy.checks.reason_to_stop()):
            self._give_up(task.job, reason)

    def _give_up(self, job: Job, reason: str) -> None:
        """Stop speaking one book, and go on with the others."""
        self._given_up[job.id] = reason
        del self._left[job.id]
        if not self._left.total() and not self._finished:
            raise ZbookError("\n".join(self._given_up.values()))

    def _start(self, policy: Policy, step: Speak | Listen) -> str:
        """Start a step unless it is under way, and return the name under which tasks await it."""
        if isinstance(step, Speak):
            if step.key not in self._waiting:
                self._to_speak.append((policy.cast.voice, step))
            return step.key
        listener = policy.checks.listener
        assert listener is not None
        name = f"{listener.name} {step.take.key}"
        if name not in self._waiting:
            heard = self._listen_queue.listen(listener, step.take, step.part.spoken)
            self._listening.append((step, listener.name, heard))
        return name

    def _reconsider_flagged(self, policy: Policy) -> None:
        """Judge flagged chunks anew, since Whisper has turned out not to follow the book."""
        for task, choice in list(self._settled.items()):
            if task.policy is policy and choice.state is State.FLAGGED:
                decision = policy.decide(task)
                if isinstance(decision, TakeChoice):
                    self._settle(task, decision)

    def _settle(self, task: Task, choice: TakeChoice) -> None:
        job, chunk, is_new = task.job, task.stored.chunk, task not in self._settled
        self._settled[task] = choice
        self._queue.record(job, [(stored.number, choice) for stored in task.chunks])
        take = self._store.get(choice.take)
        if take and job.check and choice.state is State.DONE:
            self._paces.learn(task.policy.cast.pace_key, take.key, len(chunk.spoken), take.seconds)
        for stored in task.chunks:
            self._on_settled(job, stored.number, choice)
        if is_new:
            self._meter.settle(chunk.seconds)
            self._left[job.id] -= 1
            if not self._left[job.id]:
                self._finished.append(job)

"""Runs one engine on a thread of its own, so that requests from any thread share its batch."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from threading import Condition, Event

from zbook import engines
from zbook.engines.interface import Engine, Request, Take, Withdrawing
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import ZbookError
from zbook.machine import staying_awake
from zbook.voices.voice import Voice

# A caller that sends one request as the last is admitted needs a moment to do so.
_FOLLOW_UP_SECONDS = 0.02


@dataclass(eq=False)
class Ticket:
    request: Request
    identity: str | None
    admitted: Event = field(default_factory=Event)
    """It is set once the engine has taken the request, or has failed."""
    take: Future[Take] = field(default_factory=Future)

    def __post_init__(self) -> None:
        # This disables `cancel`, with which a waiter would make the engine's thread fail.
        self.take.set_running_or_notify_cancel()

    def fail(self, error: BaseException) -> None:
        self.take.set_exception(error)
        self.admitted.set()


class EngineThread:
    def __init__(self, name: str, options: EngineOptions) -> None:
        self._name, self._options = name, options
        # MLX ties its streams to a thread, so everything runs on this one.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=name)
        self._about: tuple[str, int] | None = None
        self._changed = Condition()
        self._tickets: dict[str, Ticket] = {}
        self._waiting: deque[Ticket] = deque()
        self._identities: dict[Voice, str] = {}
        self._withdrawn: set[Ticket] = set()
        self._just_admitted = False
        self.can_skip_words = False
        """It is known once there has been a take."""

    @property
    def is_idle(self) -> bool:
        return not self._tickets

    def description_and_capacity(self) -> tuple[str, int]:
        self._about = self._about or self._ask(lambda engine: (engine.description, engine.capacity))
        return self._about

    def identity(self, voice: Voice) -> str:
        return self._identities.get(voice) or self._ask(lambda _: self._identity(voice))

    def _ask[T](self, question: Callable[[Engine], T]) -> T:
        """Return `question(engine)`, run on the engine's thread once the current speech is done."""
        return self._thread.submit(lambda: question(self._engine)).result()

    def submit(self, request: Request, identity: str | None = None) -> Ticket:
        """Queue a speech request, and return its ticket, which fails if `identity` is outdated."""
        with self._changed:
            if request.key not in self._tickets:
                self._tickets[request.key] = Ticket(request, identity)
                self._waiting.append(self._tickets[request.key])
                self._changed.notify()
                self._thread.submit(self._speak)
            return self._tickets[request.key]

    def withdraw(self, ticket: Ticket) -> None:
        """Cancel a submitted speech request. Some engines finish one that they have started."""
        with self._changed:
            if ticket in self._waiting:
                self._waiting.remove(ticket)
                self._end(ticket.request.key).fail(CancelledError())
            elif self._tickets.get(ticket.request.key) is ticket:
                self._withdrawn.add(ticket)

    def close(self) -> None:
        """Wait for the speech in progress to finish, and then unload the engine."""
        self._thread.submit(vars(self).pop, "_engine", None)
        self._thread.shutdown()

    @cached_property
    def _engine(self) -> Engine:
        return engines.open_engine(self._name, self._options)

    def _speak(self) -> None:
        if not self._waiting:
            return
        try:
            self.can_skip_words = self._engine.can_skip_words
            with staying_awake():
                for event in self._engine.speak(self._next_request):
                    if isinstance(event, Take):
                        self._end(event.request.key).take.set_result(event)
                    self._drop_withdrawn()
        # Whatever it is, those who wait must hear of it.
        except Exception as error:
            with self._changed:
                self._waiting.clear()
                for key in list(self._tickets):
                    self._end(key).fail(error)

    def _drop_withdrawn(self) -> None:
        with self._changed:
            while self._withdrawn and isinstance(self._engine, Withdrawing):
                key = self._withdrawn.pop().request.key
                self._engine.withdraw(key)
                self._end(key).fail(CancelledError())

    def _next_request(self) -> Request | None:
        while ticket := self._next_ticket():
            try:
                self._check(ticket)
            except ZbookError as error:
                self._end(ticket.request.key).fail(error)
            else:
                ticket.admitted.set()
                return ticket.request
        return None

    def _check(self, ticket: Ticket) -> None:
        """Raise if a request is too long or is for other weights, lest it fail a whole batch."""
        request, own = ticket.request, self._identity(ticket.request.voice)
        if not is_same_identity(ticket.identity or own, own):
            raise ZbookError("Its weights have changed.")
        if not self._engine.can_speak(request.text, request.seconds):
            raise ZbookError(f"{len(request.text)} characters are too many for the model at once.")

    def _next_ticket(self) -> Ticket | None:
        with self._changed:
            if self._just_admitted:
                self._changed.wait_for(lambda: self._waiting, _FOLLOW_UP_SECONDS)
            self._just_admitted = bool(self._waiting)
            return self._waiting.popleft() if self._waiting else None

    def _identity(self, voice: Voice) -> str:
        if voice not in self._identities:
            self._identities[voice] = self._engine.identity(voice)
        return self._identities[voice]

    def _end(self, key: str) -> Ticket:
        with self._changed:
            self._withdrawn.discard(self._tickets[key])
            return self._tickets.pop(key)

"""When to ask again, when to give up on a chunk, and when to give up on the server."""

import logging
import math
import random
import textwrap
import time
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock

from zbook.audio import Audio
from zbook.engines.interface import Request
from zbook.engines.server.client import refused
from zbook.engines.server.failures import Busy, Failure, Refusal, Unreachable
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.25, 4.0
PATIENCE_SECONDS = 30.0
TRIES = 6
# A server that fails half the time at random has such a streak once in 16 million requests.
_HOPELESS_STREAK = 24
_LONGEST_RETRY_AFTER_SECONDS = 600


class Retrier:
    """Shared by the requests in flight, since any one success shows that the server works."""

    def __init__(self, post: Callable[[Request], Audio], address: str) -> None:
        self._post, self._address = post, address
        self._lock, self._closed = Lock(), Event()
        self._in_flight: list[float] = []
        """When each was sent."""
        self._streak = 0
        self._streak_start = self._last_busy = 0.0
        self._shortest_spoken: dict[Voice, Request] = {}
        self._reported: set[type[Failure]] = set()

    def close(self) -> None:
        self._closed.set()

    def audio(self, request: Request) -> Audio | None:
        """None if the server fails on this text while it speaks another in the same voice."""
        if audio := self._insist(request, TRIES):
            return audio
        # An outage must not use up the chunk's attempts, so the server has to prove itself first.
        greeting = replace(request, text="Hello.", seconds=1.0)
        self._insist(self._shortest_spoken.get(request.voice, greeting), math.inf)
        return None

    def _insist(self, request: Request, tries: float) -> Audio | None:
        backoff, is_probe = FIRST_WAIT_SECONDS, tries == math.inf
        while tries > 0 and not self._closed.is_set():
            try:
                return self._send(request, sent := time.monotonic())
            except Failure as failure:
                if is_probe and isinstance(failure, Refusal):
                    raise refused(self._address, str(failure)) from None
                tries -= 0 if isinstance(failure, Busy | Unreachable) else failure.weight
                if self._is_hopeless(failure, sent):
                    if isinstance(failure, Unreachable):
                        raise self._stop("cannot be reached", failure) from None
                    if is_probe:
                        raise self._stop("fails every request", failure) from None
                    # A proxy says 503 for a text that crashes its server, at every resume too.
                    tries = 0
                if tries <= 0 and not self._closed.is_set():
                    words = textwrap.shorten(request.text, 50, placeholder="…")
                    log.warning("The server keeps failing on “%s” (%s).", words, failure)
                self._closed.wait(max(failure.retry_after, backoff * random.uniform(0.75, 1)))
                backoff = min(2 * backoff, LONGEST_WAIT_SECONDS)
        return None

    def _send(self, request: Request, sent: float) -> Audio:
        with self._lock:
            self._in_flight.append(sent)
        try:
            audio = self._post(request)
        finally:
            with self._lock:
                self._in_flight.remove(sent)
        with self._lock:
            self._streak = 0
            known = self._shortest_spoken.setdefault(request.voice, request)
            if len(request.text) < len(known.text):
                self._shortest_spoken[request.voice] = request
        return audio

    def _is_hopeless(self, failure: Failure, sent: float) -> bool:
        """Count it, and tell whether the server has failed both often and long enough."""
        if failure.retry_after > _LONGEST_RETRY_AFTER_SECONDS:
            raise self._stop(f"asks for a wait of {failure.retry_after / 60:.0f} minutes", failure)
        with self._lock:
            if self._closed.is_set():
                return False
            if isinstance(failure, Busy):
                # It may be busy with an earlier request of ours, and a whole batch counts once.
                if sent < self._last_busy or any(other < sent for other in self._in_flight):
                    return False
                self._last_busy = time.monotonic()
            if not self._streak:
                self._streak_start = time.monotonic()
            self._streak += failure.weight
            if type(failure) not in self._reported and not isinstance(failure, Refusal):
                self._reported.add(type(failure))
                log.info("A request to %s failed (%s). Trying again.", self._address, failure)
            waited = time.monotonic() - self._streak_start
            return self._streak >= _HOPELESS_STREAK and waited >= PATIENCE_SECONDS

    def _stop(self, what: str, failure: Failure) -> ZbookError:
        return ZbookError(
            f"The server at {self._address} {what} ({failure}). "
            "Check the server, its address and the voice, then try again."
        )

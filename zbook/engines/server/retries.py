"""Decides what happens when a request to a speech server fails.

1. A request gets up to 6 tries, with growing waits, or one if it is refused or takes too long.
2. If it still fails but a short text works, the rest is spoken, and the chunk is reported.
3. If the short text fails 16 times, the run stops and can resume. A bad voice or key stops at once.
"""

import logging
import random
import textwrap
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from threading import Event

from zbook.audio import Audio
from zbook.engines.interface import Request
from zbook.engines.server.client import refused
from zbook.engines.server.failures import Failure, Overloaded, Overrun, Refusal, Unreachable
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.25, 4.0
TRIES, PROBE_TRIES = 6, 16
_LONGEST_RETRY_AFTER_SECONDS = 600


class Retrier:
    """Retries failed requests to a speech server, waiting longer each time. Thread-safe."""

    def __init__(self, post: Callable[[Request], Audio], address: str) -> None:
        self._post, self._address = post, address
        self._closed = Event()
        self._in_flight: set[object] = set()
        self._shortest_spoken: dict[Voice, Request] = {}
        self._reported: set[type[Failure]] = set()

    def close(self) -> None:
        self._closed.set()

    def audio(self, request: Request) -> Audio | None:
        """Fetch a request's audio with retries. Return None if only this text keeps failing."""
        try:
            return self._try(request, TRIES - 1)
        except Failure as failure:
            self._probe(request)
            reason = failure
        if not isinstance(reason, Refusal | Overrun):
            # The last try follows the probe, so that an outage does not cost the chunk an attempt.
            try:
                return self._try(request, 1)
            except Failure as failure:
                reason = failure
        words = textwrap.shorten(request.text, 50, placeholder="…")
        log.warning("The server keeps failing on “%s” (%s).", words, reason)
        return None

    def _probe(self, failed: Request) -> None:
        """Raise unless the server can speak a short text in the failed request's voice."""
        greeting = replace(failed, text="Hello.", seconds=1.0)
        probe = self._shortest_spoken.get(failed.voice, greeting)
        try:
            self._try(probe, PROBE_TRIES, is_probe=True)
        except Refusal as failure:
            raise refused(self._address, str(failure)) from None
        except Unreachable as failure:
            raise self._stop("cannot be reached", failure) from None
        except Failure as failure:
            raise self._stop("fails every request", failure) from None

    def _try(self, request: Request, tries: int, *, is_probe: bool = False) -> Audio:
        """Send a request up to `tries` times, and return its audio or raise the last failure."""
        wait = FIRST_WAIT_SECONDS
        while not self._closed.is_set():
            earlier = self._in_flight.copy()
            try:
                return self._send(request)
            except Failure as failure:
                # A late probe may only be queued behind the text that overran.
                if isinstance(failure, Refusal if is_probe else Refusal | Overrun):
                    raise
                # A server that is still working on an earlier request of ours is only full.
                if not (isinstance(failure, Overloaded) and earlier & self._in_flight):
                    tries -= 1
                self._pause(failure, wait)
                if not tries:
                    raise
            wait = min(2 * wait, LONGEST_WAIT_SECONDS)
        raise CancelledError

    def _send(self, request: Request) -> Audio:
        self._in_flight.add(token := object())
        try:
            audio = self._post(request)
        finally:
            self._in_flight.remove(token)
        known = self._shortest_spoken.get(request.voice, request)
        self._shortest_spoken[request.voice] = min(known, request, key=lambda each: len(each.text))
        return audio

    def _pause(self, failure: Failure, seconds: float) -> None:
        if failure.retry_after > _LONGEST_RETRY_AFTER_SECONDS:
            raise self._stop(f"asks for a wait of {failure.retry_after / 60:.0f} minutes", failure)
        if type(failure) not in self._reported and not self._closed.is_set():
            self._reported.add(type(failure))
            log.info("A request to %s failed (%s). Trying again.", self._address, failure)
        self._closed.wait(max(failure.retry_after, seconds * random.uniform(0.75, 1)))

    def _stop(self, what: str, failure: Failure) -> ZbookError:
        return ZbookError(
            f"The server at {self._address} {what} ({failure}). "
            "Check the server, its address and the voice, then try again."
        )

"""Judge a job's takes, and notice from the first of them when the whole job is in trouble."""

import logging
from collections import Counter
from dataclasses import replace
from functools import cache

from zbook.jobs.job import Job
from zbook.jobs.store.takes import StoredTake, TakeStore
from zbook.pipeline.check import signal
from zbook.pipeline.check.listener import Listener, whisper_size
from zbook.pipeline.check.verdict import NO_AUDIO, UNFOLLOWED, Verdict

log = logging.getLogger(__name__)

# Headings and the like are too short to say anything about a voice.
_TELLING_SECONDS = 5
_ENOUGH_TAKES, _UNFOLLOWED_SHARE, _SHORTEN_SHARE = 8, 0.6, 0.3
_ENOUGH_TO_STOP, _HOPELESS_SHARE = 12, 0.9

_HALVED = "Many first takes failed, so later chunks were halved."
_WRONG_PACE = "the pace is wrong: render again with the --chars-per-sec of `zbook voices tune`"
_BAD_MODEL = "the model is damaged, or the voice was cloned from a poor clip"
_LIKELY_CAUSES = {
    signal.TOO_SHORT: _WRONG_PACE,
    signal.TOO_LONG: _WRONG_PACE,
    signal.CUT_OFF: f"--max-new-tokens or --temperature is too low, or {_BAD_MODEL}",
    signal.LOOP: f"the sampling options are too strict, or {_BAD_MODEL}",
    **dict.fromkeys([signal.SILENT, signal.NOISE, signal.DEAD_AIR, NO_AUDIO.fault], _BAD_MODEL),
}
_OTHER_CAUSE = "the voice does not speak this language well, or --language is wrong"

listener_for = cache(Listener)


def signal_checker(expected_seconds: float) -> str:
    return f"{signal.CHECKER}/{expected_seconds:.1f}"


class _Tally:
    """Counts how often each fault occurs among first attempts at chunks."""

    def __init__(self) -> None:
        self._seen: dict[str, str | None] = {}
        self.faults: Counter[str | None] = Counter()

    def add(self, take: StoredTake, fault: str | None) -> None:
        if take.attempt == 0 and take.key not in self._seen:
            self._seen[take.key] = fault
            self.faults[fault] += 1

    def __len__(self) -> int:
        return len(self._seen)

    @property
    def failed(self) -> int:
        return len(self) - self.faults[None]


class Checks:
    """Judges whether one voice's takes are good, from stored verdicts so a resume agrees."""

    def __init__(self, store: TakeStore, job: Job, listen: bool) -> None:
        self._store, self._job = store, job
        self._heard, self._all, self._long = _Tally(), _Tally(), _Tally()
        self._stored_takes = 0
        self._is_lost = False
        """Whether the listener fails to follow this book, so that its verdicts are set aside."""
        self._waived: set[str] = set()
        self._notes: dict[str, None] = {}
        self.shortens = False
        self.listener: Listener | None = None
        language = job.metadata.language
        if listen and whisper_size(language):
            self.listener = listener_for(language)
        elif listen:
            self.note(f"Whisper is too weak in {language!r}, so only the signal was checked.")

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._waived:
            return tuple(self._notes)
        lost = (
            f"Whisper cannot follow this book, so {len(self._waived)} takes passed on their signal "
            "alone. Listen to some of it, and check that its language is right."
        )
        return *self._notes, lost

    def note(self, note: str) -> None:
        self._notes[note] = None

    def verdict(self, take: StoredTake, expected_seconds: float) -> Verdict | None:
        """Return a take's verdict, or None if Whisper has yet to listen to it."""
        if not self._job.check:
            return Verdict() if take.path else NO_AUDIO
        is_telling = expected_seconds >= _TELLING_SECONDS
        verdict = self._signal(take, expected_seconds) if take.path else NO_AUDIO
        if self.listener and not verdict.fault:
            if (heard := self._store.verdict(take.key, self.listener.name)) is None:
                return None
            if is_telling:
                self._heard.add(take, heard.fault)
            verdict = heard
            if self._is_lost and heard.fault:
                self._waived.add(take.key)
                verdict = replace(heard, fault=None, damage=0)
        if is_telling:
            self._all.add(take, verdict.fault)
        return verdict

    def observe_long(self, take: StoredTake, verdict: Verdict) -> None:
        """Record whether a long chunk's take failed, to learn if long chunks need halving."""
        self._long.add(take, verdict.fault)

    def adapt(self) -> bool:
        """Start or stop halving long chunks or trusting Whisper; return whether it changed."""
        heard, long = self._heard, self._long
        # It goes on listening, so a foreign preface does not leave the rest of a book unchecked.
        is_lost = len(heard) >= _ENOUGH_TAKES and (
            heard.faults[UNFOLLOWED] >= _UNFOLLOWED_SHARE * len(heard)
        )
        if is_lost != self._is_lost:
            self._is_lost, self.shortens, self._stored_takes = is_lost, False, 0
            self._all, self._long = _Tally(), _Tally()
            self._notes.pop(_HALVED, None)
            return True
        shortens = len(long) >= _ENOUGH_TAKES and long.failed >= _SHORTEN_SHARE * len(long)
        if shortens and _HALVED not in self._notes:
            log.warning("%s", _HALVED)
            self.note(_HALVED)
        has_changed, self.shortens = shortens != self.shortens, shortens
        return has_changed

    def begin_run(self) -> None:
        """Stop counting earlier runs' failed takes towards giving up on this voice."""
        self._stored_takes = len(self._all)

    def reason_to_stop(self) -> str | None:
        takes, failed = len(self._all), self._all.failed
        if takes - self._stored_takes < _ENOUGH_TO_STOP or failed < _HOPELESS_SHARE * takes:
            return None
        fault = next(fault for fault, _ in self._all.faults.most_common() if fault)
        return (
            f"Stopped early on {self._job.metadata.title}, as {failed} of the first {takes} takes "
            f"failed, mostly as “{fault}”. Probably {_LIKELY_CAUSES.get(fault, _OTHER_CAUSE)}. "
            "Listen with `zbook say`; --no-check accepts any take."
        )

    def _signal(self, take: StoredTake, expected_seconds: float) -> Verdict:
        checker = signal_checker(expected_seconds)
        verdict = self._store.verdict(take.key, checker)
        if verdict is None:
            verdict = signal.check_signal(
                self._store.audio(take), ended=take.ended, expected_seconds=expected_seconds
            )
            self._store.record_verdict(take, checker, verdict)
        return verdict

"""Report how far a run has come, for a progress bar or the web page."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class RunProgress:
    total: float
    """This is the planned length of all the books in the run, in seconds."""
    done: float
    """This much of `total` is spoken, counting earlier runs and chunks under way."""
    made: float
    """The engine has made so many seconds of audio in this run, failed attempts included."""
    stage: str = "spoken"
    """This says what `done` counts: seconds spoken, or in an export aligned or encoded."""


OnProgress = Callable[[RunProgress], None]


class Meter:
    def __init__(self, total: float, missing: float, report: OnProgress | None) -> None:
        self._total = total
        self._done = total - missing
        self._made = self._shown = 0.0
        self._under_way: dict[str, tuple[float, float]] = {}
        self._report = report

    def advance(self, key: str, seconds: float, planned: float) -> None:
        self._under_way[key] = (seconds, min(seconds, planned * 0.95))

    def end_attempt(self, key: str, seconds: float) -> None:
        self._under_way.pop(key, None)
        self._made += seconds

    def settle(self, planned: float) -> None:
        self._done += planned

    def report(self) -> None:
        if self._report:
            made = self._made + sum(made for made, _ in self._under_way.values())
            done = self._done + sum(done for _, done in self._under_way.values())
            # A take that waits to be checked, or has failed, must not move the bar back.
            self._shown = max(self._shown, min(done, self._total))
            self._report(RunProgress(self._total, self._shown, made))

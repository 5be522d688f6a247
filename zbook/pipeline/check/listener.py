"""Checks takes with Whisper, in the languages that it knows. The model loads on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

from zbook.audio import Audio
from zbook.errors import ZbookError
from zbook.machine import stated_memory_bytes, usable_cores
from zbook.pipeline.check.verdict import Verdict
from zbook.voices.pace import pace_language

if TYPE_CHECKING:
    from zbook.pipeline.check.whisper import Whisper

# Raise it when a change would alter a verdict, so that takes are judged anew.
_RULES = 1
# docs/checks.md gives the error rates behind this choice.
_LANGUAGES = {
    "tiny": "en",
    "base": "es pt",
    "small": "ca de fi fr id it ja ko ms nl no pl ru sv th tr uk vi zh",
}
# Each further take needs up to 250 MB, which a machine can spare for every 8 GB that it has.
_MEMORY_FOR_EACH, _MOST_AT_ONCE, _MOST_THREADS = 8 * 10**9, 8, 4


def whisper_size(language: str) -> str | None:
    """Return the size of Whisper for a language, or None if it mishears too much to judge."""
    code = pace_language(language)
    return next((size for size, codes in _LANGUAGES.items() if code in codes.split()), None)


def takes_at_once() -> int:
    """Return how many takes are listened to side by side, which scales better than threads do."""
    import psutil

    memory = stated_memory_bytes() or psutil.virtual_memory().total
    return max(1, min(usable_cores() // 2, memory // _MEMORY_FOR_EACH, _MOST_AT_ONCE))


class Listener:
    """Judges takes in one language. Once prepared, it serves `takes_at_once` threads."""

    def __init__(self, language: str) -> None:
        size = whisper_size(language)
        if size is None:
            raise ZbookError(f"Whisper cannot judge speech in the language {language!r}.")
        self._size, self.language = size, language
        self.name = f"whisper-{size}/{pace_language(language)}/{_RULES}"

    def prepare(self) -> None:
        """Download, convert and load the model now, so that a failure comes before long work."""
        _ = self._whisper

    def judge(self, audio: Audio, spoken: str) -> Verdict:
        """Compare what Whisper hears with `spoken`. The samples must be finite."""
        from zbook.pipeline.check.hearing import Hearing

        return Hearing(self._whisper.hear, audio, spoken, self.language).verdict()

    @cached_property
    def _whisper(self) -> Whisper:
        from zbook.pipeline.check.whisper import Whisper

        # On two cores, the engine needs the other one.
        threads = min(_MOST_THREADS, max(1, usable_cores() // max(2, takes_at_once())))
        return Whisper(self._size, pace_language(self.language), threads, takes_at_once())

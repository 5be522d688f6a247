"""From what a user asks for to voices and open engines."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path

from zbook import engines
from zbook.api import StrPath, absolute
from zbook.api.finding import default_voice, find_voice
from zbook.engines.options import EngineOptions
from zbook.engines.specs import SPECS
from zbook.engines.zonos2.identity import is_same_identity
from zbook.jobs.job import Job
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Narrator:
    voice: Voice
    options: EngineOptions
    identity: str
    can_skip_words: bool


class Casting:
    """Chooses the voices of each book in one command, and opens each engine once."""

    def __init__(self, voice: StrPath | None, options: EngineOptions | None) -> None:
        self._options = settle_model_dir(options or EngineOptions())
        self._find = cache(lambda name: find_voice(name, self._options, self._enroll))
        self._voice = None if voice is None else self._find(str(voice))
        self.open_engine = cache(engines.open_engine)
        self._settle_tier = cache(_settle_tier)
        self._warn = cache(log.warning)

    def cast(
        self, language: str, names: Iterable[str], used: list[str], earlier: Job | None
    ) -> dict[str | None, Narrator]:
        """The narrator, under None, and the other voices.

        `used` are all the book's engines, and `earlier` is the job being revised.
        """
        narrator = self.narrator_voice(language)
        voices = {None: narrator} | {name: self._find(name) for name in names}
        self._warn_of_idle_options(used)
        return {
            name: self._narrator(replace(voice, language=language), used, earlier)
            for name, voice in voices.items()
        }

    def narrator_voice(self, language: str) -> Voice:
        return self._voice or default_voice(language, self._options)

    def _narrator(self, voice: Voice, used: list[str], earlier: Job | None) -> Narrator:
        heeded = {name: getattr(self._options, name) for name in SPECS[voice.engine].options}
        if voice.engine != model_dir_owner(used):
            heeded.pop("model_dir", None)
        options = EngineOptions(**heeded)
        if voice.engine == "zonos2":
            options = self._settle_tier(_with_earlier_tier(options, earlier))
        engine = self.open_engine(voice.engine, options)
        identity = engine.identity(voice)
        stored = (each.settings.identity for each in earlier.by_voice.values()) if earlier else ()
        identity = next((each for each in stored if is_same_identity(each, identity)), identity)
        return Narrator(voice, options, identity, engine.can_skip_words)

    def _warn_of_idle_options(self, used: list[str]) -> None:
        heeded = {"batch", *(name for engine in used for name in SPECS[engine].options)}
        given = (
            f.name for f in fields(EngineOptions) if getattr(self._options, f.name) != f.default
        )
        if idle := [name.replace("_", " ") for name in given if name not in heeded]:
            self._warn(f"These options have no effect on {' or '.join(used)}: {', '.join(idle)}.")

    def _enroll(self, clip: Path) -> Voice:
        return enroll_clip(clip, self._options, to_speak=True)


def model_dir_owner(used: list[str]) -> str | None:
    """The one engine of a book that `--model-dir` is for."""
    takers = [engine for engine in used if "model_dir" in SPECS[engine].options]
    return "zonos2" if "zonos2" in takers else next(iter(takers), None)


def settle_model_dir(options: EngineOptions) -> EngineOptions:
    """Make the folder absolute, so that a job finds it from anywhere."""
    if options.model_dir is None:
        return options
    return replace(options, model_dir=str(absolute(options.model_dir)))


def enroll_clip(clip: Path, options: EngineOptions, to_speak: bool = False) -> Voice:
    from zbook.engines.zonos2.enroll import enroll_clip

    return enroll_clip(clip, options, to_speak)


def _with_earlier_tier(options: EngineOptions, earlier: Job | None) -> EngineOptions:
    """A tier chosen anew could differ, and every chunk would be spoken again."""
    for voiced in earlier.by_voice.values() if earlier else ():
        before = voiced.settings.options
        is_open = not (options.quant or options.model_dir or before.model_dir)
        if voiced.voice.engine == "zonos2" and is_open:
            return replace(options, quant=before.quant)
    return options


def _settle_tier(options: EngineOptions) -> EngineOptions:
    from zbook.engines.zonos2.checkpoint import settle_tier

    return settle_tier(options)

"""Finds the voices that a user names, and opens their engines."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from functools import cache
from pathlib import Path

from zbook import engines
from zbook.api.prepare.choices import Choices
from zbook.engines.options import EngineOptions, Sampling
from zbook.engines.server.spec import ANY_SERVER
from zbook.engines.table import SPECS
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import UsageError, ZbookError
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.store.paces import pace_key
from zbook.voices.builtin import builtin_voice
from zbook.voices.catalogue import SUFFIX, resolve_voice
from zbook.voices.voice import PROFILE_ENGINE, Voice

log = logging.getLogger(__name__)


class Casting:
    """Finds the voices of all books in one command, and opens each engine once."""

    def __init__(self) -> None:
        self.open_engine = cache(engines.open_engine)
        self._find = cache(_find)
        self._settle_tier = cache(lambda settle, options: settle(options))
        self._warn = cache(log.warning)

    def voice(
        self,
        name: str | None,
        language: str,
        choices: Choices,
        earlier: Job | None = None,
        *,
        enroll: bool = False,
    ) -> Voice:
        """Return the voice called `name` in a book, or its narrator if `name` is None.

        Without `enroll`, a clip gives a placeholder, which needs no model.
        """
        options, typed = choices.engine_options, name or choices["voice"]
        option = "dialogue_voice" if name else "voice"
        before = earlier.cast.get(name) if earlier else None
        stored = _placed(before.voice, options) if before else None
        if stored and option in choices.kept and typed == choices[option]:
            return stored
        if typed is None:
            return default_voice(language, options)
        try:
            with choices.naming_line(typed):
                return self._find(typed, options, enroll)
        except ZbookError:
            # A script's voice file may be gone, and then the job's copy serves.
            if stored and typed != choices[option]:
                return stored
            raise

    def cast(
        self, names: Iterable[str | None], language: str, choices: Choices, earlier: Job | None
    ) -> tuple[dict[str | None, CastVoice], str | None]:
        """Return each named voice with its settings, and which engine `--model-dir` is for."""
        named = dict.fromkeys([None, *names])
        # An option may be for a dialogue voice that has no line yet.
        found = {
            n: self.voice(n, language, choices, earlier)
            for n in [*named, choices["dialogue_voice"]]
        }
        used = list(dict.fromkeys(voice.engine for voice in found.values()))
        owner = choices["model_engine"] or model_dir_owner(used)
        self._warn_of_idle_options(used, choices)
        cast = {}
        for name in named:
            voice = self.voice(name, language, choices, earlier, enroll=True)
            voice = replace(voice, language=language)
            options = heeded_options(voice.engine, choices.engine_options)
            if voice.engine != owner:
                options = replace(options, model_dir=None)
            if settle := SPECS[voice.engine].settle_tier:
                options = _with_earlier_tier(voice.engine, options, earlier)
                options = self._settle_tier(settle, options)
            engine = self.open_engine(voice.engine, options)
            identity = engine.identity(voice)
            stored = (each.identity for each in earlier.cast.values()) if earlier else ()
            identity = next((each for each in stored if is_same_identity(each, identity)), identity)
            listen = engine.can_skip_words if choices["listen"] is None else choices["listen"]
            key = pace_key(found[name], language, choices.engine_options)
            cast[name] = CastVoice(voice, options, identity, choices["check"] and listen, key)
        return cast, owner

    def _warn_of_idle_options(self, used: list[str], choices: Choices) -> None:
        heeded = {"batch", *(name for engine in used for name in SPECS[engine].options)}
        sampling = {each.name for each in fields(Sampling)}
        given = {"sampling" if name in sampling else name for name in choices.given}
        options = choices.engine_options
        changed = (f.name for f in fields(EngineOptions) if getattr(options, f.name) != f.default)
        if idle := [name.replace("_", " ") for name in changed if name in given - heeded]:
            self._warn(f"These options have no effect on {' or '.join(used)}: {', '.join(idle)}.")


def heeded_options(engine: str, options: EngineOptions) -> EngineOptions:
    return EngineOptions(**{name: getattr(options, name) for name in SPECS[engine].options})


def model_dir_owner(used: list[str]) -> str | None:
    """Return which of the `used` speech engines gets the `--model-dir` folder, if any."""
    takers = [engine for engine in used if "model_dir" in SPECS[engine].options]
    return max(takers, key=lambda engine: SPECS[engine].claims_model_dir, default=None)


def enroll_clip(clip: Path, options: EngineOptions, to_speak: bool = False) -> Voice:
    from zbook.engines.zonos2.enroll import enroll_clip

    return enroll_clip(clip, options, to_speak)


def _find(name: str, options: EngineOptions, enroll: bool) -> Voice:
    if enroll:
        return find_voice(name, options, lambda clip: enroll_clip(clip, options, to_speak=True))
    return find_voice(name, options, _placeholder_voice)


def _placeholder_voice(clip: Path) -> Voice:
    with clip.open("rb") as file:
        return Voice(PROFILE_ENGINE, clip.stem, file.read(1 << 20))


def _with_earlier_tier(engine: str, options: EngineOptions, earlier: Job | None) -> EngineOptions:
    """Reuse an earlier job's quantization, since another would mean speaking it all again."""
    for before in earlier.cast.values() if earlier else ():
        is_open = not (options.quant or options.model_dir or before.options.model_dir)
        if before.voice.engine == engine and is_open:
            return replace(options, quant=before.options.quant)
    return options


def _placed(voice: Voice, options: EngineOptions) -> Voice | None:
    """Return a voice's server or local form, to match `--server`, or None if it has none."""
    spec = SPECS[voice.engine]
    if ("server" in spec.options) == bool(options.server):
        return voice
    return replace(voice, engine=spec.counterpart) if spec.counterpart else None


def find_voice(name: str, options: EngineOptions, enroll: Callable[[Path], Voice]) -> Voice:
    """Look up a voice by name. With `--server`, any name but a `.zonos` file is the server's."""
    if options.server and not name.lower().endswith(SUFFIX):
        return Voice(ANY_SERVER, name)
    voice = resolve_voice(name, enroll, _of_engine)
    return _placed(voice, options) or voice


def default_voice(language: str, options: EngineOptions) -> Voice:
    return Voice(ANY_SERVER, "default") if options.server else builtin_voice(language)


def beside(name: str, folder: Path) -> str:
    """Resolve a voice's file name against `folder`, or return it as is if no file is there."""
    engine, _, rest = name.partition(":")
    for prefix, file in ("", name), (f"{engine}:", rest):
        if Path(file).suffix and len(file.encode()) < 255 and (folder / file).is_file():
            return f"{prefix}{folder / file}"
    return name


def _of_engine(engine: str, name: str) -> Voice:
    if make := engine in SPECS and SPECS[engine].voice:
        return make(engine, name)
    known = ", ".join(each for each, spec in SPECS.items() if spec.voice)
    raise UsageError(f"There is no engine {engine!r}. Use a ZONOS2 voice, or one of {known}.")

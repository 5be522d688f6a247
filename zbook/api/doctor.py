import logging
import os
import platform
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from zbook import engines
from zbook.api import StrPath
from zbook.api.prepare.cast import default_voice, enroll_clip, find_voice, heeded_options
from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values
from zbook.engines.interface import Engine, Request, Take
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError, ZbookError
from zbook.jobs.store.paces import default_pace
from zbook.machine import peak_process_bytes, staying_awake, usable_cores
from zbook.pipeline.check.listener import Listener, whisper_size
from zbook.pipeline.check.signal import check_signal
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.read.language import require_language
from zbook.storage import home, size_text
from zbook.voices.pace import measuring_passage
from zbook.voices.voice import Voice

if TYPE_CHECKING:
    from zbook.engines.zonos2.engine import Zonos2

log = logging.getLogger(__name__)

CHECKS = ("arithmetic", "speech", "memory", "speed")
BOOK_HOURS = 10
MOST_HOURS = 100
"""A machine that needs longer for a ten-hour book fails the speed check."""
_PACKAGES = ("zbook", "mlx", "numba", "numpy", "onnxruntime", "faster-whisper", "av")
_LEAST_FREE_BYTES = 500_000_000
_PATH_OR_ADDRESS = re.compile(r"\w+://\S+|(?<!\w)~?/\S*[^\s:,.'\"]")
_SERVERS_WORDS = re.compile(r"(?<=\b[45]\d\d\b).*", re.DOTALL)
_CLAUSE_END = re.compile(r"(?<=.{20})[,.،，。、]")


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Diagnosis:
    versions: dict[str, str]
    checks: list[Check]


def doctor(
    voice: StrPath | None = None, *, language: str = "en", options: GivenEngineOptions = None
) -> Diagnosis:
    """Load a voice's model, and check its arithmetic, speech, memory and speed.

    With no voice, check ZONOS2 if `options` name its tier or folder, and otherwise the built-in
    voice. The result holds no path, address, voice name or text of the user's.
    """
    from zbook.engines.zonos2.memory import NotEnoughMemory

    language = require_language(language)
    choices = Choices.of(given_values(options, voice=voice)).for_language(language)
    voice, options = choices["voice"], choices.engine_options
    hide = partial(_anonymous, voice=voice, options=options)
    try:
        chosen = replace(_choose_voice(voice, language, options), language=language)
        engine = engines.open_engine(chosen.engine, heeded_options(chosen.engine, options))
    except UsageError:
        raise
    except ZbookError as error:
        failed = "memory" if isinstance(error, NotEnoughMemory) else "speech"
        details = dict.fromkeys(CHECKS, "Not run.") | {failed: hide(str(error))}
        return Diagnosis(_versions(), [Check(name, False, details[name]) for name in CHECKS])
    own = (_Zonos2Checks if chosen.engine == "zonos2" else _Checks)(engine, chosen, options)
    with staying_awake():
        # Memory comes last, since the timing fills it as a render does.
        run = (own.arithmetic, own.speech, own.speed, own.memory)
        checks = {check.__name__: _attempt(check, hide) for check in run}
    versions = _versions() | {"engine": hide(engine.description)}
    return Diagnosis(versions, [checks[name] for name in CHECKS])


def _choose_voice(name: StrPath | None, language: str, options: EngineOptions) -> Voice:
    if name is not None:
        return find_voice(str(name), options, partial(enroll_clip, options=options, to_speak=True))
    if options.quant or options.model_dir or options.exact:
        return Voice("zonos2", "none")
    log.info("Checking the default voice. To check ZONOS2, pass --voice or --quant.")
    return default_voice(language, options)


def _attempt(check: Callable[[], tuple[bool, str]], hide: Callable[[str], str]) -> Check:
    log.info("Checking %s.", check.__name__)
    try:
        ok, detail = check()
    # Whatever goes wrong on an untried machine belongs in the report.
    except Exception as error:
        cause = str(error) if isinstance(error, ZbookError) else f"{type(error).__name__}: {error}"
        ok, detail = False, hide(cause)
    return Check(check.__name__, bool(ok), detail)


def _anonymous(text: str, voice: StrPath | None, options: EngineOptions) -> str:
    """Return a message on one line, without its paths, addresses and the voice's name."""
    if options.server:
        # A server's own words may name anything, such as its other voices.
        return _SERVERS_WORDS.sub("", text.replace(options.server, "…")).splitlines()[0]
    named = [options.model_dir, home(), Path.home(), Path.cwd(), os.environ.get("HF_HUB_CACHE")]
    # These may hold spaces and commas, at which no pattern could tell that a path goes on.
    for path in sorted(map(str, filter(None, [*named, voice])), key=len, reverse=True):
        text = text.replace(path, "/…") if "/" in path[1:] else text
    if voice:
        text = re.sub(rf"\b{re.escape(Path(voice).stem)}\b", "…", text)
    return " ".join(_PATH_OR_ADDRESS.sub("…", text).split())


def _versions() -> dict[str, str]:
    installed = {each.name.lower().replace("_", "-"): each for each in metadata.distributions()}
    memory = size_text(psutil.virtual_memory().total)
    return {
        **{name: installed[name].version for name in _PACKAGES if name in installed},
        "python": platform.python_version(),
        "system": f"{platform.platform(terse=True)}, {usable_cores()} cores, {memory}",
    }


class _Checks:
    """Checks any engine. Each method returns whether its check passed, and what it found."""

    def __init__(self, engine: Engine, voice: Voice, options: EngineOptions) -> None:
        self._engine, self._voice, self._options = engine, voice, options
        if (passage := measuring_passage(voice.language)) is None:
            raise ZbookError(f"zbook has no passage in {voice.language!r}. Try --language en.")
        self._text = passage

    def arithmetic(self) -> tuple[bool, str]:
        return True, "Only ZONOS2 has a fast path to compare."

    def speech(self) -> tuple[bool, str]:
        """Speak with two seeds and pass if either take is good, as a render would."""
        language = self._voice.language
        listener = Listener(language) if whisper_size(language) else None
        verdicts = []
        for take in self._speak(seeds=range(2)):
            verdict = Verdict("no audio")
            if take.audio.is_sound:
                seconds = take.request.seconds
                verdict = check_signal(take.audio, ended=take.ended, expected_seconds=seconds)
            if listener and not verdict.fault:
                verdict = listener.judge(take.audio, self._text)
            verdicts.append(verdict)
        faults = [verdict.fault for verdict in verdicts if verdict.fault]
        detail = f"{len(verdicts) - len(faults)} of {len(verdicts)} takes passed."
        if faults:
            detail += f" Faults: {', '.join(dict.fromkeys(faults))}."
        if heard := min(verdicts, key=lambda verdict: verdict.damage).heard:
            detail += f" Whisper heard: {heard}"
        if listener is None:
            detail += " Whisper is too weak in this language, so only the signal was checked."
        return len(faults) < len(verdicts), detail

    def speed(self) -> tuple[bool, str]:
        hours = BOOK_HOURS * self._work_per_second()
        return hours <= MOST_HOURS, f"A ten-hour book takes about {hours:.1f} hours of work."

    def memory(self) -> tuple[bool, str]:
        free = psutil.virtual_memory().available
        detail = f"{size_text(peak_process_bytes())} used at most, {size_text(free)} still free."
        return free >= _LEAST_FREE_BYTES, detail

    def _work_per_second(self) -> float:
        start = time.perf_counter()
        takes = self._speak(seeds=range(2, 2 + self._engine.capacity))
        return (time.perf_counter() - start) / sum(take.request.seconds for take in takes)

    def _speak(self, seeds: range) -> list[Take]:
        seconds = len(self._text) / default_pace(self._voice.language).chars_per_second
        requests = (Request(str(seed), self._text, self._voice, seed, seconds) for seed in seeds)
        events = self._engine.speak(lambda: next(requests, None))
        return [event for event in events if isinstance(event, Take)]


class _Zonos2Checks(_Checks):
    _engine: Zonos2

    def __init__(self, engine: Engine, voice: Voice, options: EngineOptions) -> None:
        from zbook.engines.zonos2.memory import has_gpu

        super().__init__(engine, voice, options)
        self._has_filled_batch = False
        if not has_gpu():
            # Without a batch, a CPU would need minutes for the whole paragraph.
            self._text = _CLAUSE_END.split(self._text)[0] + "."

    def arithmetic(self) -> tuple[bool, str]:
        from zbook.engines.zonos2.arithmetic import compare_arithmetic

        if self._options.exact:
            return True, "With --exact, there is no fast path to compare."
        differences = compare_arithmetic(self._engine, self._voice, self._text)
        if wrong := [each for each in differences if not each.is_allowed]:
            found = (f"{each.where} {each.what} {each.error:.1%}".strip() for each in wrong)
            return False, f"The fast path is too far from --exact: {', '.join(found)}."
        places = ", ".join(dict.fromkeys(each.where for each in differences if each.where))
        worst = {each.what: each.error for each in sorted(differences, key=lambda d: d.error)}
        errors = ", ".join(f"{what} {worst[what]:.1%}" for what in sorted(worst))
        return True, f"The fast path matches --exact ({places}). Errors: {errors}."

    def memory(self) -> tuple[bool, str]:
        from zbook.engines.zonos2.memory import peak_bytes

        if not self._has_filled_batch:
            return False, "A full batch could not be run, as the speed check says."
        peak, planned = peak_bytes(), self._engine.planned_bytes
        return peak <= planned, (
            f"{size_text(peak)} used at most, of {size_text(planned)} at hand. "
            f"Chunks at once: {self._engine.capacity}."
        )

    def _work_per_second(self) -> float:
        from zbook.engines.zonos2.bench import time_chunk

        timing = time_chunk(self._engine, rounds=1)
        self._has_filled_batch = True
        return timing.rtf

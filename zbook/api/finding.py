"""What a user means by VOICE."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from zbook.engines.options import EngineOptions
from zbook.engines.specs import SPECS
from zbook.errors import UsageError
from zbook.voices.builtin import builtin_voice
from zbook.voices.catalogue import SUFFIX, resolve_voice
from zbook.voices.voice import Voice


def find_voice(name: str, options: EngineOptions, enroll: Callable[[Path], Voice]) -> Voice:
    """With a server, every name is the server's, and a `.zonos` file means ZONOS2's own."""
    if options.server and not name.lower().endswith(SUFFIX):
        return Voice("server", name)
    voice = resolve_voice(name, enroll, _of_engine)
    return replace(voice, engine="zonos2-server") if options.server else voice


def default_voice(language: str, options: EngineOptions) -> Voice:
    return Voice("server", "default") if options.server else builtin_voice(language)


def beside(name: str, folder: Path) -> str:
    """A file that a script names is looked for in the script's folder first."""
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

import re
from pathlib import Path

from zbook.engines.spec import BuiltinVoice, Spec
from zbook.errors import UsageError, ZbookError
from zbook.storage import typed_path
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice

RATE = 24000
STYLE_SHAPE = (510, 1, 256)
"""A voice file holds one float32 vector for each length of input."""
STYLE_BYTES = 510 * 256 * 4

# By the first letter of a voice's name. A voice file without one gets the first of its language.
_ACCENTS = {"a": "en-us", "b": "en", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}
_NOT_FROM_ESPEAK = {"j": "Japanese", "z": "Chinese"}
_PREFIX = re.compile(r"([a-z])[fm]_")
_SPEAKERS = {
    "af": "heart alloy aoede bella jessica kore nicole nova river sarah sky",
    "am": "adam echo eric fenrir liam michael onyx puck santa",
    "bf": "alice emma isabella lily",
    "bm": "daniel fable george lewis",
    "ef": "dora",
    "em": "alex santa",
    "ff": "siwis",
    "hf": "alpha beta",
    "hm": "omega psi",
    "if": "sara",
    "im": "nicola",
    "pf": "dora",
    "pm": "alex santa",
}
_NAMES = tuple(f"{prefix}_{name}" for prefix, names in _SPEAKERS.items() for name in names.split())


def accent(voice: Voice) -> str:
    """Return the eSpeak language code, such as "en-us", of a Kokoro voice."""
    if named := _ACCENTS.get(_letter(voice.name)):
        return named
    for known in _ACCENTS.values():
        if pace_language(known) == pace_language(voice.language):
            return known
    raise UsageError(f"Kokoro does not speak {voice.language!r} here. Choose another engine.")


def _letter(name: str) -> str:
    prefix = _PREFIX.match(name)
    return prefix[1] if prefix else ""


def _describe(name: str) -> BuiltinVoice:
    stated_accent = {"a": "American", "b": "British", "p": "Brazilian"}.get(name[0])
    sex = "female" if name[1] == "f" else "male"
    return BuiltinVoice(name, pace_language(_ACCENTS[name[0]]), stated_accent, sex)


def _languages(voice: Voice) -> tuple[str, ...]:
    named = _ACCENTS.get(_letter(voice.name))
    return tuple(dict.fromkeys(map(pace_language, [named] if named else _ACCENTS.values())))


def _voice(engine: str, name: str) -> Voice:
    path = Path(name)
    if language := _NOT_FROM_ESPEAK.get(_letter(path.name)):
        raise UsageError(
            f"The Kokoro voice {path.stem} needs {language} phonemes, which zbook cannot make. "
            "Choose another voice, or use a Kokoro server with --server."
        )
    if path.suffix.lower() == ".bin":
        return Voice(engine, path.stem, read_style(typed_path(path)))
    if name not in _NAMES:
        raise UsageError(
            f"Kokoro has no voice {name!r}. Give a name such as {_NAMES[0]} "
            "(`zbook voices list` shows them all), or the path of a .bin file."
        )
    return Voice(engine, name)


def read_style(path: Path) -> bytes:
    try:
        if path.stat().st_size == STYLE_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise ZbookError(f"Cannot read the Kokoro voice {path}: {error.strerror}.") from error
    raise ZbookError(
        f"{path} is not a Kokoro voice, which has {STYLE_BYTES:,} bytes. "
        "Give the file of a single voice, such as voices/af_heart.bin."
    )


SPECS = {
    "kokoro": Spec(
        "zbook.engines.kokoro.engine",
        rate=RATE,
        languages=_languages,
        options=("model_dir",),
        voices=tuple(map(_describe, _NAMES)),
        voice=_voice,
    )
}

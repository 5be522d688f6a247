import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

import regex

from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import enroll_clip
from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values
from zbook.engines.table import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.jobs.store.database import connect_to_read
from zbook.jobs.store.paces import Paces
from zbook.pipeline.read.language import require_language
from zbook.storage import atomic_write
from zbook.voices.catalogue import SUFFIX, enrolled_path, enrolled_paths, find_enrolled
from zbook.voices.voice import PROFILE_ENGINE, Voice

_OPENAI_VOICES = {
    "alloy", "ash", "ballad", "cedar", "coral", "echo", "fable",
    "marin", "nova", "onyx", "sage", "shimmer", "verse",
}  # fmt: skip


@dataclass(frozen=True)
class VoiceInfo:
    name: str
    """This is what `--voice` takes."""
    engine: str
    path: Path | None = None
    """The `.zonos` file of an enrolled voice."""
    language: str | None = None
    """It is None for a voice that speaks many."""
    paces: dict[str, float] = field(default_factory=dict)
    """The characters per second that were learned or set, by language."""
    accent: str | None = None
    sex: str | None = None
    """Like the accent, it is None unless the voice's makers state it."""


def enroll(
    clip: StrPath,
    output: StrPath | None = None,
    *,
    options: GivenEngineOptions = None,
    force: bool = False,
) -> VoiceInfo:
    """Clone the voice in a clip, and keep it under the name of `output`, or else of the clip."""
    files = [] if output is None else [absolute(output)]
    if files and files[0].suffix.lower() != SUFFIX:
        raise UsageError(f"A voice file's name ends in {SUFFIX}, and {output} does not.")
    name = Path(output or clip).stem
    files.append(enrolled_path(name))
    voice = enroll_clip(Path(clip), Choices.of(given_values(options)).engine_options)
    for file in files:
        if not force and file.exists() and file.read_bytes() != voice.profile:
            raise ZbookError(
                f"{file} holds another voice. Choose another name with -o, or use --force."
            )
    for file in files:
        with atomic_write(file) as scratch:
            scratch.write_bytes(voice.profile)
    return VoiceInfo(name, voice.engine, files[0])


def list_voices(language: str | None = None) -> list[VoiceInfo]:
    """Return the built-in voices and then the enrolled ones, or only those that speak `language`.

    A language's default voice comes before its other voices.
    """
    listed = {
        Voice(engine, each.name): VoiceInfo(
            f"{engine}:{each.name}", engine, None, each.language, accent=each.accent, sex=each.sex
        )
        for engine, spec in SPECS.items()
        for each in spec.voices
    }
    for name, path in enrolled_paths().items():
        listed[Voice(PROFILE_ENGINE, name, path.read_bytes())] = VoiceInfo(
            name, PROFILE_ENGINE, path
        )
    voices = list(listed)
    if language is not None:
        language = require_language(language)
        voices = [voice for voice in voices if SPECS[voice.engine].speaks(voice, language)]
    with connect_to_read() as connection:
        paces = Paces(connection).by_language(voices)
    return [replace(listed[voice], paces=known) for voice, known in zip(voices, paces, strict=True)]


def listed_voice(name: str) -> str | None:
    """Validate a client's voice name: built-in or enrolled, never a path. "default" is None."""
    if name == "default":
        return None
    engine, _, rest = name.partition(":")
    if engine in SPECS and rest in SPECS[engine].voice_names:
        return name
    if name in enrolled_paths() and not name.lower().endswith(SUFFIX):
        return name
    raise UsageError(f"There is no voice {name[:100]!r}. Use a listed one, or default.")


def listed_or_openai_voice(name: str) -> str | None:
    """Validate a client's voice name. OpenAI's names, unless enrolled, give None (default)."""
    if name in _OPENAI_VOICES and name not in enrolled_paths():
        return None
    return listed_voice(name)


def require_plain_name(name: str) -> str:
    """Return a new voice's name, unless it could be taken for a path or another voice."""
    name = unicodedata.normalize("NFC", name.strip())
    is_plain = regex.fullmatch(r"[\w][\w '’-]{0,49}", name)
    if not is_plain or name in ("default", "narrator"):
        raise UsageError(
            "A voice's name has up to 50 letters, digits, spaces and hyphens, "
            "and is neither default nor narrator."
        )
    if name.casefold() in map(str.casefold, enrolled_paths()):
        raise UsageError(
            f"There is a voice called {name} already. Remove it, or pick another name."
        )
    return name


def remove_voice(name: str) -> None:
    """Forget an enrolled voice. Jobs keep their own copy of it."""
    find_enrolled(name).unlink()

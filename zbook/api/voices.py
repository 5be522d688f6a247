import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import regex

from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import enroll_clip
from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values
from zbook.engines.table import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.jobs.store.database import connect, database_path
from zbook.jobs.store.paces import Paces
from zbook.storage import atomic_write
from zbook.voices.catalogue import SUFFIX, enrolled_path, enrolled_paths, find_enrolled
from zbook.voices.voice import Voice

_OPENAI_VOICES = {
    "alloy", "ash", "ballad", "cedar", "coral", "echo", "fable",
    "marin", "nova", "onyx", "sage", "shimmer", "verse",
}  # fmt: skip


@dataclass(frozen=True)
class VoiceInfo:
    name: str
    """What to pass as the voice."""
    engine: str
    path: Path | None = None
    """The `.zonos` file of an enrolled voice."""
    language: str | None = None
    """None for a voice that speaks many."""
    paces: dict[str, float] = field(default_factory=dict)
    """Characters per second by language, as learned or set."""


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


def list_voices() -> list[VoiceInfo]:
    """The voices that engines bring, the default one first, and then the enrolled ones."""
    listed: list[tuple[str, Voice, Path | None]] = [
        (f"{engine}:{name}", Voice(engine, name), None)
        for engine, spec in SPECS.items()
        for name in spec.voice_names
    ]
    for name, path in enrolled_paths().items():
        listed.append((name, Voice("zonos2", name, path.read_bytes()), path))
    paces = _paces([voice for _, voice, _ in listed])
    return [
        VoiceInfo(name, voice.engine, path, _only_language(voice), known)
        for (name, voice, path), known in zip(listed, paces, strict=True)
    ]


def listed_voice(name: str) -> str | None:
    """For a name from someone who may not read this machine's files. None stands for "default"."""
    if name == "default":
        return None
    engine, _, rest = name.partition(":")
    if engine in SPECS and rest in SPECS[engine].voice_names:
        return name
    if name in enrolled_paths() and not name.lower().endswith(SUFFIX):
        return name
    raise UsageError(f"There is no voice {name[:100]!r}. Use a listed one, or default.")


def listed_or_openai_voice(name: str) -> str | None:
    """Work as `listed_voice`, but take OpenAI's names for "default" unless they are enrolled."""
    if name in _OPENAI_VOICES and name not in enrolled_paths():
        return None
    return listed_voice(name)


def require_plain_name(name: str) -> str:
    """One that cannot be taken for a path, another engine's voice or a keyword."""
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


def _only_language(voice: Voice) -> str | None:
    languages = SPECS[voice.engine].languages(voice) or ()
    return languages[0] if len(languages) == 1 else None


def _paces(voices: list[Voice]) -> list[dict[str, float]]:
    if not database_path().exists():
        return [{} for _ in voices]
    with connect() as connection:
        return Paces(connection).by_language(voices)


def remove_voice(name: str) -> None:
    """Forget an enrolled voice. Jobs keep their own copy of it."""
    find_enrolled(name).unlink()

"""Finds enrolled voices, and works out what a user means by VOICE."""

import re
from collections.abc import Callable
from pathlib import Path

from zbook.errors import UsageError, ZbookError
from zbook.storage import home
from zbook.voices.profile import read_voice
from zbook.voices.voice import PROFILE_ENGINE, Voice

SUFFIX = ".zonos"


def enrolled_path(name: str) -> Path:
    if not name or name.startswith(".") or "/" in name:
        raise UsageError(f"{name!r} cannot be a voice's name: it is empty, hidden or a path.")
    return home() / "voices" / f"{name}{SUFFIX}"


def enrolled_paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted((home() / "voices").glob(f"[!.]*{SUFFIX}"))}


def find_enrolled(name: str) -> Path:
    enrolled = enrolled_paths()
    if name not in enrolled:
        raise ZbookError(f"No voice {name!r} is enrolled. `zbook voices list` shows the voices.")
    return enrolled[name]


def resolve_voice(
    spec: str, enroll: Callable[[Path], Voice], of_engine: Callable[[str, str], Voice]
) -> Voice:
    """Return the voice of a `.zonos` file, an enrolled name, a clip or `engine:name`."""
    path = Path(spec).expanduser() if spec.startswith("~/") else Path(spec)
    if path.suffix.lower() == SUFFIX:
        return read_voice(path)
    if spec in enrolled_paths():
        return read_voice(find_enrolled(spec))
    if path.is_file():
        return enroll(path)
    if named := re.fullmatch(r"(\w+):(.+)", spec):
        engine, name = named.groups()
        is_enrolled = engine == PROFILE_ENGINE
        return read_voice(find_enrolled(name)) if is_enrolled else of_engine(engine, name)
    raise ZbookError(
        f"The voice {spec!r} is neither a file nor an enrolled name. "
        "`zbook voices list` shows the voices."
    )

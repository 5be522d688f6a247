"""Tell whether a job's audiobooks are current, stale, missing or edited."""

from enum import StrEnum

from zbook.storage import stamp_of


class Upkeep(StrEnum):
    """Says whether a job rewrites one of its exported audiobooks when it is stale or missing."""

    REQUIRED = "required"
    """It is written whenever it is missing or stale."""
    RENEWED = "renewed"
    """It is written again when it is stale, but not after the user has removed it."""
    NONE = "none"
    """It stays as it is, since the job has moved on to other voices or another output."""


class FileState(StrEnum):
    CURRENT = "current"
    STALE = "stale"
    MISSING = "missing"
    EDITED = "edited"
    """Another program has changed it, and the job has nothing newer."""


def file_state(stamps: dict[str, list[int]], is_stale: bool) -> FileState:
    """Return whether an export's audio files are missing, stale, edited or current."""
    now = {path: stamp_of(path) for path in stamps}
    if not now or None in now.values():
        return FileState.MISSING
    if is_stale:
        return FileState.STALE
    is_same = all(now[path] == tuple(stamp) for path, stamp in stamps.items())
    return FileState.CURRENT if is_same else FileState.EDITED


def is_due(upkeep: str, state: FileState) -> bool:
    """Return whether an export must still be written before its job counts as finished."""
    if state is FileState.MISSING:
        return upkeep == Upkeep.REQUIRED
    return state is FileState.STALE and upkeep != Upkeep.NONE

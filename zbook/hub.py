"""Downloads model files from the Hugging Face hub once, and then uses them offline."""

import atexit
import logging
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from zbook.errors import ZbookError
from zbook.storage import noted_scratch, remove_abandoned_scratch, size_text

log = logging.getLogger(__name__)

_RESTART = "After a stop, finished files are kept, but an unfinished one starts again from zero."


class NotInRepository(ZbookError):
    """A Hugging Face repository was reached, but lacks the requested files."""


def download(repo: str, patterns: list[str]) -> Path:
    """Return the snapshot folder of `repo`, holding every file that the patterns match."""
    remove_abandoned_scratch()
    folder = cached(repo, patterns)
    if folder is not None:
        return folder
    from huggingface_hub import snapshot_download

    try:
        if size := _missing_bytes(repo, patterns):
            _require_disk_space(repo, size)
            log.info("Downloading %s from %s, only this once. %s", size_text(size), repo, _RESTART)
        _note_partial_files(_repo_folder(repo).resolve() / "blobs")
        # In this thread, the library would hold a Ctrl-C back until its gigabytes had arrived.
        pool = ThreadPoolExecutor(1)
        fetching = pool.submit(lambda: snapshot_download(repo, allow_patterns=patterns))
        pool.shutdown(wait=False)
        return Path(fetching.result())
    except ZbookError:
        raise
    # The hub's transports share no base class for their errors.
    except Exception as error:
        raise ZbookError(f"Cannot download {repo}: {_explain(error)}") from error


def cached(repo: str, patterns: list[str]) -> Path | None:
    """Return the local folder of `repo` if every matching file is downloaded. Uses no network."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, snapshot_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Fetching other files may have moved `main` on to a snapshot that lacks these.
    snapshots = _repo_folder(repo) / "snapshots"
    for revision in ["main", *sorted(path.name for path in snapshots.glob("[0-9a-f]*"))]:
        # The library checks the folder against the listing that it saved before downloading.
        with suppress(OSError):
            found = snapshot_download(
                repo, revision=revision, allow_patterns=patterns, local_files_only=True
            )
            files = [path.relative_to(found) for path in Path(found).rglob("*") if path.is_file()]
            if not _unmatched([file.as_posix() for file in files], patterns):
                return Path(found)
    return None


def _repo_folder(repo: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")


def _missing_bytes(repo: str, patterns: list[str]) -> int:
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.utils import filter_repo_objects

    names = list(filter_repo_objects(list_repo_files(repo), allow_patterns=patterns))
    if absent := _unmatched(names, patterns):
        raise NotInRepository(f"{repo} has no {absent[0]}. Check the name.")
    files = [hf_hub_download(repo, name, dry_run=True) for name in names]
    return sum(file.file_size or 0 for file in files if file.will_download)


def _require_disk_space(repo: str, size: int) -> None:
    folder = _repo_folder(repo).resolve()
    free = shutil.disk_usage(next(p for p in [folder, *folder.parents] if p.exists())).free
    if free < size:
        raise ZbookError(
            f"Cannot download {repo}: it needs {size_text(size)}, and {folder.parent} has "
            f"{size_text(free)} free. Make room, or set HF_HUB_CACHE to a folder on another disk."
        )


@cache
def _note_partial_files(blobs: Path) -> None:
    """Arrange for this process's unfinished downloads in `blobs` to be deleted after it ends.

    huggingface_hub names them at random in a shared folder, so only seeing them opened tells
    which are ours. They are tracked until exit, as its threads may outlive a Ctrl-C.
    """
    notes = ExitStack()
    atexit.register(notes.close)

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[1] == "w":
            path = Path(str(arguments[0]))
            if path.suffix == ".incomplete" and path.parent == blobs:
                notes.enter_context(noted_scratch(blobs, path.name))

    sys.addaudithook(note)


def _unmatched(names: list[str], patterns: list[str]) -> list[str]:
    globs = [pattern + "*" if pattern.endswith("/") else pattern for pattern in patterns]
    return [glob for glob in globs if not any(fnmatchcase(name, glob) for name in names)]


def _explain(error: Exception) -> str:
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set. Unset it for this one download."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Check the connection and the room in {constants.HF_HUB_CACHE}."
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    if response is not None:
        return (
            f"the hub answered {response.status_code}. Check that you have access, and try again."
        )
    return f"the hub cannot be reached. Check the connection and try again. {_RESTART}"

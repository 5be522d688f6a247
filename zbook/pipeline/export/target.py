"""Names the files that an export writes, and checks that they can be written."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.formats.table import DEFAULT_FORMAT, FORMATS, in_words

_CHOICES = in_words(FORMATS)
# The end of "Vol. 2" or "draft.10" is part of a name.
_EXTENSION = re.compile(r"\.([a-z][a-z0-9]{1,3})")
_MOST_NAME_BYTES = 150
# A selection's closing credits get this number, since the next chapter may share the folder.
_AFTER_ANY_SELECTION = 999


@dataclass(frozen=True)
class Target:
    path: Path
    """The file, or with `split` the folder."""
    format: str
    split: bool
    bitrate: int | None = None
    """In kbit/s. None is the format's default."""
    preset: str | None = None
    subtitles: str | None = None
    names_playlist: bool = False
    """Whether the playlist's name includes the format, because the folder holds a second one."""


def choose_target(out: Path | None, format: str | None, split: bool, metadata: Metadata) -> Target:
    """Decide the output's path and format. The path is absolute, so a job resumes from anywhere."""
    format = format and format.lower()
    if format and format not in FORMATS:
        raise UsageError(f"zbook cannot write the format {format!r}. Choose {_CHOICES}.")
    title = safe_name(metadata.title) or "audiobook"
    path = Path.cwd() if out is None else out.expanduser().absolute()
    is_folder = path.is_dir()
    extension = None if is_folder else _extension(path)
    if split:
        if extension in FORMATS:
            raise UsageError(
                f"--split writes a folder, but {out} names a file. "
                f"Pass a folder and --format {extension}."
            )
        return Target(path / title if out is None else path, format or DEFAULT_FORMAT, True)
    if extension is None:
        format = format or DEFAULT_FORMAT
        stem = path / title if is_folder else path
        return Target(stem.with_name(f"{stem.name}.{format}"), format, False)
    if extension not in FORMATS:
        raise UsageError(f"zbook cannot write a book as .{extension}. End the name in {_CHOICES}.")
    if format and format != extension:
        raise UsageError(f"--format {format} does not fit the name {out}. Change or drop one.")
    return Target(path, extension, False)


def output_paths(
    target: Target, title: str, chapters: list[tuple[int, str]], whole_book: bool = True
) -> list[Path]:
    """Return the audio, subtitle and playlist paths of an export that needs no extra volumes."""
    audio, playlists = [target.path], []
    if target.split:
        names = [(number, 0, name) for number, name in with_credits(target, chapters, whole_book)]
        audio = numbered_paths(target.path, target.format, names)
        selection = [] if whole_book else [number for number, _ in chapters]
        playlists = [playlist_path(target, target.path, title, selection)]
    subtitles = [subtitle_path(path, kind) for path in audio if (kind := target.subtitles)]
    return [*audio, *subtitles, *playlists]


def with_credits(
    target: Target, chapters: list[tuple[int, str]], whole_book: bool
) -> list[tuple[int, str]]:
    if not target.preset:
        return chapters
    closing = max(chapters[-1][0] + 1, 0 if whole_book else _AFTER_ANY_SELECTION)
    return [(0, "Opening credits"), *chapters, (closing, "Closing credits")]


def numbered_paths(folder: Path, format: str, names: list[tuple[int, int, str]]) -> list[Path]:
    """Return a path for each (number, part or 0, title), named so that they sort in that order."""
    # Three digits even for a few chapters, so that selections from one book sort together.
    digits = max([3, *(len(str(number)) for number, _, _ in names)])
    stems = (
        f"{number:0{digits}}{f'-{part:02}' if part else ''} {safe_name(title)}".strip()
        for number, part, title in names
    )
    return [folder / f"{stem}.{format}" for stem in stems]


def volume_folder(target: Target) -> Path:
    """Return the folder for a book too long for one file. Players treat a folder as one book."""
    folder = target.path.parent
    return folder if folder.name == target.path.stem else target.path.with_suffix("")


def playlist_path(target: Target, folder: Path, title: str, selection: list[int]) -> Path:
    """Return the path of a book's .m3u8 playlist, named for any selection of chapters."""
    which = f" (chapters {selection[0]}-{selection[-1]})" if selection else ""
    which += f" ({target.format})" if target.names_playlist else ""
    return folder / f"{safe_name(title) or 'audiobook'}{which}.m3u8"


def subtitle_path(audio: Path, kind: str) -> Path:
    return audio.with_suffix(f".{kind}")


def check_writable(paths: list[Path]) -> None:
    """Raise the error that writing these paths would raise later, and leave nothing behind."""
    for path in paths:
        with writing(path):
            if path.exists() and not path.is_file():
                raise ZbookError(f"Cannot write {path}: it is not a file. Choose another name.")
            folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
            with tempfile.TemporaryDirectory(prefix=".zbook-", dir=folder) as trial:
                # Only the file system knows which names it takes.
                twin = Path(
                    trial, *(p for p in path.absolute().parts[len(folder.parts) :] if p != "..")
                )
                twin.parent.mkdir(parents=True, exist_ok=True)
                twin.touch()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ZbookError(
            f"Cannot write {path}: {error.strerror or error}. Fix that, or choose another output."
        ) from error


def _extension(path: Path) -> str | None:
    match = _EXTENSION.fullmatch(path.suffix.lower())
    return match[1] if match else None


def safe_name(title: str) -> str:
    """Make a title a file name that any file system takes, with no leading dot or dash."""
    from pathvalidate import sanitize_filename

    words = " ".join(re.sub(r"[\x00-\x1f/\\|:]", " ", title).split())
    short = words.encode(errors="ignore")[:_MOST_NAME_BYTES].decode(errors="ignore")
    return sanitize_filename(short, platform="universal").lstrip(" .-~").rstrip(" .")

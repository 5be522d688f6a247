"""Decides which chapters go into which files, and with which tags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from zbook.errors import ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.edition import Edition
from zbook.pipeline.export.encode import Encoding
from zbook.pipeline.export.tags import Tags, book_tags
from zbook.pipeline.export.target import numbered_paths, playlist_path, safe_name, volume_folder
from zbook.pipeline.master.stitch import ChosenTake


@dataclass(frozen=True)
class AudioChapter:
    number: int
    title: str
    takes: Sequence[ChosenTake]
    part: int = 0
    """Counts from 1 if the chapter is too long for one file, and is 0 otherwise."""
    seconds: float = 0
    """An upper bound on its length, which `lay_out` fills in."""


@dataclass(frozen=True)
class AudioFile:
    path: Path
    tags: Tags
    chapters: list[AudioChapter]
    subtitles: Sequence[Path] = ()


@dataclass(frozen=True)
class Layout:
    edition: Edition
    encoding: Encoding
    language: str
    files: list[AudioFile]
    playlist: Path | None
    notes: list[str]
    """Tell the user how the files differ from what was asked for."""

    @property
    def output(self) -> Path:
        return self.playlist.parent if self.playlist else self.files[0].path

    @property
    def paths(self) -> list[Path]:
        subtitles = (path for file in self.files for path in file.subtitles)
        return [*(file.path for file in self.files), *subtitles, *filter(None, [self.playlist])]


def lay_out(
    edition: Edition, metadata: Metadata, chapters: list[AudioChapter], *, whole_book: bool = True
) -> Layout:
    if not any(chapter.takes for chapter in chapters):
        raise ZbookError("There is no speech to export. Render the book first.")
    target, tags, notes = edition.target, book_tags(metadata), []
    rates, lengths = zip(*(edition.measure(chapter.takes) for chapter in chapters), strict=True)
    encoding = edition.encoding(max(rates), lengths)
    if encoding != edition.encoding(max(rates), [0]):
        notes.append(f"Written at {encoding.rate} Hz, so that players can reach the book's end.")
    longest = edition.longest_file(encoding)
    parts = [
        part
        for chapter, seconds in zip(chapters, lengths, strict=True)
        for part in _in_parts(edition, replace(chapter, seconds=seconds), longest)
    ]
    if too_long := [str(part.number) for part in parts if part.part == 1]:
        notes.append(
            f"Too long for one file, and so cut into parts: chapter {', '.join(too_long)}."
        )
    if target.split:
        files = _chapter_files(target.path, target.format, tags, parts)
    elif len(groups := _even_groups([part.seconds for part in parts], longest)) == 1:
        whole = AudioFile(target.path, _with_chapters(tags, parts), parts)
        return Layout(edition, encoding, metadata.language, [whole], None, notes)
    else:
        volumes = [parts[group] for group in groups]
        files = _volume_files(volume_folder(target), target.format, tags, volumes)
        notes.append(
            f"Written as {len(files)} volumes, as players stop {longest / 3600:.1f} hours into "
            f"one {target.format} file."
        )
    without_credits = chapters[1:-1] if target.preset else chapters
    selection = [] if whole_book else [chapter.number for chapter in without_credits]
    playlist = playlist_path(target, files[0].path.parent, metadata.title, selection)
    return Layout(edition, encoding, metadata.language, files, playlist, notes)


def _with_chapters(tags: Tags, chapters: list[AudioChapter]) -> Tags:
    return replace(tags, chapters=tuple(chapter.title for chapter in chapters))


def _chapter_files(
    folder: Path, format: str, tags: Tags, chapters: list[AudioChapter]
) -> list[AudioFile]:
    paths = numbered_paths(folder, format, [(c.number, c.part, c.title) for c in chapters])
    # Audiobook apps sort by track, so parts and opening credits move the later chapters on.
    files, shift = [], int(chapters[0].number == 0)
    for path, chapter in zip(paths, chapters, strict=True):
        shift += chapter.part > 1
        own = replace(tags, title=chapter.title, track=str(chapter.number + shift))
        files.append(AudioFile(path, _with_chapters(own, [chapter]), [chapter]))
    return files


def _volume_files(
    folder: Path, format: str, tags: Tags, volumes: list[list[AudioChapter]]
) -> list[AudioFile]:
    count = len(volumes)
    names = [(n, 0, f"{tags.title}, part {n} of {count}") for n in range(1, count + 1)]
    # A long title is cut short in a file's name, and the part must still show.
    short = [(n, 0, f"{safe_name(tags.title)[:30]}, part {n} of {count}") for n, _, _ in names]
    paths = numbered_paths(folder, format, short)
    return [
        AudioFile(
            path, _with_chapters(replace(tags, title=title, track=f"{n}/{count}"), volume), volume
        )
        for path, (n, _, title), volume in zip(paths, names, volumes, strict=True)
    ]


def _in_parts(edition: Edition, chapter: AudioChapter, longest: float) -> Iterator[AudioChapter]:
    if chapter.seconds <= longest:
        yield chapter
        return
    _, edges = edition.measure([])
    lengths = [edition.measure([chosen])[1] - edges for chosen in chapter.takes]
    for part, group in enumerate(_even_groups(lengths, longest - edges), 1):
        title, seconds = f"{chapter.title} ({part})", sum(lengths[group]) + edges
        yield AudioChapter(chapter.number, title, chapter.takes[group], part, seconds)


def _even_groups(lengths: list[float], longest: float) -> list[slice]:
    """Split `lengths` into the fewest runs that fit in `longest`, as evenly as possible."""

    def cuts(limit: float) -> list[int]:
        starts, filled = [0], 0.0
        for index, length in enumerate(lengths):
            if filled and filled + length > limit:
                starts.append(index)
                filled = 0
            filled += length
        return [*starts, len(lengths)]

    fewest = cuts(longest)
    even = cuts(min(longest, sum(lengths) / (len(fewest) - 1) + max(lengths)))
    return [slice(*pair) for pair in pairwise(even if len(even) == len(fewest) else fewest)]

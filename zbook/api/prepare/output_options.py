"""From the export options of a command to a target, a sound and tags."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypedDict, cast

from zbook.api import StrPath, absolute
from zbook.engines.options import check_range
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.cover import LARGEST_COVER_MB, prepare_cover
from zbook.pipeline.export import acx
from zbook.pipeline.export.encode import check_bitrate
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.tags import storable
from zbook.pipeline.export.target import Target, check_writable, choose_target
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.read.language import require_language
from zbook.pipeline.timing.subtitles import SUBTITLES

_LONGEST_GAP_MS = 60_000
_LONGEST_TAG = 20_000
_LARGEST_COVER_BYTES = LARGEST_COVER_MB * 10**6
_TAGS_OF_ONE_BOOK = ("title", "cover", "description", "series_part")


class GapChanges(TypedDict, total=False):
    chunk_ms: int
    paragraph_ms: int
    scene_ms: int
    chapter_ms: int


class TagChanges(TypedDict, total=False):
    title: str
    author: str
    narrator: str
    series: str
    series_part: str
    description: str
    date: str
    publisher: str
    language: str
    cover: StrPath


@dataclass(frozen=True)
class OutputOptions:
    """What a command says about its output. None leaves a choice to the book or the job."""

    output: StrPath | None = None
    format: str | None = None
    split: bool = False
    bitrate: int | None = None
    preset: str | None = None
    subtitles: str | None = None
    gaps: GapChanges | None = None
    loudness: float | None = None
    speed: float | None = None
    tags: TagChanges | None = None

    @classmethod
    def of(cls, values: dict[str, Any]) -> OutputOptions:
        """Pick the options for the output from all that are given by name."""
        gaps, tags, own = (
            {name: values[name] for name in kind.__annotations__ if name in values}
            for kind in (GapChanges, TagChanges, cls)
        )
        return cls(**own, gaps=cast(GapChanges, gaps), tags=cast(TagChanges, tags))

    def __post_init__(self) -> None:
        check_range("loudness", self.loudness, -30, -16)
        check_range("speed", self.speed, 0.5, 2)
        check_range("bitrate", self.bitrate, 1, whole=True)
        for name, milliseconds in known_changes("gap", self.gaps, GapChanges).items():
            option = name.replace("_ms", "_gap_ms").removeprefix("chunk_")
            check_range(option, milliseconds, 0, _LONGEST_GAP_MS, whole=True)
        if self.subtitles not in (None, *SUBTITLES):
            raise UsageError(f"--subtitles is {' or '.join(SUBTITLES)}, not {self.subtitles!r}.")
        if self.preset not in (None, "acx"):
            raise UsageError(f"The only preset is acx, not {self.preset!r}.")
        if self.preset:
            self._fit_acx()

    def change_gaps(self, gaps: Gaps) -> Gaps:
        return replace(gaps, **known_changes("gap", self.gaps, GapChanges))

    def change_mastering(self, mastering: Mastering) -> Mastering:
        loudness = mastering.loudness if self.loudness is None else self.loudness
        return Mastering(float(loudness), float(self.speed or mastering.speed))

    def change_tags(self, metadata: Metadata) -> Metadata:
        """An empty text removes a tag."""
        changes = known_changes("tag", self.tags, TagChanges)
        return replace(metadata, **{name: _tag(name, value) for name, value in changes.items()})

    def target(self, metadata: Metadata, *, shared: bool = False) -> Target:
        """An output that several books share is a folder, where each book's title is its name."""
        out = None if self.output is None else absolute(self.output)
        format, split = self._form
        names_folder = shared or (not split and str(self.output).endswith("/"))
        if out is None or not names_folder:
            target = choose_target(out, format, split, metadata)
        elif shared and out.suffix.lower().removeprefix(".") in FORMATS and not out.is_dir():
            raise UsageError(f"Several books need a folder as their output, not {self.output}.")
        else:
            target = choose_target(None, format, split, metadata)
            target = replace(target, path=out / target.path.name)
        return self.change_target(target)

    def change_target(self, target: Target) -> Target:
        if bitrate := self.bitrate or (acx.LEAST_KBPS if self.preset else target.bitrate):
            check_bitrate(target.format, bitrate)
        preset, subtitles = self.preset or target.preset, self.subtitles or target.subtitles
        return replace(target, bitrate=bitrate, preset=preset, subtitles=subtitles)

    def check_for_shelf(self, books: int, is_trial: bool) -> None:
        """Raise what would be wrong for each of these books. A trial leaves the disk alone."""
        tags = known_changes("tag", self.tags, TagChanges)
        own = [f"--{name.replace('_', '-')}" for name in _TAGS_OF_ONE_BOOK if tags.get(name)]
        if own and books > 1:
            raise UsageError(
                f"Leave out {' and '.join(own)} with {books} books, or they would all get the same."
            )
        any_book = self.change_tags(Metadata(".", None, "en"))
        folder = self.target(any_book, shared=True).path.parent
        if not is_trial:
            check_writable([folder / ".zbook-trial"])

    def sample_target(self, metadata: Metadata, *, shared: bool) -> Target:
        """One file. Where the book would be a folder, the sample goes into that."""
        named = replace(metadata, title=f"{metadata.title[:50]} (sample)")
        format, split = self._form
        plain = OutputOptions(self.output, format, bitrate=self.bitrate)
        return plain.target(named, shared=shared or split)

    @property
    def _form(self) -> tuple[str | None, bool]:
        """The format, and whether the book is split."""
        return ("mp3", True) if self.preset else (self.format, self.split)

    def _fit_acx(self) -> None:
        unfit = {
            "--format": self.format and self.format.lower() != "mp3",
            f"a --bitrate under {acx.LEAST_KBPS}": self.bitrate and self.bitrate < acx.LEAST_KBPS,
            "--loudness": self.loudness is not None,
            "--chapter-gap-ms": "chapter_ms" in known_changes("gap", self.gaps, GapChanges),
        }
        if named := [name for name, is_given in unfit.items() if is_given]:
            raise UsageError(f"--preset acx decides that itself. Leave out {' and '.join(named)}.")
        if self.output and absolute(self.output).suffix.lower()[1:] in FORMATS:
            raise UsageError(f"--preset acx writes a folder, but {self.output} names a file.")


def known_changes(what: str, changes: Any, kind: type) -> dict[str, Any]:
    if unknown := set(changes or ()) - set(kind.__annotations__):
        choices = ", ".join(kind.__annotations__)
        raise UsageError(f"There is no {what} {min(unknown)!r}. Choose from {choices}.")
    return {name: value for name, value in dict(changes or {}).items() if value is not None}


def _tag(name: str, value: Any) -> Any:
    if name == "cover":
        return _read_cover(value) if value else None
    text, option = storable(str(value)), f"--{name.replace('_', '-')}"
    if len(text) > _LONGEST_TAG:
        raise UsageError(f"{option} can hold {_LONGEST_TAG:,} characters, not {len(text):,}.")
    if name == "language":
        return require_language(text)
    if name == "title" and not text.strip():
        raise UsageError("--title cannot be empty.")
    if name == "date" and text and not _is_date(text):
        raise UsageError(f"--date looks like 1865, 1865-11 or 1865-11-26, not {text!r}.")
    return text or None


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        date.fromisoformat(f"{text}-01-01"[:10])
        return bool(re.fullmatch(r"\d{4}(-\d\d){0,2}", text))
    return False


def _read_cover(path: StrPath) -> bytes:
    try:
        with absolute(path).open("rb") as file:
            picture = file.read(_LARGEST_COVER_BYTES + 1)
    except OSError as error:
        raise ZbookError(f"Cannot read the cover {path}: {error.strerror}.") from error
    if len(picture) > _LARGEST_COVER_BYTES or not (cover := prepare_cover(picture)):
        raise ZbookError(
            f"The cover {path} must be a JPEG, PNG or WebP picture of up to {LARGEST_COVER_MB} MB."
        )
    return cover.jpeg

"""Checks a command's options for its output, and turns them into files, sound and tags."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, TypedDict

from zbook.api import StrPath, absolute
from zbook.engines.options import check_range
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.cover import LARGEST_COVER_MB, prepare_cover
from zbook.pipeline.export import acx
from zbook.pipeline.export.encode import check_bitrate
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.tags import storable
from zbook.pipeline.export.target import Target, choose_target
from zbook.pipeline.master.settings import SOUND_OPTIONS, Gaps, Mastering
from zbook.pipeline.read.language import require_language
from zbook.pipeline.timing.subtitles import SUBTITLES

_LONGEST_TAG = 20_000
_LARGEST_COVER_BYTES = LARGEST_COVER_MB * 10**6
_TAGS_OF_ONE_BOOK = ("title", "cover", "description", "series_part")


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
    """These options say how a book is written. What is not given is left as it is."""

    output: StrPath | None = None
    format: str | None = None
    split: bool = False
    bitrate: int | None = None
    preset: str | None = None
    subtitles: str | None = None
    sound: dict[str, float] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, values: dict[str, Any]) -> OutputOptions:
        """Pick the options for the output from all that are given by name."""
        own, sound, tags = (
            {name: values[name] for name in names if values.get(name) is not None}
            for names in (cls.__annotations__, SOUND_OPTIONS, TagChanges.__annotations__)
        )
        return cls(**own, sound=sound, tags=tags)

    def __post_init__(self) -> None:
        check_range("bitrate", self.bitrate, 1, whole=True)
        for name, value in self.sound.items():
            option = SOUND_OPTIONS[name]
            check_range(option.flag, value, option.low, option.high, whole=option.kind is int)
        if self.subtitles not in (None, *SUBTITLES):
            raise UsageError(f"--subtitles is {' or '.join(SUBTITLES)}, not {self.subtitles!r}.")
        if self.preset not in (None, "acx"):
            raise UsageError(f"The only preset is acx, not {self.preset!r}.")
        if self.preset:
            self._check_preset()

    def gaps_and_mastering(self) -> tuple[Gaps, Mastering]:
        return self.change_sound(Gaps()), self.change_sound(Mastering())

    def change_sound[T: (Gaps, Mastering)](self, settings: T) -> T:
        # The values are hashed to tell whether a file is current, so -18 must equal -18.0.
        values, names = vars(settings) | self.sound, vars(settings).keys() & SOUND_OPTIONS.keys()
        return replace(settings, **{name: SOUND_OPTIONS[name].kind(values[name]) for name in names})

    def change_tags(self, metadata: Metadata) -> Metadata:
        """Return the metadata with the given tags. An empty text removes a tag."""
        return replace(metadata, **{name: _tag(name, value) for name, value in self.tags.items()})

    def target(self, metadata: Metadata, *, shared: bool = False) -> Target:
        """Return where a book is written. A `shared` output is a folder for several books."""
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

    def shelf_folder(self, books: int) -> Path:
        """Return the output folder for several books. Refuse one-book tags like `--title`."""
        own = [f"--{name.replace('_', '-')}" for name in _TAGS_OF_ONE_BOOK if self.tags.get(name)]
        if own and books > 1:
            raise UsageError(
                f"Leave out {' and '.join(own)} with {books} books, or they would all get the same."
            )
        any_book = self.change_tags(Metadata(".", None, "en"))
        return self.target(any_book, shared=True).path.parent

    def sample_target(self, metadata: Metadata, *, shared: bool) -> Target:
        """Return the sample's file. If the book would be a folder, the sample goes into that."""
        named = replace(metadata, title=f"{metadata.title[:50]} (sample)")
        format, split = self._form
        plain = OutputOptions(self.output, format, bitrate=self.bitrate)
        return plain.target(named, shared=shared or split)

    @property
    def _form(self) -> tuple[str | None, bool]:
        """Return the audio format, and whether each chapter gets a file of its own."""
        return ("mp3", True) if self.preset else (self.format, self.split)

    def _check_preset(self) -> None:
        sound = [SOUND_OPTIONS[name] for name in self.sound]
        unfit = {
            "--format": self.format and self.format.lower() != "mp3",
            f"a --bitrate under {acx.LEAST_KBPS}": self.bitrate and self.bitrate < acx.LEAST_KBPS,
            **{f"--{each.flag}": each.by_preset for each in sound},
        }
        if named := [name for name, is_given in unfit.items() if is_given]:
            raise UsageError(f"--preset acx decides that itself. Leave out {' and '.join(named)}.")
        if self.output and absolute(self.output).suffix.lower()[1:] in FORMATS:
            raise UsageError(f"--preset acx writes a folder, but {self.output} names a file.")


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

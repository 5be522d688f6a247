"""Declares the settings of a book's sound, which can change without speaking anything again.

A field made by `_option` is also a flag, a line of `config.toml` and a keyword in Python, and a
job keeps its value. The names of the fields are stored.
"""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from zbook.pipeline.book import PARAGRAPH_BREAK, Break


class SoundOption(NamedTuple):
    kind: type
    default: float
    flag: str
    metavar: str
    help: str
    low: float
    high: float
    by_preset: bool = False
    """If set, a preset decides this value itself."""


def _option(default: float, flag: str, metavar: str, help: str, **limits: Any) -> Any:
    return field(default=default, metadata=dict(flag=flag, metavar=metavar, help=help, **limits))


def _gap(default: int, flag: str, where: str, **more: Any) -> Any:
    return _option(default, flag, "MS", f"Silence {where}", low=0, high=60_000, **more)


@dataclass(frozen=True)
class Gaps:
    """Holds the lengths of the silences between chunks, paragraphs, scenes and chapters."""

    chunk_ms: int = _gap(300, "gap-ms", "between chunks within a paragraph")
    paragraph_ms: int = _gap(700, "paragraph-gap-ms", "after a paragraph")
    scene_ms: int = _gap(1700, "scene-gap-ms", "at a scene break")
    chapter_ms: int = _gap(2500, "chapter-gap-ms", "between chapters", by_preset=True)
    head_ms: int = 0
    """A chapter begins with at least this much silence."""

    @property
    def lead_in_ms(self) -> int:
        """Return the silence that opens a chapter, for players that fade in after a skip."""
        return max(min(self.chapter_ms // 5, 500), self.head_ms)

    @property
    def lead_out_ms(self) -> int:
        return max(self.chapter_ms - self.lead_in_ms, 0)

    def after(self, kind: Break, pause_ms: int | None = None) -> int:
        if pause_ms is not None:
            return pause_ms
        return {
            Break.CHUNK: self.chunk_ms,
            Break.PARAGRAPH: self.paragraph_ms,
            Break.HEADING: (self.paragraph_ms + self.scene_ms) // 2,
            Break.SCENE: self.scene_ms,
            Break.CHAPTER: self.chapter_ms,
        }[kind]

    def silence_ms(self, spoken: str, break_after: Break, pause_ms: int | None) -> int:
        """Return the total silence to add between a chunk's paragraphs and after the chunk."""
        return spoken.count(PARAGRAPH_BREAK) * self.paragraph_ms + self.after(break_after, pause_ms)


@dataclass(frozen=True)
class Mastering:
    loudness: float = _option(
        -18, "loudness", "LUFS", "Loudness", low=-30, high=-16, by_preset=True
    )
    speed: float = _option(1, "speed", "X", "Tempo, with no change of pitch", low=0.5, high=2)
    by_rms: bool = False
    """If set, as for ACX, `loudness` is the chapter's RMS in dBFS, and pauses hold room tone."""
    headroom_db: float = 0
    """This lowers the limit on peaks, for an encoder that raises them more than usual."""


SOUND_OPTIONS = {
    each.name: SoundOption(each.type, each.default, **each.metadata)  # type: ignore[arg-type]
    for each in (*fields(Mastering), *fields(Gaps))
    if each.metadata
}

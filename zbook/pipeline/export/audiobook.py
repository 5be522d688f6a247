"""Writes the files of a layout: the audio, its subtitles and its playlist."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from zbook.pipeline.export.cache import ChapterCache, OnEncoded
from zbook.pipeline.export.layout import AudioFile, Layout
from zbook.pipeline.export.mux import Spans, mux
from zbook.pipeline.export.target import writing
from zbook.pipeline.timing.subtitles import Cue, chapter_cues, write_subtitles
from zbook.storage import atomic_write

BeforePublish = Callable[[Path, Path], None]
"""Receives a file's final path and its finished scratch copy, just before the rename.

If it raises, an existing file at that path is kept.
"""


def export_book(
    layout: Layout,
    before_publish: BeforePublish,
    cache: ChapterCache,
    book: str,
    progress: OnEncoded | None = None,
) -> float:
    """Write a book's audio, subtitles and playlist, and return its length in seconds."""
    # `book` names the book's folder in the cache.
    edition, publishing = layout.edition, partial(_publishing, before_publish)
    chapters = [chapter for file in layout.files for chapter in file.chapters]
    recipes = [edition.recipe(chapter.takes, layout.encoding) for chapter in chapters]
    stored = [cache.start(book, recipe) for recipe in recipes]
    if progress:
        cache.wait(dict(zip(stored, (c.seconds for c in chapters), strict=True)), progress)
    encoded = (partial(cache.packets, *pair) for pair in zip(stored, recipes, strict=True))
    lengths = []
    for file in layout.files:
        with publishing(file.path) as scratch:
            spans = mux(scratch, layout.encoding, file.tags, [next(encoded) for _ in file.chapters])
        lengths.append(spans[-1][1] / 1000)
        for path in file.subtitles:
            with publishing(path) as scratch, scratch.open("w", encoding="utf-8") as text:
                write_subtitles(text, path.suffix[1:], _cues(layout, file, spans))
    if layout.playlist:
        with publishing(layout.playlist) as scratch:
            scratch.write_text(_playlist(layout.files, lengths), "utf-8", errors="replace")
    return sum(lengths)


@contextmanager
def _publishing(before_publish: BeforePublish, path: Path) -> Iterator[Path]:
    with writing(path), atomic_write(path) as scratch:
        yield scratch
        before_publish(path, scratch)


def _cues(layout: Layout, file: AudioFile, spans_ms: Spans) -> Iterator[Cue]:
    gaps, speed = layout.edition.gaps, layout.edition.mastering.speed
    for chapter, (start_ms, _) in zip(file.chapters, spans_ms, strict=True):
        for cue in chapter_cues(chapter.takes, gaps, speed, layout.language):
            yield cue._replace(start=cue.start + start_ms / 1000, end=cue.end + start_ms / 1000)


def _playlist(files: list[AudioFile], lengths: list[float]) -> str:
    entries = (
        f"#EXTINF:{round(seconds)},{' '.join(file.tags.title.split())}\n{file.path.name}\n"
        for file, seconds in zip(files, lengths, strict=True)
    )
    return "#EXTM3U\n" + "".join(entries)

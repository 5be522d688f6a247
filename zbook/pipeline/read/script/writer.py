"""Writes a Book as a script."""

from collections.abc import Iterator
from pathlib import Path

from zbook.pipeline.book import Book, Chapter
from zbook.pipeline.read.script.directives import SILENT, pause_directive, voice_directive
from zbook.pipeline.read.script.front import cover_suffix, front_matter
from zbook.pipeline.read.script.inline import escape
from zbook.pipeline.read.script.layout import REMINDER


def script_files(book: Book, path: Path) -> dict[Path, bytes]:
    """Return the content of each file to write: the script at `path`, then any cover beside it."""
    covers = {}
    if cover := book.metadata.cover:
        covers[path.with_name(f"{path.stem}.cover{cover_suffix(cover)}")] = cover
    blocks = [front_matter(book.metadata, next((p.name for p in covers), None)), REMINDER]
    for chapter in book.chapters:
        blocks += _blocks(chapter)
    return {path: ("\n\n".join(blocks) + "\n").encode(errors="replace"), **covers}


def _blocks(chapter: Chapter) -> Iterator[str]:
    says_title = any(p.is_heading and p.text == chapter.title for p in chapter.paragraphs[:1])
    voice = chapter.paragraphs[0].voice if chapter.paragraphs else None
    directives = ["" if says_title else SILENT, voice_directive(voice) if voice else ""]
    yield " ".join(filter(None, ["#", escape(chapter.title), *directives]))
    has_own_voice = False
    for place, paragraph in enumerate(chapter.paragraphs):
        if paragraph.voice != voice:
            voice = paragraph.voice
            has_own_voice = voice is not None
            yield voice_directive(voice)
        if place or not says_title:
            yield ("## " if paragraph.is_heading else "") + escape(paragraph.text)
        if paragraph.pause_ms is not None:
            yield pause_directive(paragraph.pause_ms)
        if paragraph.ends_scene:
            yield "* * *"
    if has_own_voice:
        yield voice_directive(None)

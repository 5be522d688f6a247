"""Writes an editable script, and resolves the voice files that it names."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from zbook.api.prepare.cast import beside
from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Book, Paragraph
from zbook.pipeline.export.target import writing
from zbook.storage import atomic_write


def write_script(book: Book, path: Path, force: bool) -> None:
    from zbook.pipeline.read.script import script_files

    if path.suffix.lower() != ".md":
        raise UsageError(f"A script's name ends in .md, and {path.name} does not.")
    files = script_files(book, path)
    for file, content in files.items():
        if not force and file.exists() and file.read_bytes() != content:
            raise ZbookError(
                f"{file} exists, and may hold your edits. Choose another name, or use --force."
            )
    for file, content in files.items():
        with writing(file), atomic_write(file) as scratch:
            scratch.write_bytes(content)


def with_voice_files(book: Book, source: Path) -> Book:
    """Return the book with absolute paths for the voice files that lie beside its script."""
    return _renamed(book, cache(lambda name: beside(name, source.absolute().parent)))


def with_voice_names(book: Book, script: Path) -> Book:
    """Return the book with its voice files named relative to this script's folder."""
    return _renamed(book, lambda name: name.replace(f"{script.parent}/", "", 1))


def _renamed(book: Book, rename: Callable[[str], str]) -> Book:
    def paragraph(each: Paragraph) -> Paragraph:
        return replace(each, voice=rename(each.voice)) if each.voice else each

    chapters = [replace(c, paragraphs=[*map(paragraph, c.paragraphs)]) for c in book.chapters]
    return replace(book, chapters=chapters)

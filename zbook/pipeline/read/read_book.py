"""Reads a file into a Book: a reader gives blocks, rules mark what to skip, and chapters follow."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import SKIP_KINDS, Book, Chapter, Metadata, Paragraph
from zbook.pipeline.read.blocks import Source, tidy
from zbook.pipeline.read.chapters import assemble
from zbook.pipeline.read.decode import name_as_title
from zbook.pipeline.read.details import part_number, plain_description, publication_date
from zbook.pipeline.read.detect_script import is_script
from zbook.pipeline.read.gutenberg import without_boilerplate
from zbook.pipeline.read.language import detect_language, language_tag, require_language
from zbook.pipeline.read.limits import OverLimit
from zbook.pipeline.read.readers import choose_reader
from zbook.pipeline.sentences import has_words


def read_book(path: Path, language: str | None = None, *, keep: Collection[str] = ()) -> Book:
    """Read a book. `language` is a tag such as "de" or "pt-BR" that overrides the book's own.

    `keep` names kinds of matter, from SKIP_KINDS, not to skip. It has no effect on a script.
    """
    stated = None if language is None else require_language(language)
    keep = kept_kinds(keep)
    with _explaining_failures(path):
        if path.is_file() and is_script(path):
            from zbook.pipeline.read.script import read_script

            return read_script(path, stated)
    source = read_source(path, keep)
    title = source.title or name_as_title(path)
    chapters, skipped = assemble(source.blocks, title, keep)
    if not chapters:
        if kinds := sorted({s.kind for s in skipped}.intersection(SKIP_KINDS) - {"pictures"}):
            raise ZbookError(
                f"{path} has no text but what zbook skips. If it holds pictures of text, it needs "
                f"OCR. To read what there is, pass --keep {kinds[0]}."
            )
        raise ZbookError(f"{path} has no text to read. If it holds only pictures, it needs OCR.")
    language = stated or language_tag(source.language) or detect_language(chapters)
    return Book(_metadata(source, title, language), chapters, skipped)


def text_as_book(text: str, language: str) -> Book:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError("The text is not valid UTF-8. Check the terminal's encoding.") from None
    paragraphs = [Paragraph(words) for part in re.split(r"\n\s*\n", text) if (words := tidy(part))]
    paragraphs = [paragraph for paragraph in paragraphs if has_words(paragraph.text)]
    if not paragraphs:
        raise UsageError("There is nothing to say. Give some words.")
    return Book(Metadata("", None, require_language(language)), [Chapter("", paragraphs)], [])


def kept_kinds(keep: Collection[str]) -> Collection[str]:
    if unknown := sorted(set(keep).difference(SKIP_KINDS)):
        raise UsageError(f"--keep takes {', '.join(SKIP_KINDS)}, not {unknown[0]!r}.")
    return SKIP_KINDS if "all" in keep else keep


def read_source(path: Path, keep: Collection[str] = ()) -> Source:
    """Read a book's file into headings and paragraphs, marking those that are not read aloud."""
    with _explaining_failures(path):
        module = import_module(f".{choose_reader(path).module}", __package__)
        return without_boilerplate(module.read(path, keep))


@contextmanager
def _explaining_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ZbookError(f"{path} does not exist. Check the name of the book.") from None
    except IsADirectoryError:
        raise ZbookError(f"{path} is a directory. Give one file, or zip it as EPUB.") from None
    except OSError as error:
        raise ZbookError(f"Cannot read {path}: {error.strerror}. Give a readable file.") from None
    except OverLimit as limit:
        raise ZbookError(f"{path} is over a limit: {limit}. Split or simplify it.") from None


def _metadata(source: Source, title: str, language: str) -> Metadata:
    return Metadata(
        title,
        source.author,
        language,
        source.cover,
        narrator=source.narrator or None,
        series=source.series or None,
        series_part=part_number(source.series_part) if source.series else None,
        description=plain_description(source.description),
        date=publication_date(source.dates),
        publisher=source.publisher or None,
    )

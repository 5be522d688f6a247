"""Reads plain text: joins its lines into paragraphs, and divides those into chapters."""

from collections.abc import Collection
from itertools import islice, takewhile
from pathlib import Path

from zbook.pipeline.read.blocks import Source
from zbook.pipeline.read.decode import read_text
from zbook.pipeline.read.gutenberg import is_marker
from zbook.pipeline.read.plain.asides import without_asides
from zbook.pipeline.read.plain.divisions import divide
from zbook.pipeline.read.plain.headings import is_heading, is_title, undecorated
from zbook.pipeline.read.plain.lines import Line, split_lines, unwrap
from zbook.pipeline.read.plain.printed_lines import mark_contents, mark_page_numbers
from zbook.pipeline.read.vocabulary import field, fold, words
from zbook.pipeline.sentences import has_words

_TITLE_PAGE_LINES = 6
_LONGEST_NAME_WORDS = 5


def read(path: Path, keep: Collection[str]) -> Source:
    lines = split_lines(read_text(path))
    mark_page_numbers(lines)
    mark_contents(lines)
    title, author = _title_and_author(lines)
    return Source(divide(without_asides(unwrap(lines))), title, author)


def _title_and_author(lines: list[Line]) -> tuple[str | None, str | None]:
    """Find "Title:" and "Author:" lines, or else a title with "by" and a name below it."""
    if any(is_marker(line.text) for line in lines):
        return None, None  # Project Gutenberg's header gives both.
    texts = (undecorated(line.text) for line in lines if has_words(line.text) and not line.skip)
    top = list(takewhile(lambda text: not is_heading(text), islice(texts, _TITLE_PAGE_LINES)))
    if stated := dict(filter(None, map(field, reversed(top)))):
        first_is_title = "title" not in stated and not field(top[0]) and is_title(top[0])
        return top[0] if first_is_title else stated.get("title"), stated.get("author")
    for at, text in enumerate(top[1:3], 1):
        by, _, name = text.partition(" ")
        name = name or "".join(top[at + 1 : at + 2])
        if fold(by) in words("by") and _is_name(name) and all(map(is_title, top[:at])):
            return top[0], name
    return None, None


def _is_name(text: str) -> bool:
    parts = text.split()
    return (
        0 < len(parts) <= _LONGEST_NAME_WORDS
        and not (parts[0][0].islower() or parts[-1][0].islower())
        and is_title(text)
    )

"""Find quoted speech."""

from collections.abc import Iterator

import regex

from zbook.pipeline.book import Paragraph

Span = tuple[int, int]
_QUOTED = regex.compile(r'“[^“”]*+”|"[^"]*+"|「[^「」]*+」|«[^«»]*+»')


def speech_spans(paragraphs: list[Paragraph], language: str) -> Iterator[list[Span]]:
    for paragraph in paragraphs:
        is_plain = not paragraph.is_heading and paragraph.voice is None
        yield [match.span() for match in _QUOTED.finditer(paragraph.text)] if is_plain else []

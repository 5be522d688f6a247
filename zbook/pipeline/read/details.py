"""Normalises a book's details, such as its date and description, whichever format gave them."""

import datetime
import re
from collections.abc import Iterable

from zbook.pipeline.read.blocks import TextBlock, tidy
from zbook.pipeline.read.limits import OverLimit

_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))(?!\d)", re.ASCII)
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)", re.ASCII)
# Calibre writes the year 101 for "no date", and other tools the year 0 or 1.
_FIRST_YEAR = 1000
_HTML = re.compile(r"(?i)</[a-z][\w:]*>|<(?:p|br|div)\b[^<>]*>|&#?\w+;")
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_WHOLE_NUMBER = re.compile(r"(\d+)\.0+")
_LONGEST_DESCRIPTION = 20_000


def publication_date(stated: Iterable[str | None]) -> str | None:
    """Return the first usable date in ISO form. Of a date like "3 May 1901", only the year."""
    for text in filter(None, stated):
        if numbers := _YEAR_FIRST.match(text):
            year, *rest = (int(number) for number in numbers.groups() if number)
        elif alone := _YEAR.search(text):
            year, rest = int(alone[0]), []
        else:
            continue
        if year >= _FIRST_YEAR:
            return _valid_prefix(year, rest)
    return None


def plain_description(stated: str | None) -> str | None:
    """Return a description as plain text, with a blank line between paragraphs."""
    text = (stated or "").strip()[:_LONGEST_DESCRIPTION]
    if _HTML.search(text):
        from zbook.pipeline.read.html.markup import read_page

        try:
            items = read_page(text).items
        except OverLimit:
            return None
        paragraphs = [item.text for item in items if isinstance(item, TextBlock) and not item.skip]
    else:
        paragraphs = [tidy(paragraph) for paragraph in _PARAGRAPH_BREAK.split(text)]
    return "\n\n".join(filter(None, paragraphs)) or None


def whole_characters(text: str) -> str:
    """Join surrogate pairs, which YAML leaves split, and replace any lone surrogate."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def part_number(stated: str | None) -> str | None:
    """Return a book's number in its series, without the ".0" that Calibre adds."""
    whole = _WHOLE_NUMBER.fullmatch(stated or "")
    return whole[1] if whole else stated or None


def _valid_prefix(year: int, rest: list[int]) -> str:
    """Return as much of a date as is valid, since an unknown month or day is often 00."""
    for count in range(len(rest), 0, -1):
        month, day = [*rest[:count], 1][:2]
        try:
            return datetime.date(year, month, day).isoformat()[: 4 + 3 * count]
        except ValueError:
            continue
    return str(year)

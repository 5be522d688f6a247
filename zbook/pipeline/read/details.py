"""What libraries show beside a title, in one form whichever format stated it."""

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
    """The first that is a date. Of one that does not start with its year, only the year is sure."""
    for text in filter(None, stated):
        if numbers := _YEAR_FIRST.match(text):
            year, *rest = (int(number) for number in numbers.groups() if number)
        elif alone := _YEAR.search(text):
            year, rest = int(alone[0]), []
        else:
            continue
        if year >= _FIRST_YEAR:
            return _real_part(year, rest)
    return None


def plain_description(stated: str | None) -> str | None:
    """Paragraphs are parted by a blank line."""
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
    """YAML keeps apart the two escapes that JSON writes for an emoji, and no file holds a half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def part_number(stated: str | None) -> str | None:
    """Calibre writes the second book as 2.0."""
    whole = _WHOLE_NUMBER.fullmatch(stated or "")
    return whole[1] if whole else stated or None


def _real_part(year: int, rest: list[int]) -> str:
    """An unknown month or day is often written as 00."""
    for count in range(len(rest), 0, -1):
        month, day = [*rest[:count], 1][:2]
        try:
            return datetime.date(year, month, day).isoformat()[: 4 + 3 * count]
        except ValueError:
            continue
    return str(year)

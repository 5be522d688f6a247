"""Handles markup that is opened and never closed, which would swallow the rest of its page."""

import re
from collections import Counter
from collections.abc import Callable

_NOT_TEXT = re.compile(
    r"<(?:(title|script|style|template)(?=[\s>])[^<>]*+(?<!/)>([^<]*)|!--)", re.IGNORECASE
)
_NOT_TEXT_END = re.compile(r"</(title|script|style|template)\s*>|-->", re.IGNORECASE)
_CONTAINER = re.compile(r"<(/?)(div|aside|section|nav)(?=[\s>])[^<>]*+(?<!/)>", re.IGNORECASE)


def unclosed_containers(markup: str) -> set[str]:
    balance: Counter[str] = Counter()
    for slash, tag in _CONTAINER.findall(markup):
        balance[tag.lower()] += -1 if slash else 1
    return set(+balance)


def with_ends(markup: str) -> str:
    """Close HTML's unclosed <title>, <script> and <style>, and turn unclosed comments to text."""
    return _mend(markup, lambda start: f"{start[0]}</{start[1]}>" if start[1] else "")


def as_text(markdown: str) -> str:
    """Escape unclosed tags such as <title>, which in Markdown are the author's own text."""
    return _mend(markdown, lambda start: "&lt;" + start[0][1:])


def _mend(markup: str, mend: Callable[[re.Match[str]], str]) -> str:
    last_ends = {(end[1] or "").lower(): end.start() for end in _NOT_TEXT_END.finditer(markup)}

    def mended(start: re.Match[str]) -> str:
        is_closed = last_ends.get((start[1] or "").lower(), -1) > start.start()
        is_code = markup[start.start() - 1 : start.start()] == "`"
        return start[0] if is_closed or is_code else mend(start)

    return _NOT_TEXT.sub(mended, markup)

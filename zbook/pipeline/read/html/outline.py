"""Decides where the chapters of a marked-up book start, and what their titles are."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from zbook.pipeline.read.blocks import Block, ChapterStart, SceneBreak, TextBlock
from zbook.pipeline.read.html.markup import Item, Linked, PageStart
from zbook.pipeline.read.html.matter import bare_words, mark_matter, named_matter
from zbook.pipeline.read.html.roles import SUBTITLE_LEVEL
from zbook.pipeline.read.plain.headings import is_heading

_SECTION_KINDS = {"contents", "index", "licence", "notes"}
_SAYS_NOTHING = {"cover", "cover page", "titlepage", "title page", "half title", "start", "unknown"}
_LONGEST_TITLE = 80


def to_blocks(items: list[Item], keep: Collection[str]) -> list[Block]:
    """Turn parsed HTML into text and chapter starts, from headings if it lists no chapters."""
    listed = sum(isinstance(item, ChapterStart) for item in items)
    if listed < 2:
        found = list(_by_headings([item for item in items if not isinstance(item, ChapterStart)]))
        if not listed or sum(isinstance(item, ChapterStart) for item in found) > 2:
            items = found
    items = mark_matter(items)
    _untitle(items, _SECTION_KINDS.difference(keep))
    return [item for item in items if isinstance(item, TextBlock | ChapterStart | SceneBreak)]


def _by_headings(items: list[Item]) -> Iterator[Item]:
    """Yield `items` with a ChapterStart before each heading that opens a chapter or part."""
    texts = [item for item in items if isinstance(item, TextBlock) and not item.skip]
    used = Counter(text.level for text in texts if text.level and not named_matter(text.text))
    del used[SUBTITLE_LEVEL]
    repeated = sorted(level for level, count in used.items() if count > 1)
    numbered = Counter(text.level for text in texts if text.level and is_heading(text.text))
    deepest = repeated[0] if repeated else min(used, default=1)
    if len(repeated) > 1 and (numbered[repeated[1]] > 1 or _are_parts(texts, *repeated[:2])):
        deepest = repeated[1]
    opens_page = False
    has_pages = sum(isinstance(item, PageStart) for item in items) > 1
    for item in items:
        if isinstance(item, TextBlock) and not item.skip:
            if not repeated and _looks_like_heading(item, opens_page and has_pages):
                item = replace(item, level=deepest)
            if 0 < item.level <= (SUBTITLE_LEVEL if opens_page and has_pages else deepest):
                yield ChapterStart(item.text, item.level)
            opens_page = False
        opens_page |= isinstance(item, PageStart)
        yield item


def _are_parts(texts: list[TextBlock], upper: int, lower: int) -> bool:
    """Return whether headings of level `upper` name a book's parts, and `lower` its chapters."""
    levels = (text.level for text in texts if text.level != SUBTITLE_LEVEL)
    after = [b for a, b in pairwise(levels) if a == upper]
    counts = Counter(text.level for text in texts)
    return after.count(lower) * 2 > len(after) and counts[lower] >= 2 * counts[upper]


def _looks_like_heading(line: TextBlock, opens_page: bool) -> bool:
    """Return whether a paragraph looks like a heading, as word processors export them."""
    if isinstance(line, Linked):
        return False
    is_title = len(line.text) <= _LONGEST_TITLE and line.text[-1].isalnum()
    return is_heading(line.text) or (opens_page and is_title and not line.text[0].islower())


def _untitle(items: list[Item], skipped_kinds: set[str]) -> None:
    """Blank the title of a skipped page or a cover, so that later text does not inherit it."""
    start, has_skipped = None, False
    for at, item in enumerate([*items, PageStart()]):
        if isinstance(item, ChapterStart | PageStart):
            entry = None if start is None else items[start]
            is_empty = isinstance(entry, ChapterStart) and bare_words(entry.title) in _SAYS_NOTHING
            if start is not None and isinstance(entry, ChapterStart) and (has_skipped or is_empty):
                items[start] = replace(entry, title="")
            start, has_skipped = at, False
        elif isinstance(item, TextBlock) and start is not None:
            if item.skip:
                has_skipped |= item.skip.kind in skipped_kinds
                continue
            if isinstance(entry := items[start], ChapterStart):
                is_stale = has_skipped and named_matter(entry.title)
                title = bare_words(entry.title)
                if is_stale or (title in _SAYS_NOTHING and title != bare_words(item.text)):
                    items[start] = replace(entry, title="")
            start = None

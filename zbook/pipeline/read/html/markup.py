"""Extracts the text of an HTML page, block by block."""

import html
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import takewhile

import regex
from bs4 import UnicodeDammit
from lxml import etree

from zbook.pipeline.read.blocks import (
    NOTE_MARKERS,
    NOTES,
    PAGE_NUMBERS,
    ChapterStart,
    SceneBreak,
    Skip,
    TextBlock,
    tidy,
)
from zbook.pipeline.read.html import roles
from zbook.pipeline.read.html.unclosed import unclosed_containers, with_ends
from zbook.pipeline.read.limits import DEEPEST_MARKUP, OverLimit

_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_UNSPACED = r"[\p{Han}\u3001-\u30ff\uff01-\uff60]"
_WRAP_IN_WORD = regex.compile(rf"(?<={_UNSPACED})\r?\n[ \t]*+(?={_UNSPACED})")
_INITIAL = regex.compile(r"[\"'\p{Pi}]?\p{Lu}")
_DROP_CAP = re.compile(r"drop|initial|lettrine", re.IGNORECASE)
_SCENE_CLASS = re.compile(r"(?:scene|space|section)[-_]?break|transition", re.IGNORECASE)
_URL = re.compile(r"https?://\S+$")
_META_PREFIX = re.compile(r"^(?:dc|dcterms|og|article|book|calibre)[.:]")
_META = {
    **{name: name for name in ("author", "description", "publisher", "series", "date")},
    **dict.fromkeys(["issued", "date.issued", "published_time", "release_date"], "published"),
    "creator": "author",
    "series_index": "series_part",
}


@dataclass(frozen=True, slots=True)
class Anchor:
    """Marks an HTML link target. It is listed just before the paragraph that contains it."""

    name: str


@dataclass(frozen=True, slots=True)
class PageStart:
    pass


@dataclass(frozen=True, slots=True)
class Linked(TextBlock):
    """Holds a paragraph or footnote marker that is mostly a link to elsewhere in the book."""

    href: str = ""


Item = TextBlock | SceneBreak | Anchor | ChapterStart | PageStart


@dataclass
class Page:
    items: list[Item] = field(default_factory=list)
    stated: dict[str, str] = field(default_factory=dict)
    """What the page says of itself: "published", "date" and fields of Source such as "title"."""


def decode_page(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8"], is_html=True).unicode_markup or ""


def read_page(markup: str, keep: Collection[str] = ()) -> Page:
    """Parse HTML into paragraphs, cutting out footnotes and such unless `keep` names their kind."""
    markup = with_ends(_CDATA.sub(lambda section: html.escape(section[1]), markup))
    builder = _PageBuilder(keep, unclosed_containers(markup))
    parser = etree.HTMLParser(target=builder, encoding="utf-8", huge_tree=True)
    return etree.fromstring(markup.encode(errors="replace") or b" ", parser)


@dataclass(slots=True)
class _Element:
    tag: str = ""
    level: int = 0
    not_text: str = ""
    preformatted: bool = False
    raised: bool = False
    href: str = ""
    section: Skip | None = None
    section_may_not_end: bool = False
    inline: Skip | None = None
    is_drop_cap: bool = False
    block: int = 0
    first_part: int = 0
    first_char: int = 0


class _PageBuilder:
    """Builds a Page from the parser's events, so that deep nesting needs no recursion."""

    def __init__(self, keep: Collection[str], unclosed: Collection[str]) -> None:
        self._keep = keep
        self._unclosed = unclosed
        self._page = Page()
        self._open = [_Element()]
        self._after_line_break = False
        self._initial = self._pictured = ""
        self._title: list[str] = []
        # These describe the block being gathered.
        self._block = 0
        self._parts: list[str] = []
        self._chars = self._linked_chars = 0
        self._href = ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self._open[-1]
        if len(self._open) > DEEPEST_MARKUP:
            raise OverLimit(f"its markup is nested over {DEEPEST_MARKUP:,} deep")
        is_block, classes = tag in roles.BLOCKS, attributes.get("class", "")
        if is_block or (tag == "br" and self._after_line_break and not parent.level):
            self._end_block()
        if tag == "br":
            self._parts.append(" ")
            self._after_line_break = True
        elif tag == "hr" or (is_block and _SCENE_CLASS.search(classes)):
            self._page.items.append(SceneBreak())
        self._take_attributes(tag, attributes)
        skip = roles.stated_skip(tag, attributes)
        is_section = is_block and skip not in (NOTE_MARKERS, PAGE_NUMBERS)
        href = attributes.get("href", "") if tag == "a" else ""
        self._open.append(
            _Element(
                tag,
                level=roles.HEADINGS.get(tag, parent.level),
                not_text=parent.not_text or (tag if tag in roles.NOT_TEXT else ""),
                preformatted=parent.preformatted or tag == "pre",
                raised=parent.raised or tag == "sup" or "super" in attributes.get("style", ""),
                href=parent.href if not href or _EXTERNAL.match(href) else href,
                section=parent.section or (skip if is_section else None),
                section_may_not_end=(
                    parent.section_may_not_end if parent.section else tag in self._unclosed
                ),
                inline=None if is_section else skip,
                is_drop_cap=is_block and bool(_DROP_CAP.search(classes)),
                block=self._block,
                first_part=len(self._parts),
                first_char=self._chars,
            )
        )

    def end(self, tag: str) -> None:
        element = self._open[-1]
        if element.block == self._block and self._chars > element.first_char:
            is_read = not element.section or element.section.kind in self._keep
            if is_read and (element.inline or element.raised or element.href):
                self._end_inline(element)
            elif element.is_drop_cap and _INITIAL.fullmatch(text := tidy("".join(self._parts))):
                self._initial += text
                self._parts.clear()
        if element.tag in roles.BLOCKS:
            self._end_block()
        self._open.pop()
        if element.tag == "sup" and element.block == self._block:
            self._separate_digits(element.first_part)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.not_text:
            if element.not_text == "title" and "title" not in self._page.stated:
                self._title.append(text)
            return
        first, *others = _BLANK_LINE.split(text) if element.preformatted else [text]
        self._add(first, element)
        for paragraph in others:
            self._end_block()
            self._add(paragraph, element)

    def close(self) -> Page:
        self._end_block()
        if self._initial:
            self._page.items.append(TextBlock(self._initial))
        return self._page

    def _take_attributes(self, tag: str, attributes: dict[str, str]) -> None:
        stated = self._page.stated
        self._page.items += [Anchor(attributes[key]) for key in ("id", "name") if key in attributes]
        if tag == "html":
            stated["language"] = attributes.get("lang") or attributes.get("xml:lang", "")
        elif tag == "body":
            stated.setdefault("title", tidy("".join(self._title)))
        elif tag == "meta" and (content := tidy(attributes.get("content", ""))):
            name = attributes.get("name") or attributes.get("property", "")
            # Open Graph names an author by the address of a profile.
            if (fact := _META.get(_META_PREFIX.sub("", name.lower()))) and not _URL.match(content):
                stated.setdefault(fact, content)
        elif tag == "img" and not self._chars and _INITIAL.fullmatch(attributes.get("alt", "")):
            self._pictured = attributes["alt"]

    def _add(self, text: str, element: _Element) -> None:
        if visible := text.strip():
            if self._initial or self._pictured:
                # A picture of a letter counts only where the word lacks that letter.
                text = self._initial + (self._pictured if visible[0].islower() else "") + text
                self._initial = self._pictured = ""
            self._after_line_break = False
            self._chars += len(visible)
            if element.href:
                self._linked_chars += len(visible)
                self._href = element.href
        self._parts.append(text)

    def _end_inline(self, element: _Element) -> None:
        skip, chars = element.inline, self._chars - element.first_char
        is_marker = skip in (None, NOTE_MARKERS, PAGE_NUMBERS)
        if is_marker and chars > roles.LONGEST_MARKER:
            return
        raw = "".join(self._parts[element.first_part :])
        text = tidy(raw)
        if skip is NOTES and roles.is_stated_marker(NOTE_MARKERS, text):
            skip = NOTE_MARKERS
        elif is_marker and not (skip := self._marker(element, text)):
            return
        assert skip
        if skip.kind in self._keep:
            self._parts[element.first_part :] = [f" {text} "]
            # This keeps an enclosing element from judging the same text again.
            self._chars = element.first_char or 1
            return
        # A space inside a marker may be the only one between the words around it.
        is_spaced = skip is not roles.RUBY and raw != raw.strip()
        self._parts[element.first_part :] = [" "] if is_spaced else []
        self._chars = element.first_char
        href = self._href if self._linked_chars else ""
        self._linked_chars = max(0, self._linked_chars - chars)
        self._page.items.append(Linked(text, skip=skip, href=href))

    def _marker(self, element: _Element, text: str) -> Skip | None:
        if element.inline:
            return element.inline if roles.is_stated_marker(element.inline, text) else None
        if not element.first_char:
            return None
        before = "".join(self._parts[max(0, element.first_part - 3) : element.first_part])[-3:]
        is_marker = roles.is_unstated_marker(
            text, re.sub(r"\s", " ", before), raised=element.raised, linked=bool(element.href)
        )
        return NOTE_MARKERS if is_marker else None

    def _separate_digits(self, at: int) -> None:
        """Put a space before an exponent, so that ten to the third is not read as 103."""
        parts = self._parts
        if 0 < at < len(parts) and parts[at - 1][-1:].isdigit() and parts[at][:1].isdigit():
            parts[at] = " " + parts[at]

    def _end_block(self) -> None:
        element = self._open[-1]
        if self._chars and (text := tidy(_WRAP_IN_WORD.sub("", "".join(self._parts)))):
            if self._linked_chars * 2 > self._chars:
                self._page.items.append(Linked(text, element.level, element.section, self._href))
            else:
                self._page.items.append(TextBlock(text, element.level, element.section))
            if element.section and element.section_may_not_end:
                # Only its first paragraph is sure to belong to it.
                for outer in takewhile(lambda outer: outer.section, reversed(self._open)):
                    outer.section = None
        self._parts.clear()
        self._block += 1
        self._chars = self._linked_chars = 0
        self._after_line_break = False

"""Judges from an HTML element's tag, attributes and text whether it is to be skipped."""

from collections.abc import Mapping
from functools import lru_cache

import regex

from zbook.pipeline.read.blocks import (
    CONTENTS,
    COPYRIGHT,
    INDEX,
    NOTE_MARKERS,
    NOTES,
    PAGE_NUMBERS,
    PICTURES,
    Skip,
)

RUBY = Skip("Ruby readings", "they repeat the word that they stand over")
HIDDEN = Skip("Hidden text", "the book does not show it", "hidden")
_FORMULA_SOURCE = Skip("Formula sources", "they repeat the formula")

SUBTITLE_LEVEL = 7
HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"hgroup": SUBTITLE_LEVEL}
BLOCKS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "figcaption", "figure", "footer", "header", "hr", "legend"),
    *("li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "td", "text", "th"),
    *("tr", "ul"),
}
NOT_TEXT = {"title", "script", "style", "template"}

_BY_TAG = {
    **dict.fromkeys(("rt", "rp", "rtc"), RUBY),
    **dict.fromkeys(("annotation", "annotation-xml"), _FORMULA_SOURCE),
    "desc": PICTURES,
    "nav": CONTENTS,
}
_BY_ROLE = {
    **dict.fromkeys(("toc", "toc-brief", "landmarks", "page-list", "pagelist"), CONTENTS),
    **dict.fromkeys(("loi", "lot"), CONTENTS),
    **dict.fromkeys(("copyright-page", "imprint", "colophon"), COPYRIGHT),
    **dict.fromkeys(("footnote", "footnotes", "endnote", "endnotes"), NOTES),
    **dict.fromkeys(("rearnote", "rearnotes"), NOTES),
    **dict.fromkeys(("noteref", "backlink"), NOTE_MARKERS),
    "index": INDEX,
    "pagebreak": PAGE_NUMBERS,
}
# "note" and "index" are left out: novels use them for letters, and Calibre for whole books.
_BY_CLASS = {
    NOTE_MARKERS: r"(?:foot|end|sdfoot|sdend)?note(?:ref|reference|anchor|anc|link|back)|fnanchor"
    r"|fnref|mso(?:foot|end)notereference",
    NOTES: r"(?:sd)?(?:foot|end)notes?|(?:mso)?(?:foot|end)notetext",
    PAGE_NUMBERS: r"(?:xebookmaker)?page(?:num|number|no)|l(?:ine)?(?:num|number|no)",
    # Aozora Bunko ends each of its books with these.
    COPYRIGHT: r"bibliographicalinformation|notationnotes",
    CONTENTS: r"msotoc\d",
}
_CLASSES = {skip: regex.compile(pattern) for skip, pattern in _BY_CLASS.items()}
_NOT_SHOWN = regex.compile(r"display\s*:\s*none", regex.IGNORECASE)

LONGEST_MARKER = 16
_SIGNS = r"[*†‡§¶※↩↑^\ufe0e\ufe0f]+"
_LABEL = rf"(?:\d{{1,4}}[a-z]?|\p{{No}}+|[a-zA-Z]|[ivxlc]+|{_SIGNS})"
_BRACKETED = regex.compile(rf"[\[({{（〔【] ?(?:\p{{L}}{{1,8}}\.? ?(?=\d))?{_LABEL} ?[\])}}）〕】]")
_BARE = regex.compile(rf"(?:[注註※*] ?)?{_LABEL}(?:[,–] ?\d+)*[.),]?")
_PAGE = regex.compile(
    r"\W*(?:(?:p|pg|page|s|seite|pág|pag|стр|с)\b\.? ?)?(?:\d+[a-z]?|[ivxlc]+)\W*", regex.IGNORECASE
)
_AFTER_PUNCTUATION = regex.compile(r"(?:\D[.,]|[;:!?”’»\"。、，」])$")
_SIGNS_ONLY = regex.compile(_SIGNS)


def stated_skip(tag: str, attributes: Mapping[str, str]) -> Skip | None:
    if not attributes:
        return _BY_TAG.get(tag)
    roles = f"{attributes.get('epub:type', '')} {attributes.get('role', '')}"
    skip = _BY_TAG.get(tag) or _by_names(roles, attributes.get("class", ""))
    if not skip and tag not in ("html", "body"):
        is_hidden = "hidden" in attributes or _NOT_SHOWN.search(attributes.get("style", ""))
        return HIDDEN if is_hidden else None
    return skip


@lru_cache(maxsize=1024)
def _by_names(roles: str, classes: str) -> Skip | None:
    for role in roles.split():
        if skip := _BY_ROLE.get(role.removeprefix("doc-")):
            return skip
    names = classes.lower().replace("-", "").replace("_", "").split()
    return next((s for s, name in _CLASSES.items() if any(map(name.fullmatch, names))), None)


def is_stated_marker(skip: Skip, text: str) -> bool:
    """Return whether text tagged as a page number or footnote reference really looks like one."""
    if skip is PAGE_NUMBERS:
        return bool(_PAGE.fullmatch(text))
    return bool(_BRACKETED.fullmatch(text) or _BARE.fullmatch(text))


def is_unstated_marker(text: str, before: str, *, raised: bool, linked: bool) -> bool:
    """Return whether a superscript or link is a footnote reference, and not a power or the like."""
    if not before:
        return False
    if _BRACKETED.fullmatch(text):
        return raised or not before.endswith(" ") or text.startswith("[")
    if _SIGNS_ONLY.fullmatch(text) or not _BARE.fullmatch(text):
        return bool(_SIGNS_ONLY.fullmatch(text))
    if linked:
        return raised or (text[0].isdigit() and not before.endswith((" ", "(", "-", "–", "§")))
    return text[0].isdigit() and bool(_AFTER_PUNCTUATION.search(before))

"""Finds contents, indexes, copyright pages and notes that the markup does not label.

A title such as "Index" is never enough: the lines under it must look like an index too.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

import regex

from zbook.pipeline.read.blocks import (
    CONTENTS,
    COPYRIGHT,
    INDEX,
    NOTE_MARKERS,
    NOTES,
    PAGE_NUMBERS,
    PICTURES,
    ChapterStart,
    Skip,
    TextBlock,
)
from zbook.pipeline.read.html.markup import Anchor, Item, Linked, PageStart
from zbook.pipeline.read.plain.headings import ends_sentence

_NAMES = {
    CONTENTS: "contents|table of contents|the contents|brief contents|toc|list of illustrations"
    "|illustrations|list of figures|list of tables|inhalt|inhaltsverzeichnis|table des matières"
    "|sommaire|table|contenido|tabla de contenidos|sumario|sumário|sommario|inhoud|inhoudsopgave"
    "|innehåll|innehållsförteckning|innhold|indhold|indholdsfortegnelse|sisällys|sisältö|sisukord"
    "|spis treści|obsah|sadržaj|saturs|turinys|tartalom|tartalomjegyzék|cuprins|содержание"
    "|оглавление|зміст|daftar isi|mục lục|nilalaman|目次|もくじ|目录|目錄|목차|차례|สารบัญ"
    "|תוכן העניינים|תוכן עניינים|المحتويات|الفهرس|विषय सूची|अनुक्रम|সূচিপত্র|பொருளடக்கம்|విషయసూచిక",
    INDEX: "index|general index|subject index|index of names|index of first lines|register"
    "|sachregister|personenregister|índice|indice|índice alfabético|índice analítico"
    "|indice analitico|índice remissivo|indeks|hakemisto"
    "|указатель|предметный указатель|索引|찾아보기",
    NOTES: "notes|footnotes|endnotes|anmerkungen|fußnoten|endnoten|notas|note|noten|noter|przypisy"
    "|viitteet|jegyzetek|примечания|сноски|примітки|注|註|注释|注釈|註釋|脚注|주석",
    COPYRIGHT: "copyright|copyright page|copyright notice|imprint|impressum|colophon|colofon"
    "|mentions légales|créditos|página de créditos|ficha técnica|奥付|版权信息|版权页|版權頁|판권",
}
_NAMED = {name.casefold(): skip for skip, names in _NAMES.items() for name in names.split("|")}
_NOT_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_ENDS_IN_PAGE = regex.compile(r"(?:[\s.,]|^)(?:\d{1,4}(?:[–-]\d{1,4})?(?:n|ff?)?|[ivxl]+)\.?$")
# "He was born in 1984." and "It was May 3, 1942." end in no page.
_ENDS_SENTENCE = regex.compile(r"\S \S*\p{L} (?:\d{1,2}, (?=\d{4}))?(?:\d+|[ivxl]+)\.$")
_MARKER_LABEL = regex.compile(r"\d+|[*†‡§]+|\p{L}+")
_CROSS_REFERENCE = regex.compile(r"(?i)\b(?:see|siehe|voir|véase)\b|\d")
_NOTE_LABEL = regex.compile(r"[\[(]?(\d{1,4}|[*†‡§]+|[a-z](?=[\]).])|[A-Z](?=\]))")
_PLACEHOLDER = regex.compile(
    r"(?i)\[(?:illustration|image|picture|ilustración|illustrazione|abbildung)(?:[:.][^\]]*)?\]"
)
_PAGE_LINE = regex.compile(r"(?i)[\[{](?:pg|page|p)\.? ?(?:\d+|[ivxlc]+)[\]}]")
_LEGAL = [
    regex.compile(pattern, regex.IGNORECASE)
    for pattern in (
        r"^(?:[\w ]{0,30}copyright ?)?(?:©|ⓒ|\(c\) ?\d{4})|^copyright,? (?:by|\d{4})",
        r"(?:^|[.,] )(?:all rights reserved|alle rechte vorbehalten|tous droits réservés"
        r"|(?:reservados )?todos los derechos|tutti i diritti|todos os direitos|alle rechten"
        r"|все права защищены|wszelkie prawa|版权所有)",
        r"\be?ISBN\b.{0,25}\d[\d -]{8}",
        r"(?:^|\. )no part of this (?:e-?)?(?:book|publication|work)\b"
        r".{0,80}\b(?:may|can|shall|should|must|be)\b",
        r"^this (?:(?:e-?)?book |novel )?is a work of fiction|^this e-?book is licensed",
        r"^(?:library of congress|a cip catalog|a catalogue record|dépôt légal|depósito legal)",
        r"^(?:first|originally) published\b"
        r"|^(?:printed (?:and bound )?in|published (?:by|in))\b:? (?:the )?(?-i:\P{Ll})",
        r"^(?:cover|jacket|book) (?:design|art|illustration)|^the moral right|^umschlag",
    )
]
_LONGEST_ENTRY = 200
_LONGEST_LEGAL_LINE = 1200
_LONGEST_LEGAL_GAP = 300
_LEGAL_REACH = 60
_LONGEST_COPYRIGHT_PAGE = 4000
_LONGEST_NOTICE = 600

_Lines = list[tuple[int, TextBlock]]


def bare_words(text: str) -> str:
    return _NOT_WORD.sub(" ", text.casefold()).strip()


def named_matter(title: str) -> Skip | None:
    return _NAMED.get(bare_words(title)) if len(title) < 40 else None


def mark_matter(items: list[Item]) -> list[Item]:
    marked = list(items)

    def mark(lines: _Lines, skip: Skip) -> None:
        for at, _ in lines:
            if isinstance(line := marked[at], TextBlock) and not line.skip:
                marked[at] = replace(line, skip=skip)

    titles = _titles(items)
    mark(list(_linked_notes(items)), NOTES)
    labels = _labels_without_notes(marked)
    sections = list(_sections(marked))
    mark(_closing_colophon(*sections[-1]), COPYRIGHT)
    for title, lines in sections:
        mark([line for line in lines if _PLACEHOLDER.fullmatch(line[1].text)], PICTURES)
        mark([line for line in lines if _PAGE_LINE.fullmatch(line[1].text)], PAGE_NUMBERS)
        mark(_copyright(lines, named_matter(title) is COPYRIGHT), COPYRIGHT)
        mark(list(_link_lists(lines, titles)), CONTENTS)
        for name, heading, body in _named_parts(title, lines):
            if name is INDEX and _is_index(body):
                mark(heading + body, INDEX)
            # In several languages the contents are called an index.
            elif name in (CONTENTS, INDEX) and (entries := _contents(body, titles)):
                mark(heading + entries, CONTENTS)
            elif name is NOTES and (notes := _notes(heading, body, labels)):
                mark(notes, NOTES)
    return marked


def _sections(items: list[Item]) -> Iterator[tuple[str, _Lines]]:
    """Split a book at each new HTML file or chapter, and yield each section's title and lines."""
    title = ""
    lines: _Lines = []
    for at, item in enumerate(items):
        if isinstance(item, TextBlock) and item.skip not in (NOTE_MARKERS, PAGE_NUMBERS):
            lines.append((at, item))
        elif isinstance(item, ChapterStart | PageStart):
            yield title, lines
            # Only an index or notes are long enough to go on in another file.
            carried = title if named_matter(title) in (INDEX, NOTES) else ""
            title, lines = item.title if isinstance(item, ChapterStart) else carried, []
    yield title, lines


def _named_parts(title: str, lines: _Lines) -> Iterator[tuple[Skip | None, _Lines, _Lines]]:
    """Split `lines` at headings such as "Contents" or "Index", and yield (kind, heading, body)."""
    names = [at for at, (_, line) in enumerate(lines) if named_matter(line.text)]
    names = [at for at in names if lines[at][1].level or not isinstance(lines[at][1], Linked)]
    if names[:1] != [0]:
        yield named_matter(title), [], lines[: names[0] if names else None]
    for start, end in pairwise([*names, len(lines)]):
        yield named_matter(lines[start][1].text), [lines[start]], lines[start + 1 : end]


def _titles(items: list[Item]) -> set[str]:
    """Return a book's chapter titles and headings, with and without a prefix like "Chapter 3"."""
    titles = [i.title for i in items if isinstance(i, ChapterStart)]
    titles += [i.text for i in items if isinstance(i, TextBlock) and i.level]
    return {bare_words(title).split(" ", words)[-1] for title in titles for words in range(3)}


def _ends_in_page(text: str) -> bool:
    return bool(_ENDS_IN_PAGE.search(text[-20:])) and not _ENDS_SENTENCE.search(text[-80:])


def _contents(body: _Lines, titles: set[str]) -> _Lines:
    end = entries = 0
    for at, (_, line) in enumerate(body):
        is_title = not line.level and bare_words(line.text[:_LONGEST_ENTRY]) in titles
        is_short = len(line.text) <= _LONGEST_ENTRY
        is_link = isinstance(line, Linked)
        if line.skip or is_link or (is_short and (is_title or _ends_in_page(line.text))):
            end, entries = at + 1, entries + 1
        elif not is_short or at - end > 2:
            break
    is_list = entries * 3 >= end and (entries > 1 or end == len(body))
    return body[:end] if is_list else []


def _link_lists(lines: _Lines, titles: set[str]) -> Iterator[tuple[int, TextBlock]]:
    """Yield the lines of untitled tables of contents: runs of links that mostly repeat `titles`."""
    for is_link, group in groupby(lines, lambda n: isinstance(n[1], Linked) and not n[1].level):
        run = list(group) if is_link else []
        if len(run) > 2 and sum(bare_words(n.text) in titles for _, n in run) * 2 > len(run):
            yield from run


def _is_index(body: _Lines) -> bool:
    lines = [line for _, line in body if len(line.text) > 1]
    entries = [n for n in lines if isinstance(n, Linked) or _ends_in_page(n.text)]
    prose = [
        n for n in lines if len(n.text) > _LONGEST_ENTRY and not _CROSS_REFERENCE.search(n.text)
    ]
    with_commas = sum("," in line.text for line in entries)
    return with_commas * 3 > len(lines) and len(entries) * 2 > len(lines) and len(prose) < 2


def _labels_without_notes(items: list[Item]) -> set[str]:
    """Return the labels (such as "1") of a book's footnote references, if any notes are unfound."""
    texts = [item for item in items if isinstance(item, TextBlock)]
    markers = [text.text for text in texts if text.skip is NOTE_MARKERS]
    if len(markers) <= sum(text.skip is NOTES for text in texts):
        return set()
    return set(_MARKER_LABEL.findall(unicodedata.normalize("NFKC", " ".join(markers))))


def _notes(heading: _Lines, body: _Lines, labels: set[str]) -> _Lines:
    """Return the lines under a "Notes" heading that really are endnotes, by their numbers."""
    opened = {at: m[1] for at, (_, n) in enumerate(body) if (m := _NOTE_LABEL.match(n.text))}
    called = () if labels.isdisjoint(opened.values()) else opened
    notes = [at for at, (_, n) in enumerate(body) if n.skip is NOTES or at in called]
    if not notes or len(notes) * 2 <= notes[-1]:
        return []
    has_prose = any(not n.level and ends_sentence(n.text) for _, n in body[: notes[0]])
    return body[notes[0] : notes[-1] + 1] if has_prose else heading + body[: notes[-1] + 1]


def _linked_notes(items: list[Item]) -> Iterator[tuple[int, TextBlock]]:
    """Yield each footnote that a reference such as "[1]" links to, if it opens with that label."""
    labels: dict[str, set[str]] = {}
    expected: set[str] = set()
    for at, item in enumerate(items):
        if isinstance(item, Anchor):
            expected |= labels.pop(item.name, set())
        elif isinstance(item, Linked) and item.skip is NOTE_MARKERS:
            label = item.text.strip("[]().")
            labels.setdefault(item.href.partition("#")[2], set()).add(label)
        elif isinstance(item, TextBlock):
            opening = _NOTE_LABEL.match(item.text)
            if not item.level and opening and opening[1] in expected:
                yield at, item
            expected = set()


def _copyright(lines: _Lines, is_named: bool) -> _Lines:
    """Return the lines of a section that form a copyright notice, or all if it is little else."""
    found: _Lines = []
    run: _Lines = []
    gap: _Lines = []
    sorts: set[int] = set()
    gap_chars = 0
    chars = sum(len(line.text) for _, line in lines)
    is_short = chars <= _LONGEST_COPYRIGHT_PAGE
    for at, line in lines:
        text = line.text if len(line.text) <= _LONGEST_LEGAL_LINE else ""
        # A long section can only open or close with such lines.
        is_edge = is_short or at - lines[0][0] < _LEGAL_REACH or lines[-1][0] - at < _LEGAL_REACH
        if is_edge and (here := {n for n, sort in enumerate(_LEGAL) if sort.search(text)}):
            if is_named and is_short and (chars <= _LONGEST_NOTICE or len(sorts | here) > 1):
                return lines
            if gap_chars > _LONGEST_LEGAL_GAP:
                found += run if _is_legal(sorts) else []
                run, sorts = [], set()
            run += [*(gap if run else []), (at, line)]
            sorts |= here
            gap, gap_chars = [], 0
        else:
            gap.append((at, line))
            gap_chars += len(line.text) + _LONGEST_LEGAL_GAP * (line.level > 0)
    return found + (run if _is_legal(sorts) else [])


def _closing_colophon(title: str, lines: _Lines) -> _Lines:
    """Return the whole of the book's last section if it is a short colophon."""
    if not lines or (first := lines[0][1]).skip is not COPYRIGHT:
        return []
    is_short = sum(len(line.text) for _, line in lines) <= _LONGEST_COPYRIGHT_PAGE
    return lines if is_short and bare_words(first.text) == bare_words(title) else []


def _is_legal(sorts: set[int]) -> bool:
    """Return whether these matches of _LEGAL make a copyright notice, not a bibliography."""
    return len(sorts) > 1 and bool(sorts & {0, 1, 3})

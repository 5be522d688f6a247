"""Cuts notes, their markers, placeholders and emphasis out of the paragraphs of a plain text."""

from collections.abc import Callable, Iterator

import regex

from zbook.pipeline.read.blocks import NOTE_MARKERS, NOTES, PAGE_NUMBERS, PICTURES, Skip, tidy
from zbook.pipeline.read.plain.lines import PlainParagraph
from zbook.pipeline.read.vocabulary import fold, words

MARKS = Skip("Emphasis and layout marks", "they are not words")
_READINGS = Skip("Ruby readings", "they repeat the word")

_SUPERSCRIPT = "[⁰¹²³⁴-⁹]{1,3}"
_LABEL = regex.compile(rf"\[(?:\d{{1,3}}|[A-Za-z]|[*†‡]{{1,3}})\]|{_SUPERSCRIPT}")
# Without a note to prove it, "a[1]" may be code and "m²" a unit.
_BEFORE_MARKER = regex.compile(r"(?r)(?:\p{L}{3}|\p{Han}|[.,;:!?”’»\"。])$")
_NAMED = regex.compile(r"\[(?<name>[\p{L}\p{M}'’ ]{1,24}?)\.?(?: (?<number>\d{1,4}|[A-Z]))?[:.\]]")
_BRACKETED = regex.compile(r"\[(?:[^\[\]]|\[[^\[\]]{0,200}\]){1,2000}+\]")
_EMPHASIS = regex.compile(r"(?<![\p{Latin}\p{Cyrillic}\d_])(__?)(?=[^\s_])([^_]{1,2000}+)\1(?!_)")
# These two occur in Japanese texts in the Aozora Bunko format.
_RUBY = regex.compile(
    r"(?<=[\p{Han}々])《[\p{Hiragana}\p{Katakana}ー]{1,40}》|｜(?=[^《｜]{1,20}《)"
)
_LAYOUT_NOTE = regex.compile(r"［＃[^］]{1,200}］")
_MOST_BRACKETED_PARAGRAPHS = 12


def without_asides(paragraphs: list[PlainParagraph]) -> list[PlainParagraph]:
    """Move footnote markers, page numbers and such out of paragraphs, into skipped ones after."""
    _mark_bracketed(paragraphs)
    labels = _mark_notes(paragraphs)
    return [part for paragraph in paragraphs for part in _cut_asides(paragraph, labels)]


def _named(text: str) -> Skip | None:
    """Return what "[Illustration]", "[Pg 12]" and such mean: a picture, page number or note."""
    if not (match := _NAMED.match(text)):
        return None
    name = fold(match["name"])
    if name in words("page") and match["number"] and match.end() == len(text):
        return PAGE_NUMBERS
    return PICTURES if name in words("picture") else NOTES if name in words("notes") else None


def _mark_bracketed(paragraphs: list[PlainParagraph]) -> None:
    """Mark as skipped the paragraphs from an "[Illustration" or the like to its closing bracket."""
    for start, paragraph in enumerate(paragraphs):
        if paragraph.skip or not (skip := _named(paragraph.text)):
            continue
        if (first := _BRACKETED.match(paragraph.text)) and first.end() < len(paragraph.text):
            continue
        held = paragraphs[start : start + _MOST_BRACKETED_PARAGRAPHS]
        depth = 0
        for count, part in enumerate(held, 1):
            depth += part.text.count("[") - part.text.count("]")
            if depth <= 0:
                for inside in held[:count] if part.text.endswith("]") else ():
                    inside.skip = skip
                break


def _mark_notes(paragraphs: list[PlainParagraph]) -> set[str]:
    """Mark footnotes as skipped, and return the labels, such as "[1]", that refer to them."""
    waiting: set[str] = set()
    labels: set[str] = set()
    for at, paragraph in enumerate(paragraphs):
        label = _LABEL.match(paragraph.text)
        if label and label[0] in waiting and label.end() < len(paragraph.text):
            waiting.remove(label[0])
            labels.add(label[0])
            paragraph.skip = NOTES
        elif paragraph.skip is NOTES and (named := _NAMED.match(paragraph.text)):
            labels.add(f"[{named['number']}]")
        elif not paragraph.skip:
            waiting.update(_LABEL.findall(paragraph.text, pos=1))
        if paragraph.skip is NOTES and at and not paragraphs[at - 1].skip:
            before = paragraphs[at - 1]
            before.skip = NOTES if fold(before.text[:40]) in words("notes") else None
    return labels


def _cut_asides(paragraph: PlainParagraph, labels: set[str]) -> Iterator[PlainParagraph]:
    if paragraph.skip:
        yield paragraph
        return
    cut: list[PlainParagraph] = []

    def without(pattern: regex.Pattern[str], judge: Callable[[str, str], Skip | None]) -> None:
        def remove(match: regex.Match[str]) -> str:
            before = match.string[max(0, match.start() - 3) : match.start()]
            if skip := judge(before, match[0]):
                cut.append(PlainParagraph(match[0], skip=skip))
            return "" if skip else match[0]

        paragraph.text = pattern.sub(remove, paragraph.text)

    def marker(before: str, label: str) -> Skip | None:
        is_plain = label[1:-1].isdecimal() and _BEFORE_MARKER.search(before)
        return NOTE_MARKERS if before and (label in labels or is_plain) else None

    without(_BRACKETED, lambda _, text: _named(text))
    without(_LABEL, marker)
    without(_RUBY, lambda *_: _READINGS)
    without(_LAYOUT_NOTE, lambda *_: MARKS)
    if "_" in paragraph.text:
        cut += [PlainParagraph(m[1] * 2, skip=MARKS) for m in _EMPHASIS.finditer(paragraph.text)]
        paragraph.text = _EMPHASIS.sub(r"\2", paragraph.text)
    if cut:
        paragraph.text = tidy(paragraph.text)
    if paragraph.text:
        yield paragraph
    yield from cut

"""What interrupts the paragraphs of a plain text: notes, their markers, placeholders, emphasis."""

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
# Japanese texts in the Aozora Bunko format.
_RUBY = regex.compile(
    r"(?<=[\p{Han}々])《[\p{Hiragana}\p{Katakana}ー]{1,40}》|｜(?=[^《｜]{1,20}《)"
)
_LAYOUT_NOTE = regex.compile(r"［＃[^］]{1,200}］")
_MOST_BRACKETED_PARAGRAPHS = 12


def without_asides(passages: list[PlainParagraph]) -> list[PlainParagraph]:
    """What is cut out of a paragraph comes after it, as skipped passages."""
    _mark_bracketed(passages)
    labels = _mark_notes(passages)
    return [piece for passage in passages for piece in _pieces(passage, labels)]


def _named(text: str) -> Skip | None:
    """What a bracket such as "[Illustration: A mill]" or "[Pg 12]" says that it holds."""
    if not (match := _NAMED.match(text)):
        return None
    name = fold(match["name"])
    if name in words("page") and match["number"] and match.end() == len(text):
        return PAGE_NUMBERS
    return PICTURES if name in words("picture") else NOTES if name in words("notes") else None


def _mark_bracketed(passages: list[PlainParagraph]) -> None:
    """A bracket may hold several paragraphs. One that never closes is read."""
    for start, passage in enumerate(passages):
        if passage.skip or not (skip := _named(passage.text)):
            continue
        if (first := _BRACKETED.match(passage.text)) and first.end() < len(passage.text):
            continue
        held = passages[start : start + _MOST_BRACKETED_PARAGRAPHS]
        depth = 0
        for count, part in enumerate(held, 1):
            depth += part.text.count("[") - part.text.count("]")
            if depth <= 0:
                for inside in held[:count] if part.text.endswith("]") else ():
                    inside.skip = skip
                break


def _mark_notes(passages: list[PlainParagraph]) -> set[str]:
    """Skip each paragraph that opens with a marker used before it. Returns those markers."""
    waiting: set[str] = set()
    labels: set[str] = set()
    for at, passage in enumerate(passages):
        label = _LABEL.match(passage.text)
        if label and label[0] in waiting and label.end() < len(passage.text):
            waiting.remove(label[0])
            labels.add(label[0])
            passage.skip = NOTES
        elif passage.skip is NOTES and (named := _NAMED.match(passage.text)):
            labels.add(f"[{named['number']}]")
        elif not passage.skip:
            waiting.update(_LABEL.findall(passage.text, pos=1))
        if passage.skip is NOTES and at and not passages[at - 1].skip:
            before = passages[at - 1]
            before.skip = NOTES if fold(before.text[:40]) in words("notes") else None
    return labels


def _pieces(passage: PlainParagraph, labels: set[str]) -> Iterator[PlainParagraph]:
    if passage.skip:
        yield passage
        return
    cut: list[PlainParagraph] = []

    def without(pattern: regex.Pattern[str], judge: Callable[[str, str], Skip | None]) -> None:
        def remove(match: regex.Match[str]) -> str:
            before = match.string[max(0, match.start() - 3) : match.start()]
            if skip := judge(before, match[0]):
                cut.append(PlainParagraph(match[0], skip=skip))
            return "" if skip else match[0]

        passage.text = pattern.sub(remove, passage.text)

    def marker(before: str, label: str) -> Skip | None:
        is_plain = label[1:-1].isdecimal() and _BEFORE_MARKER.search(before)
        return NOTE_MARKERS if before and (label in labels or is_plain) else None

    without(_BRACKETED, lambda _, text: _named(text))
    without(_LABEL, marker)
    without(_RUBY, lambda *_: _READINGS)
    without(_LAYOUT_NOTE, lambda *_: MARKS)
    if "_" in passage.text:
        cut += [PlainParagraph(mark * 2, skip=MARKS) for mark, _ in _EMPHASIS.findall(passage.text)]
        passage.text = _EMPHASIS.sub(r"\2", passage.text)
    if cut:
        passage.text = tidy(passage.text)
    if passage.text:
        yield passage
    yield from cut

"""Joins the hard-wrapped lines of a plain text into paragraphs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise

import regex

from zbook.pipeline.read.blocks import Skip, tidy
from zbook.pipeline.read.gutenberg import is_marker
from zbook.pipeline.read.plain.headings import ends_sentence, stands_alone
from zbook.pipeline.read.vocabulary import field
from zbook.pipeline.sentences import has_words

_CLOSING_MARK = regex.compile(r"[\p{Sentence_Terminal}…:\p{Pe}\p{Pf}]{1,3}")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u30ff\uff00-\uffef]")
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_BROKEN_WORD = regex.compile(r"(?r)([\p{L}\p{M}]+)-$")
_OPENS_ASIDE = regex.compile(r"\[\w|[¹²³⁴-⁹]")

# Wrapping leaves most lines in mid-sentence. One paragraph per line leaves few.
_WRAPPED_SHARE = 0.4
_WIDEST_WRAP = 200
# A line that fills less of the width than this was ended on purpose.
_FULL_LINE = 0.8


@dataclass(slots=True)
class Line:
    text: str
    indent: int
    starts_page: bool
    skip: Skip | None = None


@dataclass(slots=True)
class PlainParagraph:
    text: str
    blanks_before: int = 0
    skip: Skip | None = None


def split_lines(text: str) -> list[Line]:
    # Text saved from a terminal holds colour codes.
    text = regex.sub(r"\x1b\[[\d;]*m", "", text)
    # A soft hyphen at the end of a line is where a word was broken.
    text = regex.sub(r"\u00ad(?:\r\n?|\n)", "", text)
    return [
        Line(tidy(line), len(line) - len(line.lstrip()), starts_page=page > 0 and at == 0)
        for page, lines in enumerate(text.split("\f"))
        for at, line in enumerate(lines.splitlines())
    ]


def unwrap(lines: list[Line]) -> list[PlainParagraph]:
    """Join hard-wrapped lines into paragraphs. A skipped line follows the one it interrupts."""
    return list(_Wrapping(lines).paragraphs())


class _Wrapping:
    def __init__(self, lines: list[Line]) -> None:
        self._lines: list[str] = []
        self._indents: list[int] = []
        self._skipped: dict[int, list[PlainParagraph]] = {}
        for line in lines:
            if line.skip is None:
                self._lines.append(line.text)
                self._indents.append(line.indent)
            elif line.text:
                paragraph = PlainParagraph(line.text, skip=line.skip)
                self._skipped.setdefault(len(self._lines), []).append(paragraph)
        self._margin = min(compress(self._indents, self._lines), default=0)
        followed = [line for line, after in pairwise(self._lines) if after and has_words(line)]
        prose = [line for line in followed if not stands_alone(line)]
        lengths = sorted(map(len, prose))
        self._width = lengths[len(lengths) * 9 // 10] if lengths else 0
        unfinished = sum(not ends_sentence(line) for line in prose)
        # Titles look unfinished too, so a text that is mostly overlong lines is not wrapped.
        overlong = sum(len(line) for line in self._lines if len(line) > 2 * self._width)
        self._wrapped = (
            self._width <= _WIDEST_WRAP
            and unfinished > _WRAPPED_SHARE * len(prose)
            and overlong < sum(lengths)
        )
        self._after_heading = False

    def paragraphs(self) -> Iterator[PlainParagraph]:
        lines: list[str] = []
        skipped: list[PlainParagraph] = []
        blanks = 0
        for at, line in enumerate([*self._lines, ""]):
            skipped += self._skipped.get(at, ())
            if lines and (
                not line or self._is_indented(at, len(lines)) or not self._continues(lines, line)
            ):
                text = "".join(self._joint(*pair) for pair in pairwise(lines)) + lines[-1]
                yield PlainParagraph(text, blanks)
                self._after_heading = stands_alone(text)
                lines, blanks = [], 0
            if not lines:
                yield from skipped
                skipped = []
            if line:
                lines.append(line)
            else:
                blanks += 1

    def _is_indented(self, at: int, lines_before: int) -> bool:
        """Return whether the indent of line `at` starts a paragraph, and not a line of verse."""
        before, indent = self._indents[at - 1 : at + 1]
        if indent == before and _OPENS_ASIDE.match(self._lines[at - lines_before]):
            return False
        opens = indent > before or (lines_before == 1 and indent == before > self._margin)
        return opens and ends_sentence(self._lines[at - 1])

    def _continues(self, lines: list[str], line: str) -> bool:
        last = lines[-1]
        if not (has_words(last) and has_words(line)):
            return self._wrapped and has_words(last) and bool(_CLOSING_MARK.fullmatch(line))
        if field(line) or (field(last) and not line[0].islower() and not self._is_full(last, line)):
            return False
        if is_marker(line) or (is_marker(lines[0]) and last.endswith("***")):
            return False
        is_full = self._is_full(last, line)
        if len(lines) == 1 and stands_alone(last):
            return is_full and len(last) > self._width / 2 and not stands_alone(line)
        if ends_sentence(last):
            return is_full and not stands_alone(line) and not _OPENS_ASIDE.match(line)
        if stands_alone(line):
            runs_on = last[-1].islower() or last[-1] in ",;" or line[0].islower()
            return is_full and runs_on and len(last) > self._width / 2
        if self._after_heading and len(lines) == 1 and not is_full:
            return line[0].islower()
        return self._wrapped or line[0].islower()

    def _is_full(self, last: str, line: str) -> bool:
        """Return whether the line `last` has no space for the first word of the next `line`."""
        next_word = 1 if _UNSPACED.match(line) else len(line.partition(" ")[0])
        return self._wrapped and len(last) + 1 + next_word > self._width * _FULL_LINE

    def _joint(self, line: str, following: str) -> str:
        """Return `line` ready to join to `following`, with a space added or a hyphen dropped."""
        if _UNSPACED.match(line[-1]) or _UNSPACED.match(following):
            return line
        head, tail = _BROKEN_WORD.search(line), _WORD.match(following)
        if not (head and tail):
            return line + " "
        return line if self._is_compound(head[1], tail[0]) else line[:-1]

    def _is_compound(self, head: str, tail: str) -> bool:
        """Return whether the hyphen belongs to the word, judged by the book's other words."""
        if not tail[0].islower():
            return True
        counts = self._word_counts
        return not counts[(head + tail).lower()] and min(counts[head.lower()], counts[tail]) > 1

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(word for line in self._lines for word in _WORD.findall(line.lower()))

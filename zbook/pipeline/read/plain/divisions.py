"""Decides which paragraphs of a plain text open a chapter, judged by the book as a whole."""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import accumulate
from statistics import median_low

from zbook.pipeline.read.blocks import CONTENTS, Block, ChapterStart, TextBlock
from zbook.pipeline.read.plain.asides import MARKS
from zbook.pipeline.read.plain.headings import Heading, is_title, parse_heading, runs, undecorated
from zbook.pipeline.read.plain.lines import PlainParagraph
from zbook.pipeline.read.plain.printed_lines import entry_title
from zbook.pipeline.read.vocabulary import fold
from zbook.pipeline.sentences import has_words

_SHORTEST_UNNUMBERED_CHAPTER = 500


def divide(paragraphs: list[PlainParagraph]) -> list[Block]:
    return list(_Divisions(paragraphs).blocks())


class _Divisions:
    """Finds a plain text's chapter headings. An index `n` counts only paragraphs read aloud."""

    def __init__(self, paragraphs: list[PlainParagraph]) -> None:
        self._paragraphs = paragraphs
        self._read = [at for at, p in enumerate(paragraphs) if not p.skip and has_words(p.text)]
        self._texts = [paragraphs[at].text for at in self._read]
        self._offsets = [0, *accumulate(map(len, self._texts))]
        self._parsed = {n: h for n, text in enumerate(self._texts) if (h := parse_heading(text))}
        self._headings = {n: h for n, h in self._parsed.items() if self._is_worded(n, h)}
        if sum(heading.form == "chapter" for heading in self._headings.values()) < 2:
            self._headings |= {n: self._parsed[n] for n in self._bare_numbers()}
        if all(heading.form == "section" for heading in self._headings.values()):
            self._headings |= {n: Heading("section", self._texts[n]) for n in self._unnumbered()}
        self._titles = self._titles_below()

    def blocks(self) -> Iterator[Block]:
        parts = [h.word for _, h in sorted(self._headings.items()) if h.form == "part"]
        ranks = list(dict.fromkeys(parts))
        places = {at: n for n, at in enumerate(self._read)}
        for at, paragraph in enumerate(self._paragraphs):
            n = places.get(at, -1)
            if heading := self._headings.get(n):
                text = title = undecorated(paragraph.text)
                if n + 1 in self._titles:
                    title = f"{text.rstrip('.:')}: {self._texts[n + 1]}"
                depth = ranks.index(heading.word) if heading.form == "part" else len(ranks)
                yield ChapterStart(title, depth)
                yield TextBlock(text, level=1)
                if text != paragraph.text:
                    ornaments = paragraph.text.replace(text, "", 1).replace(" ", "")
                    yield TextBlock(ornaments, skip=MARKS)
            else:
                yield TextBlock(paragraph.text, 2 if self._is_subheading(n) else 0, paragraph.skip)

    def _is_worded(self, n: int, heading: Heading) -> bool:
        if heading.doubtful and heading.form == "part" and is_title(self._texts[n]):
            return n + 1 in self._parsed and self._parsed[n + 1].form == "chapter"
        return not heading.is_bare and not heading.doubtful

    def _is_subheading(self, n: int) -> bool:
        if n in self._titles:
            return True
        is_numeral = self._is_lone_number(n, "roman")
        return is_numeral and (self._texts[n].rstrip(".") != "I" or n - 1 in self._headings)

    def _is_lone_number(self, n: int, *forms: str) -> bool:
        return n in self._parsed and self._parsed[n].form in forms and not self._parsed[n].title

    def _bare_numbers(self) -> list[int]:
        """Return the indexes of lines such as "IV" or "12" that count upwards and head chapters."""
        for form in ("roman", "digits", "spelled"):
            found = {n: h for n, h in self._parsed.items() if h.form == form and self._may_head(h)}
            for titled in (False, True):
                alike = {n: h.number for n, h in found.items() if titled or not h.title}
                if form == "spelled":
                    groups = [list(alike)] if len(set(alike.values())) > 1 else []
                else:
                    groups = runs(
                        (n, value) for n, value in alike.items() if isinstance(value, int)
                    )
                chosen = [n for run in groups if self._are_chapters(run, alike) for n in run]
                is_most = titled or 2 * len(chosen) > len(found) or len(chosen) > 2
                starts_early = chosen and self._offsets[min(chosen)] < 0.6 * self._offsets[-1]
                if is_most and starts_early:
                    return chosen
        return []

    @staticmethod
    def _may_head(heading: Heading) -> bool:
        title = heading.title
        return not heading.doubtful or (title[:1].isupper() and is_title(title))

    @staticmethod
    def _are_chapters(run: list[int], alike: Container[int]) -> bool:
        in_list = sum(n - 1 in alike or n + 1 in alike for n in run)
        return len(run) > 1 and in_list < 0.3 * len(run)

    def _unnumbered(self) -> list[int]:
        """Return the indexes of unnumbered chapter titles, judged by the contents or the layout."""
        listed = {entry_title(p.text) for p in self._paragraphs if p.skip is CONTENTS}
        titles = [n for n, text in enumerate(self._texts[:-1]) if is_title(undecorated(text))]
        if len(named := [n for n in titles if fold(self._texts[n]) in listed]) > 1:
            return named
        usual = median_low([self._paragraphs[at].blanks_before for at in self._read] or [0])
        uses = Counter(fold(self._texts[n]) for n in titles)
        found = [
            n
            for n in titles
            if uses[fold(self._texts[n])] == 1
            and not is_title(self._texts[n + 1])
            and self._is_set_apart(n, usual)
        ]
        ends = [*found[1:], len(self._texts)]
        sizes = [self._offsets[b] - self._offsets[a] for a, b in zip(found, ends, strict=False)]
        return found if len(found) > 1 and median_low(sizes) > _SHORTEST_UNNUMBERED_CHAPTER else []

    def _is_set_apart(self, n: int, usual_blanks: int) -> bool:
        paragraph, below = self._paragraphs[self._read[n] : self._read[n] + 2]
        return (
            paragraph.blanks_before > usual_blanks
            or (paragraph.text.isupper() and paragraph.text[-1].isalpha())
            or paragraph.text.startswith("#")
            or (not below.blanks_before and set(below.text) in ({"="}, {"-"}))
        )

    def _titles_below(self) -> set[int]:
        """Return the indexes of titles on the line below "Chapter 3", if most chapters have one."""
        titles: set[int] = set()
        for form in {heading.form for heading in self._headings.values()} - {"section"}:
            below = [n + 1 for n, h in self._headings.items() if h.form == form and not h.title]
            found = [
                n
                for n in below
                if n + 1 < len(self._texts)
                and n not in self._headings
                and (form == "part" or n + 1 not in self._headings)
                and not self._is_lone_number(n, "roman", "digits")
                and is_title(self._texts[n].lstrip("¿¡"))
            ]
            if 2 * len(found) > len(below):
                titles.update(found)
        return titles

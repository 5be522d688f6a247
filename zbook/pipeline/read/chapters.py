"""Assembles blocks into chapters, and counts what was skipped."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import regex

from zbook.pipeline.book import Chapter, Paragraph, Skipped
from zbook.pipeline.read.blocks import Block, ChapterStart, SceneBreak, Skip, TextBlock
from zbook.pipeline.sentences import has_words

WORDLESS = Skip("Ornaments and lone punctuation", "they hold no words")
# A line of dialogue such as “…” or “?” is silent too, but the scene goes on.
SILENT_REMARK = regex.compile(r"[?!…\"“”«»「」]|^\.{3,4}$")
_LETTERED_ORNAMENT = regex.compile(r"\W*+o++[0O]o++\W*+")
_NUMBER = regex.compile(r"\W*(?:\d+|[IVXLC]+|[〇一二三四五六七八九十百]+)\W*")


@dataclass
class _UnfinishedChapter:
    path: list[ChapterStart] = field(default_factory=list)
    """The entries of the contents that enclose the chapter, and then its own."""
    inherited: int = 0
    """How many of those entries began in earlier chapters."""
    paragraphs: list[Paragraph] = field(default_factory=list)
    has_body: bool = False

    def end_scene(self) -> None:
        if self.paragraphs:
            self.paragraphs[-1] = replace(self.paragraphs[-1], ends_scene=True)

    def name(self, start: ChapterStart) -> None:
        """Take the title of `start` for this chapter, keeping higher titles such as its part's."""
        self.path = [*(outer for outer in self.path if outer.depth < start.depth), start]
        self.inherited = min(self.inherited, len(self.path) - 1)

    def title(self, book_title: str, uses: Counter[str]) -> str:
        """Return the chapter's title, after its part's title if it is a bare number or repeated."""
        own = self.path[-1].title if self.path else book_title
        is_vague = uses[own] > 1 or _NUMBER.fullmatch(own)
        titles = dict.fromkeys(s.title for s in self.path[0 if is_vague else self.inherited :])
        if title := ": ".join(t for t in titles if t and t.casefold() != book_title.casefold()):
            return title
        first = self.paragraphs[0]
        is_book_title = book_title.casefold() in map(str.casefold, (*titles, own, first.text))
        return first.text if first.is_heading and not is_book_title else book_title


def assemble(
    blocks: list[Block], book_title: str, keep: Collection[str] = ()
) -> tuple[list[Chapter], list[Skipped]]:
    """Group headings and paragraphs into chapters, and return them with a tally of skipped text."""
    chapters = [_UnfinishedChapter()]
    skipped: Counter[Skip] = Counter()
    for block in blocks:
        chapter = chapters[-1]
        match block:
            case ChapterStart() if chapter.has_body:
                chapters.append(_UnfinishedChapter(chapter.path, inherited=len(chapter.path)))
                chapters[-1].name(block)
            case ChapterStart():
                chapter.name(block)
            case SceneBreak():
                chapter.end_scene()
            case TextBlock(text=text, skip=Skip() as skip) if skip.kind not in keep:
                skipped[skip] += len(text)
            case TextBlock(text=text) if not has_words(text) or _LETTERED_ORNAMENT.fullmatch(text):
                skipped[WORDLESS] += len(text)
                if not SILENT_REMARK.search(text):
                    chapter.end_scene()
            case TextBlock(text=text, level=level):
                chapter.paragraphs.append(Paragraph(text, is_heading=level > 0))
                chapter.has_body |= level == 0
    chapters = [chapter for chapter in chapters if chapter.paragraphs]
    uses = Counter(chapter.path[-1].title for chapter in chapters if chapter.path)
    titled = [Chapter(each.title(book_title, uses), each.paragraphs) for each in chapters]
    return titled, listed_skips(skipped)


def listed_skips(chars: Counter[Skip]) -> list[Skipped]:
    return [Skipped(skip.what, skip.reason, count, skip.kind) for skip, count in chars.items()]

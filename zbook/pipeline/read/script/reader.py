"""Reads a script as it stands: nothing is skipped by rule, and no chapter is guessed."""

import logging
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from zbook.errors import ZbookError
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph
from zbook.pipeline.read.blocks import Skip, tidy
from zbook.pipeline.read.chapters import SILENT_REMARK, WORDLESS, listed_skips
from zbook.pipeline.read.decode import name_as_title, read_text
from zbook.pipeline.read.language import detect_language
from zbook.pipeline.read.script.directives import (
    LONGEST_PAUSE_MS,
    Directive,
    Pause,
    Silent,
    VoiceChange,
    split_directives,
    voice_directive,
)
from zbook.pipeline.read.script.front import read_front
from zbook.pipeline.read.script.inline import plain, refuse_guesses
from zbook.pipeline.read.script.layout import ScriptBlock, blocks, without_comments
from zbook.pipeline.read.script.mistake import Mistake
from zbook.pipeline.sentences import has_words

log = logging.getLogger(__name__)

_LEFT_OUT = Skip("Comments and struck-out text", "the script leaves them out")
_LINE_END = re.compile(r"\r\r?\n|[\r\x85\u2028\u2029]")
# This stands in for a directive, so that emphasis may span it. Its ends count as punctuation.
_PLACE = ";\0;"


def read_script(path: Path, language: str | None = None) -> Book:
    text = _LINE_END.sub("\n", read_text(path).replace("\ufeff", "").replace("\0", ""))
    try:
        front = read_front(text, path.parent)
        title = front.details.get("title") or name_as_title(path)
        first_line = text.count("\n", 0, front.end) + 1
        body, commented = without_comments(text[front.end :], first_line)
        builder = _ChapterBuilder(title)
        for block in blocks(body, first_line):
            builder.add(block)
        builder.end_chapter()
    except Mistake as mistake:
        raise ZbookError(f"{path}, {mistake}") from None
    if not (chapters := [chapter for chapter in builder.chapters if chapter.paragraphs]):
        raise ZbookError(f"{path} has no text to read. Add some below the book's details.")
    for warning in builder.warnings:
        log.warning("%s, %s", path, warning)
    builder.skipped[_LEFT_OUT] += commented
    details = front.details | {"title": title}
    details["language"] = language or details.get("language") or detect_language(chapters)
    metadata = Metadata(author=details.pop("author", None), cover=front.cover, **details)
    return Book(metadata, chapters, listed_skips(+builder.skipped))


class _ChapterBuilder:
    def __init__(self, book_title: str) -> None:
        self.chapters = [Chapter(book_title, [])]
        self.skipped: Counter[Skip] = Counter()
        self.warnings: list[str] = []
        self._voice: VoiceChange | None = None
        self._voice_start = 0

    @property
    def _paragraphs(self) -> list[Paragraph]:
        return self.chapters[-1].paragraphs

    def add(self, block: ScriptBlock) -> None:
        texts, directives = self._parts(block)
        if block.level:
            self._add_heading(tidy(" ".join(texts)), directives, block.level == 1)
        elif directives:
            for text, directive in zip(texts, directives, strict=False):
                self._say(text)
                self._follow(directive)
            self._say(texts[-1])
        else:
            self._say(texts[0])
            is_ornament = texts[0] and not (has_words(texts[0]) or SILENT_REMARK.search(texts[0]))
            if self._paragraphs and (is_ornament or not block.markdown):
                self._paragraphs[-1] = replace(self._paragraphs[-1], ends_scene=True)

    def end_chapter(self) -> None:
        if self._voice and self._may_have_run_on():
            self.warnings.append(
                f"line {self._voice.line}: {self._voice.name} reads on to the end of the chapter. "
                f"Put {voice_directive(None)} where it should stop."
            )
        self._set_voice(None)

    def _may_have_run_on(self) -> bool:
        """Return whether a {voice} seems left on by mistake: from mid-chapter or past a title."""
        before, since = self._paragraphs[: self._voice_start], self._paragraphs[self._voice_start :]
        return not all(p.is_heading for p in before) or any(
            later.is_heading and not earlier.is_heading for earlier, later in pairwise(since)
        )

    def _parts(self, block: ScriptBlock) -> tuple[list[str], list[Directive]]:
        refuse_guesses(block.markdown, block.line)
        between, directives = split_directives(block.markdown, block.line)
        text, struck = plain(_PLACE.join(between), block.line)
        self.skipped[_LEFT_OUT] += struck
        texts = [tidy(part) for part in text.split(_PLACE)]
        if len(texts) != len(between):
            raise Mistake(block.line, "a directive is inside a link or struck out. Move it.")
        return texts, directives

    def _add_heading(self, text: str, directives: list[Directive], starts_chapter: bool) -> None:
        """Add a heading, applying its {voice} before it is read and its {pause} afterwards."""
        if starts_chapter:
            self.end_chapter()
            self.chapters.append(Chapter(text, []))
        for directive in directives:
            if isinstance(directive, VoiceChange):
                self._follow(directive)
        if not any(isinstance(directive, Silent) for directive in directives):
            self._say(text, is_heading=True)
        for directive in directives:
            if isinstance(directive, Pause):
                self._follow(directive)

    def _say(self, text: str, is_heading: bool = False) -> None:
        if has_words(text):
            voice = self._voice.name if self._voice else None
            self._paragraphs.append(Paragraph(text, is_heading, voice=voice))
        else:
            self.skipped[WORDLESS] += len(text)

    def _follow(self, directive: Directive) -> None:
        match directive:
            case VoiceChange():
                self._set_voice(directive if directive.name else None)
            case Pause():
                self._pause(directive)
            case Silent():
                raise Mistake(
                    directive.line, "{silent} belongs on a title's line, after the title."
                )

    def _set_voice(self, voice: VoiceChange | None) -> None:
        if self._voice and self._voice_start == len(self._paragraphs):
            raise Mistake(
                self._voice.line,
                "this voice has nothing to read. Put it before its text or, for a whole chapter, "
                "on the title's line.",
            )
        self._voice, self._voice_start = voice, len(self._paragraphs)

    def _pause(self, pause: Pause) -> None:
        if not self._paragraphs:
            raise Mistake(
                pause.line,
                "a pause needs spoken text before it in its chapter. "
                "For a silence between chapters, put it at the end of the earlier one.",
            )
        total = (self._paragraphs[-1].pause_ms or 0) + pause.ms
        if total > LONGEST_PAUSE_MS:
            raise Mistake(
                pause.line,
                f"a pause lasts at most {LONGEST_PAUSE_MS // 1000}s, not {total / 1000:g}s. "
                "For milliseconds, write 500ms.",
            )
        self._paragraphs[-1] = replace(self._paragraphs[-1], pause_ms=total)

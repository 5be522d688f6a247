"""Removes a script's comments, and splits its lines into headings, paragraphs and scene breaks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from zbook.pipeline.read.script.inline import not_a_directive
from zbook.pipeline.read.script.mistake import Mistake

REMINDER = """\
<!-- zbook script: edit it, then render it like any book. Comments are not read.
     `# Title` starts a chapter. `# Title {silent}` does so without saying the title.
     `## Heading` is a heading within a chapter, and `* * *` ends a scene.
     `{pause: 2s}` is a silence, in place of the usual gap.
     `{voice: NAME}` reads on in that voice, up to `{voice: narrator}` or the next chapter.
     `# Title {voice: NAME}` gives the voice a whole chapter. -->"""

# Editors turn two hyphens into a dash, and with ">" into an arrow.
_COMMENT_MARK = re.compile(r"\\[\\<]|(<!(?:--|[–—]))|(-->|[–—]>|(?<=\s)[→⟶](?=[^\S\n]*+$))", re.M)
_DIRECTIVE_COMMENT = re.compile(
    r"(?i)\s*+(?:(?:voice|pause)(?:\s?[:=]|\s\S+\s*$|\s\d|\s*$)|silent\s*$)"
)
_HEADING = re.compile(r"(#{1,6})(?:\s+(.*))?")
_CLOSING_HASHES = re.compile(r"(?:^|\s)#++$")
_UNSPACED_HEADING = re.compile(r"#{1,6}[^\W\d]")
_RULE = re.compile(r"([-*_])(?:\s*+\1){2,}+")
_UNDERLINE = re.compile(r"={3,}+|-{3,}+")
_QUOTE = re.compile(r"(?:>\s*+)*+")
_BULLET = re.compile(r"[-+*]\s+")


@dataclass(frozen=True)
class ScriptBlock:
    line: int
    markdown: str
    """This is empty, with level 0, for a scene break."""
    level: int = 0


def without_comments(text: str, line: int) -> tuple[str, int]:
    """Return the text with its line numbers intact, and how many characters were commented out."""
    kept, done, hidden = [], 0, 0
    is_open = False
    for mark in _COMMENT_MARK.finditer(text):
        if not mark.lastindex or (not is_open and mark[0] in "→⟶"):
            continue
        if is_open and mark[1]:
            break
        between = text[done : mark.start()]
        if not is_open and mark[2]:
            raise Mistake(line + between.count("\n"), "this ends a comment that has no `<!--`.")
        if is_open and _DIRECTIVE_COMMENT.match(between):
            raise not_a_directive(f"<!--{between}-->", line)
        if is_open and not between.lstrip().startswith("zbook script"):
            hidden += len(between.strip())
        kept.append("\n" * between.count("\n") if is_open else between)
        line += between.count("\n")
        done, is_open = mark.end(), not is_open
    if is_open:
        raise Mistake(line, "this comment never ends. Close it with `-->`.")
    return "".join([*kept, text[done:]]), hidden


def blocks(text: str, first_line: int) -> Iterator[ScriptBlock]:
    """Split a script's Markdown into headings, paragraphs and scene breaks, with line numbers."""
    lines: list[str] = []
    start, is_quote, is_list = first_line, False, False
    for number, written in enumerate([*text.split("\n"), ""], first_line):
        line = written.strip()
        if not lines:
            is_quote = line.startswith(">")
        if is_quote and (quote := _QUOTE.match(line)):
            line = line[quote.end() :]
        if lines and _UNDERLINE.fullmatch(line):
            yield ScriptBlock(start, "\n".join(lines), 1 if line[0] == "=" else 2)
            lines = []
            continue
        heading, rule, bullet = _HEADING.fullmatch(line), _RULE.fullmatch(line), _BULLET.match(line)
        if lines and (not line or heading or rule or (bullet and is_list)):
            yield ScriptBlock(start, "\n".join(lines))
            lines = []
        if heading:
            yield ScriptBlock(number, _CLOSING_HASHES.sub("", heading[2] or ""), len(heading[1]))
        elif rule:
            yield ScriptBlock(number, "")
        elif lines:
            lines.append(line)
        elif _UNSPACED_HEADING.match(line):
            raise Mistake(number, "put a space after # for a heading, or write \\# for the sign.")
        elif line:
            start, is_list = number, bool(bullet)
            lines = [line[bullet.end() :] if bullet else line]

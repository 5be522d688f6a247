"""Converts between plain text and a line of Markdown."""

import re

import regex
from markdown_it import MarkdownIt

from zbook.pipeline.read.script.mistake import Mistake, quoted

_SPECIAL = re.compile(
    r"""[`*{}] | \\(?![^\W_]) | (?<![^\W_])_ | _(?![^\W_]) | ~(?=~) | (?<=~)~
    | &(?=\#?\w+;) | <(?=[A-Za-z/!?]) | (?<=[-–—])> | \](?=[(:]) | (?<=\[)\^
    | ^[#>+-] | (?<=\s)\#(?=\#*+(?:\s|$)) | (?<=\s)[-=](?=[-=]{2})""",
    re.VERBOSE,
)
_NUMBERED = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))")
# This matches a wrong guess at the syntax of a directive, which must not be read aloud.
_GUESS = re.compile(
    r"""(?:[\[(｛@]|\\\{)[\s/]{0,3}
        (?=voice\s?[:=：] | voice\s[\w/~-]{1,80}[.:_]\w | pause\W{1,3}\d
         | (?-i:pause|silent)\\?[\]}｝])
    | \A[/:!]{0,3}(?=voice\s?[:=]\s?\S{1,200}\Z | pause\W{1,3}\d[\d.,]{0,8}\s?[a-z]{0,7}\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
_MARKUP = re.compile(r"[\\&*_`<]|~~|\]\(")
_STYLE_TAG = re.compile(r"(?i)</?(?:[biu]|em|strong|span|mark|small|su[bp]|(br|p))(?:\s[^<>]*)?/?>")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u3001-\u303f\u30fc\uff01-\uff60]"
_WRAP_WITHOUT_SPACE = regex.compile(rf"(?<={_UNSPACED})\n(?={_UNSPACED})")
# The parser takes quadratic time, so a very long paragraph is parsed in pieces.
_PIECE = re.compile(r"(?s).{1,2000}(?:\Z|(?<=[.!?。])\s)|.{1,2000}\s|.{1,2000}[^\w\\&#]|.{1,2000}")
_PARSER = MarkdownIt("zero", {"html": True, "maxNesting": 4}).enable(
    [
        *("escape", "entity", "emphasis", "backticks", "strikethrough", "newline"),
        *("link", "image", "html_inline"),
    ]
)


def escape(text: str) -> str:
    escaped = _NUMBERED.sub(r"\1\\", _SPECIAL.sub(r"\\\g<0>", text))
    pieces, done = [], 0
    for guess in _GUESS.finditer(escaped):
        pieces += [escaped[done : guess.end()], f"&#{ord(escaped[guess.end()])};"]
        done = guess.end() + 1
    return "".join([*pieces, escaped[done:]])


def refuse_guesses(markdown: str, line: int) -> None:
    if guess := _GUESS.search(markdown):
        raise not_a_directive(
            markdown[guess.start() :], line + markdown.count("\n", 0, guess.end())
        )


def not_a_directive(text: str, line: int) -> Mistake:
    return Mistake(
        line,
        f"{quoted(text)} is not a directive. Write {{voice: NAME}} or {{pause: 2s}}, "
        "or {silent} after a chapter's title.",
    )


def plain(markdown: str, line: int) -> tuple[str, int]:
    """Return the text without its markup, and how many characters were struck out of it."""
    if "\n" in markdown:
        markdown = _WRAP_WITHOUT_SPACE.sub("", markdown)
    if not _MARKUP.search(markdown):
        return markdown, 0
    kept: list[str] = []
    struck: list[str] = []
    depth = 0
    for piece in _PIECE.findall(markdown):
        for token in _PARSER.inline.parse(piece, _PARSER, {}, []):
            into = struck if depth else kept
            if token.type in ("text", "text_special", "code_inline"):
                into.append(token.content)
            elif token.type in ("softbreak", "hardbreak"):
                into.append(" ")
            elif token.type == "html_inline":
                if not (tag := _STYLE_TAG.fullmatch(token.content)):
                    raise not_a_directive(token.content, line)
                into.append(" " if tag[1] else "")
            elif token.tag == "s":
                depth += token.nesting
    return "".join(kept), sum(map(len, struck))

"""Reads Markdown by rendering it to HTML. The front matter gives the book's details."""

import html
import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from zbook.pipeline.read.blocks import ChapterStart, Skip, Source, TextBlock, tidy
from zbook.pipeline.read.decode import read_text
from zbook.pipeline.read.details import whole_characters
from zbook.pipeline.read.html import roles
from zbook.pipeline.read.html.markup import read_page
from zbook.pipeline.read.html.outline import to_blocks
from zbook.pipeline.read.html.unclosed import as_text
from zbook.pipeline.read.limits import DEEPEST_MARKDOWN, OverLimit

_FRONT_MATTER = Skip("Front matter", "it describes the file")
_FENCED = re.compile(r"\s*---[ \t]*\n(?=\S)(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n([\w-]+ *=.{0,20000}?)\n\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^(?:[a-z][\w-]*|Title|Author):(?: |$)", re.MULTILINE)
_PROSE = ("description", "summary", "abstract")
_ATTRIBUTES = re.compile(r"\{(?:[#.][^{}]*|-)\}$")
_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9-]*)(?=[^<>=]*>)")
_REMARK = re.compile(r"<(?:[abipqsu]|big|small)(?: [^\s<>=/]+){2,}>", re.IGNORECASE)
_IN_LABEL = r"[^\[\]\\]++|\\."
_LABEL = re.compile(rf"(?s)\[(?:{_IN_LABEL}|\[(?:{_IN_LABEL}|\[(?:{_IN_LABEL})*+\])*+\])*+\]")
_OPENERS = re.compile(r"!?(?=\[)")
_NOTE_MARKER = re.compile(r"\[\^(?:(\d{1,4})|[^\s\[\]]{1,80})\]")
_LONGEST_PIECE = 20_000
_PIECE = re.compile(rf"(?s).{{1,{_LONGEST_PIECE}}}(?:\Z|(?<=\. ))|.{{1,{_LONGEST_PIECE}}}")
_HTML_TAGS = {
    *roles.BLOCKS,
    *roles.NOT_TEXT,
    *("a", "abbr", "b", "big", "br", "cite", "code", "del", "em", "font", "i", "img", "ins", "kbd"),
    *("mark", "q", "rb", "rp", "rt", "ruby", "s", "small", "span", "strike", "strong", "sub"),
    *("sup", "tbody", "tfoot", "thead", "tt", "u", "var", "wbr", "html", "head", "audio", "video"),
    *("svg", "picture", "iframe"),
}


def read(path: Path, keep: Collection[str]) -> Source:
    text = "\n".join(read_text(path).removeprefix("\ufeff").replace("\0", "").splitlines())
    front = _FENCED.match(text)
    # A story may also open with a rule, and have another soon after.
    if front and not _FIELD.search(front[1]):
        front = None
    front = front or _TOML.match(text)
    blocks = to_blocks(read_page(_render(text[front.end() if front else 0 :]), keep).items, keep)
    fields = _fields(front[1]) if front else {}
    starts = [block for block in blocks if isinstance(block, ChapterStart)]
    is_titled = bool(starts) and all(start.depth > starts[0].depth for start in starts[1:])
    if front:
        blocks.insert(0, TextBlock(tidy(front[1]), skip=_FRONT_MATTER))
    return Source(
        blocks,
        title=fields.get("title") or (starts[0].title if is_titled else None),
        author=fields.get("author") or fields.get("authors"),
        language=fields.get("lang") or fields.get("language"),
        narrator=fields.get("narrator"),
        series=fields.get("series"),
        series_part=fields.get("series_part") or fields.get("series_index"),
        description=next(filter(None, map(fields.get, _PROSE)), None),
        dates=(fields.get("published"), fields.get("date")),
        publisher=fields.get("publisher"),
    )


def _fields(front_matter: str) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        return _by_name(tomllib.loads(front_matter))
    try:
        fields = yaml.load(front_matter, yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        # An unquoted colon in a title is the usual cause.
        fields = dict(line.split(": ", 1) for line in front_matter.splitlines() if ": " in line)
    return _by_name(fields) if isinstance(fields, dict) else {}


def _by_name(fields: dict[str, Any]) -> dict[str, str]:
    named = {re.sub("[- ]", "_", key.lower()): value for key, value in fields.items()}
    return {
        key: whole_characters(value if key in _PROSE and isinstance(value, str) else _plain(value))
        for key, value in named.items()
    }


def _plain(value: Any) -> str:
    values = value[:20] if isinstance(value, list) else [value]
    names = (v.get("name", v.get("text")) if isinstance(v, dict) else v for v in values)
    return ", ".join(
        tidy(str(name)) for name in names if isinstance(name, str | int | float | date)
    )


def _render(text: str) -> str:
    parser = MarkdownIt("commonmark", {"maxNesting": DEEPEST_MARKDOWN + 2})
    # In a book, an indented paragraph is prose.
    parser.enable(["table", "strikethrough"]).disable("code")
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.inline.ruler.at("footnote_ref", _note_marker)
    parser.inline.ruler.before("link", "stray_bracket", _stray_bracket)
    parser.core.ruler.before("inline", "cut", _cut_long_paragraphs)
    for name, rule in _RULES.items():
        parser.add_render_rule(name, lambda _, tokens, at, *__, rule=rule: rule(tokens[at]))
    tokens = parser.parse(as_text(text))
    # The parser would silently drop what lies deeper.
    if any(token.level > DEEPEST_MARKDOWN for token in tokens):
        raise OverLimit(f"its lists or quotations are nested over {DEEPEST_MARKDOWN} deep")
    for before, token in pairwise(tokens):
        if before.type == "heading_open" and token.children:
            token.children[-1].content = _ATTRIBUTES.sub("", token.children[-1].content)
    return parser.renderer.render(tokens, parser.options, {})


def _raw_html(token: Token) -> str:
    """Escape angle brackets around anything that is not HTML, such as <sigh>."""
    content = _REMARK.sub(lambda remark: html.escape(remark[0]), token.content)
    return _TAG.sub(lambda t: t[0] if t[1].lower() in _HTML_TAGS else html.escape(t[0]), content)


def _stray_bracket(state: StateInline, silent: bool) -> bool:
    """Take an unclosed bracket as text, as the parser would search 40 levels deep for its end."""
    opener = _OPENERS.match(state.src, state.pos, state.posMax)
    if not opener or _LABEL.match(state.src, opener.end(), state.posMax):
        return False
    if not silent:
        state.pending += opener[0] + "["
    state.pos = opener.end() + 1
    return True


def _note_marker(state: StateInline, silent: bool) -> bool:
    """Parse a footnote reference such as [^1], whether or not its footnote exists."""
    # The plugin's own rule takes quadratic time, and ignores a reference with no footnote.
    if not (match := _NOTE_MARKER.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        # A note's name, such as "long-note", is syntax and is never shown.
        state.push("footnote_ref", "", 0).content = match[1] or "*"
    state.pos = match.end()
    return True


def _cut_long_paragraphs(state: StateCore) -> None:
    """Cut very long paragraphs into pieces, since parsing one takes quadratic time."""
    tokens = []
    for token in state.tokens:
        if token.type == "inline" and len(token.content) > _LONGEST_PIECE:
            pieces = _PIECE.findall(token.content)
            tokens += [token.copy(content=piece, children=[]) for piece in pieces]
        else:
            tokens.append(token)
    state.tokens = tokens


_RULES = {
    "html_inline": _raw_html,
    "html_block": _raw_html,
    "image": lambda token: f"<desc>{html.escape(token.content)}</desc>",
    # An item's number may be a year that ends a sentence, or what the text refers to.
    "list_item_open": lambda token: f"<li>{token.info and token.info + token.markup} ",
    "footnote_ref": lambda token: f'<a role="doc-noteref">[{token.content}]</a>',
    "footnote_reference_open": lambda token: '<aside role="doc-footnote">',
    "footnote_reference_close": lambda token: "</aside>",
}

"""Parses and writes the directives in braces: {voice: NAME}, {pause: 2s} and {silent}."""

import re
from dataclasses import dataclass

from zbook.pipeline.read.script.inline import not_a_directive
from zbook.pipeline.read.script.mistake import Mistake, quoted

LONGEST_PAUSE_MS = 60_000
SILENT = "{silent}"

_NARRATOR = "narrator"
_BRACES = re.compile(r"\\[\\{}]|(\{(?:\\.|[^{}\\]){0,1000}+\})|([{}])", re.DOTALL)
_NAMED = re.compile(r"(?i)(voice|pause)(?: ?[:=：] ?| |$)(.*)")
_LENGTH = re.compile(r"(?i)(\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}) ?(?:(ms)|s|secs?|seconds?)?")
_GROUPED = re.compile(r"(?i)\d+[.,]\d{3} ?ms")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")
_QUOTES = "\"'“”‘’„«»`"


@dataclass(frozen=True)
class VoiceChange:
    line: int
    name: str | None


@dataclass(frozen=True)
class Pause:
    line: int
    ms: int


@dataclass(frozen=True)
class Silent:
    line: int


Directive = VoiceChange | Pause | Silent


def voice_directive(name: str | None) -> str:
    escaped = re.sub(r"[\\{}<]", r"\\\g<0>", name or _NARRATOR)
    return f"{{voice: {escaped}}}"


def pause_directive(ms: int) -> str:
    return f"{{pause: {ms / 1000:g}s}}"


def split_directives(markdown: str, line: int) -> tuple[list[str], list[Directive]]:
    """Split text at directives such as {pause: 2s}, and return the pieces and the directives."""
    texts, directives, done = [], [], 0
    for found in _BRACES.finditer(markdown):
        if not found.lastindex:
            continue
        texts.append(markdown[done : found.start()])
        line += texts[-1].count("\n")
        if found[2]:
            raise Mistake(
                line,
                f"this {found[2]} has no partner. Complete the directive, as in {{pause: 2s}}, "
                f"or write \\{found[2]} for the character itself.",
            )
        directives.append(_directive(found[1], line))
        line += found[1].count("\n")
        done = found.end()
    return [*texts, markdown[done:]], directives


def _directive(written: str, line: int) -> Directive:
    inside = " ".join(written[1:-1].split())
    if inside.lower() == SILENT[1:-1]:
        return Silent(line)
    if not (named := _NAMED.fullmatch(inside)):
        raise not_a_directive(written, line)
    value = named[2].strip(_QUOTES + " ")
    if named[1].lower() == "pause":
        return Pause(line, _milliseconds(value, line))
    if not value:
        raise Mistake(line, f"name a voice, or return to the usual one: {voice_directive(None)}.")
    return VoiceChange(line, None if value.lower() == _NARRATOR else _ESCAPED.sub(r"\1", value))


def _milliseconds(value: str, line: int) -> int:
    length = _LENGTH.fullmatch(value)
    if not length or _GROUPED.fullmatch(value):
        given = f", not {quoted(value)}" if value else ""
        raise Mistake(line, f"a pause takes a length such as 2s, 1.5s or 500ms{given}.")
    return round(float(length[1].replace(",", ".")) * (1 if length[2] else 1000))

"""Reads and writes a script's front matter: its version, the book's details and the cover."""

import math
import re
import textwrap
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import yaml

from zbook.pipeline.book import Metadata
from zbook.pipeline.cover import LARGEST_COVER_MB, bitmap_format
from zbook.pipeline.read.blocks import tidy
from zbook.pipeline.read.details import publication_date, whole_characters
from zbook.pipeline.read.language import language_tag
from zbook.pipeline.read.script.mistake import Mistake, quoted

_KEY = "zbook_script"
_VERSION = "1"
_FIELDS = [field.name for field in fields(Metadata)]
_LONGEST_CHARS = 200_000
# Editors turn three hyphens into a dash.
_FENCE = r"(?:-{3,}+|[-–]?[–—]-?)[^\S\n]*+"
_FENCED = re.compile(rf"(?s)\s*+{_FENCE}\n(.*?)\n(?:{_FENCE}|\.\.\.[^\S\n]*+)(?:\n|\Z)")
_ENTRY = re.compile(r"[\"']?([A-Za-z][\w-]*)[\"']? *:(.*)")
_CURLY = re.compile(r"[“„](.*)[”“]|‘(.*)’")
_DAMAGED = (
    f"this looks like a script, but it does not open with a `---` line, `{_KEY}: {_VERSION}`, "
    "the book's details and another `---` line. Put those back."
)


@dataclass(frozen=True)
class Front:
    details: dict[str, str]
    """The keys are names of Metadata's fields."""
    cover: bytes | None
    end: int


def front_matter(metadata: Metadata, cover_name: str | None) -> str:
    values = {_KEY: _VERSION, **{name: getattr(metadata, name) for name in _FIELDS}}
    values["cover"] = cover_name
    lines = (f"{name}: {_written(value)}" for name, value in values.items() if value is not None)
    return "\n".join(["---", *lines, "---"])


def cover_suffix(picture: bytes) -> str:
    if format := bitmap_format(picture):
        return f".{format}".lower().replace("jpeg", "jpg")
    return ".svg" if b"<svg" in picture[:2000] else ".img"


def read_front(text: str, folder: Path) -> Front:
    fenced = _FENCED.match(text, 0, _LONGEST_CHARS)
    if not fenced or _KEY not in fenced[1].lower().replace("-", "_"):
        raise Mistake(1, _DAMAGED)
    entries = _entries(fenced[1], text.count("\n", 0, fenced.start(1)) + 1)
    line, version = entries.pop(_KEY, (1, [""]))
    if _value("\n".join(version)) != _VERSION:
        raise Mistake(line, f"this zbook reads `{_KEY}: {_VERSION}`. Restore that, or upgrade.")
    details, cover = {}, None
    for name, (line, lines) in entries.items():
        if name not in _FIELDS:
            raise Mistake(line, f"{quoted(name)} is not a detail. Use {', '.join(_FIELDS)}.")
        if (value := _value("\n".join(lines))) is None:
            raise Mistake(line, f"cannot read the {name}. Write it as text on one line.")
        if value and name == "cover":
            cover = _read_cover(value, folder, line)
        elif value:
            details[name] = _checked(name, unicodedata.normalize("NFC", value), line)
    return Front(details, cover, fenced.end())


def _entries(text: str, first_line: int) -> dict[str, tuple[int, list[str]]]:
    """Parse front matter into {name: (line number, lines of its value)}, keeping : and"""
    # as text.
    entries: dict[str, tuple[int, list[str]]] = {}
    lines: list[str] = []
    for number, line in enumerate(text.split("\n"), first_line):
        if entry := _ENTRY.fullmatch(line):
            name = entry[1].lower().replace("-", "_")
            if name in entries:
                raise Mistake(number, f"{quoted(name)} is given twice. Keep one.")
            lines = [entry[2]]
            entries[name] = number, lines
        elif not line.strip() or line.startswith((" ", "\t", "- ")):
            lines.append(line)
        elif not line.startswith("#"):
            raise Mistake(
                number,
                f"{quoted(line)} is not `name: value`. Indent it if it continues the line above, "
                "or end the details with `---`.",
            )
    return entries


def _value(written: str) -> str | None:
    plain = tidy(written)
    if curly := _CURLY.fullmatch(plain):
        return curly[1] or curly[2] or ""
    if not plain.startswith(('"', "'", "|", ">", "[", "- ")):
        return plain
    try:
        value = yaml.load(f"value: {written}", yaml.BaseLoader)["value"]
    except yaml.YAMLError, RecursionError, ValueError:
        return None if "\n" in written.strip() else plain
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    return whole_characters(value) if isinstance(value, str) else None


def _written(value: str) -> str:
    """Format a front-matter value for YAML, with quotes only if it would not read back the same."""
    form = "|-\n" + textwrap.indent(value, "  ") if "\n" in value else value
    with suppress(yaml.YAMLError, RecursionError, ValueError):
        if yaml.load(f"v: {form}", yaml.BaseLoader) == {"v": value} and _value(form) == value:
            return form
    return yaml.dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()


def _checked(name: str, value: str, line: int) -> str:
    if name == "language":
        if tag := language_tag(value):
            return tag
        raise Mistake(line, f"the language is a code such as en or pt-BR, not {quoted(value)}.")
    if name == "date":
        if date := publication_date([value]):
            return date
        raise Mistake(line, f"the date is YYYY, YYYY-MM or YYYY-MM-DD, not {quoted(value)}.")
    return value


def _read_cover(name: str, folder: Path, line: int) -> bytes:
    """Read the cover, but only from the script's folder, as a stranger may have written it."""
    outside = Mistake(line, "the cover must be in the script's folder or below it. Copy it there.")
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise outside
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise outside
        if not path.is_file():
            raise Mistake(
                line, f"the cover {name!r} is not beside the script. Add it, or delete this line."
            )
        if path.stat().st_size > LARGEST_COVER_MB * 10**6:
            raise Mistake(line, f"the cover is over {LARGEST_COVER_MB} MB. Use a smaller one.")
        return path.read_bytes()
    except OSError, ValueError:
        raise Mistake(
            line, f"cannot read the cover {quoted(name)}. Name a readable file."
        ) from None

"""Loads a language's words and patterns from the files in languages/."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from zbook.voices.pace import primary_language


@dataclass(frozen=True)
class Language:
    """Holds one language's words for numbers, units and symbols. See docs/architecture.md."""

    code: str
    rbnf: str = ""
    number_rules: str = ""
    decimal_mark: str = ","
    point: str = ""
    dot: str = ""
    minus: str = ""
    zero: str = ""
    to: str = ""
    one: str = ""
    space: str = " "
    has_years: bool = False
    singular_after_tens: bool = False
    months: str = ""
    date: str = ""
    regnal: str = ""
    regnal_feminine: str = ""
    kitten: list[str] = field(default_factory=list)
    patterns: list[list[str]] = field(default_factory=list)
    prose_patterns: list[list[str]] = field(default_factory=list)
    words: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    cents: dict[str, str] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    before_number: dict[str, str] = field(default_factory=dict)
    abbreviations: dict[str, str] = field(default_factory=dict)


def load_language(tag: str) -> Language:
    """Return the words and patterns for a tag such as "pt-BR", where "pt-BR" overrides "pt"."""
    code, tables = primary_language(tag), _tables()
    subtags = tag.strip().lower().replace("_", "-").split("-")[1:]
    code = tables["aliases"].get(code, code)
    merged: dict[str, Any] = {"rbnf": code}
    for name in "shared", code, *(f"{code}-{subtag}" for subtag in subtags):
        for key, value in tables.get(name, {}).items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return Language(code, **merged)


@cache
def _tables() -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for file in files(__package__).joinpath("languages").iterdir():
        if file.name.endswith(".toml"):
            tables |= tomllib.loads(file.read_text(encoding="utf-8"))
    return tables

"""Looks up the words of heading_words.toml, such as those for "chapter" in each language."""

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files

import regex

WORD = regex.compile(r"[\p{L}\p{M}\p{N}○]+(?:['’]\p{L}+)?")
LANGUAGES: dict[str, dict[str, str]] = tomllib.loads(
    files(__package__).joinpath("heading_words.toml").read_text("utf-8")
)

_ACCENTS = dict.fromkeys(range(0x300, 0x370)) | {ord("’"): ord("'")}
_FIELD = regex.compile(r"([\p{L}\p{M} -]{2,12}?) ?(?:: |： ?)(.{1,200})")


def fold(text: str) -> str:
    """Return `text` in lower case, without accents or punctuation, for comparing."""
    plain = unicodedata.normalize("NFD", text.casefold()).translate(_ACCENTS)
    return plain if plain.isalnum() else " ".join(WORD.findall(plain))


@cache
def words(kind: str, language: str | None = None) -> frozenset[str]:
    """Return the lower-case words for a `kind` such as "page", in one language or in all."""
    return frozenset(fold(entry) for entry in _entries(kind, language) if not entry.endswith("*"))


def is_number_word(folded: str, language: str | None) -> bool:
    return folded in words("number", language) or folded.startswith(_number_stems(language))


def field(line: str) -> tuple[str, str] | None:
    """Return ("title", "Tides") for "Title: Tides", and likewise for the author."""
    match = _FIELD.fullmatch(line)
    for kind in ("title", "author"):
        if match and fold(match[1]) in words(kind):
            return kind, match[2]
    return None


@cache
def _number_stems(language: str | None) -> tuple[str, ...]:
    return tuple(fold(entry) for entry in _entries("number", language) if entry.endswith("*"))


def _entries(kind: str, language: str | None) -> list[str]:
    tables = [LANGUAGES[language]] if language else LANGUAGES.values()
    return [entry.strip() for table in tables if kind in table for entry in table[kind].split(",")]

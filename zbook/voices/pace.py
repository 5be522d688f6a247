"""Tells how fast each language is narrated, before a voice's own pace is known."""

import re
import tomllib
from importlib.resources import files
from typing import Any

_OTHER_CODES = {"nb": "no", "nn": "no", "fil": "tl", "iw": "he", "in": "id", "cmn": "zh"}


def primary_language(tag: str) -> str:
    """Return the language without its region or script: "pt" for "pt-BR" and for "PT_br"."""
    return re.split("[-_]", tag.strip().lower())[0]


def pace_language(tag: str) -> str:
    """Normalize a language tag to the code under which its speaking rate is stored."""
    language = primary_language(tag)
    return _OTHER_CODES.get(language, language)


def chars_per_second(language: str) -> float:
    table = _read("pace.toml")
    return table["languages"].get(pace_language(language), table["default"])


def measuring_passage(language: str) -> str | None:
    return _read("passages.toml").get(pace_language(language))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("zbook.voices").joinpath(name).read_text(encoding="utf-8"))

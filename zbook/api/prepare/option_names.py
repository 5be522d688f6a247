"""Lists the options that a job keeps, with the type of each and its name on the command line."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from difflib import get_close_matches
from typing import Any

from zbook.api.prepare.output_options import TagChanges
from zbook.engines.options import Sampling
from zbook.errors import UsageError
from zbook.pipeline.master.settings import SOUND_OPTIONS

TEXT: dict[str, type] = {"voice": str, "language": str, "lexicon": str}
TEXT |= {"chars_per_second": float, "max_seconds": float}
BOOK = {"dialogue_voice": str, "keep": list}
TAKES = {"seed": int, "check": bool, "listen": bool}
FILES: dict[str, type] = {"output": str, "format": str, "split": bool}
FILES |= {"preset": str, "bitrate": int, "subtitles": str}
SOUND = {name: option.kind for name, option in SOUND_OPTIONS.items()}
OPTIONS: dict[str, type] = {
    **(TEXT | BOOK | TAKES | FILES | SOUND),
    **dict.fromkeys(TagChanges.__annotations__, str),
    **dict.fromkeys(["quant", "model_dir", "server", "server_model", "server_fields"], str),
    **dict.fromkeys(["batch", "speaking_rate", "max_new_tokens"], int),
    **dict.fromkeys(["expressive", "clean_background", "exact"], bool),
    **{each.name: type(each.default) for each in fields(Sampling)},
}
_FLAGS = {"chars_per_second": "chars-per-sec"} | {k: v.flag for k, v in SOUND_OPTIONS.items()}


def check_keywords(function: str, keywords: Mapping[str, Any], *groups: Collection[str]) -> None:
    """Raise TypeError, with a spelling hint, for a keyword argument in none of `groups`."""
    known = [name for group in groups for name in group]
    if unknown := min(keywords.keys() - known, default=None):
        hint = _suggestion(unknown, known)
        raise TypeError(f"{function}() got an unexpected keyword argument {unknown!r}.{hint}")


def flag_of(name: str, is_on: bool = True) -> str:
    return f"--{'' if is_on else 'no-'}{_FLAGS.get(name, name.replace('_', '-'))}"


def name_of(typed: str) -> str:
    """Return the option that a user means, by its name in Python or on the command line."""
    names = {flag_of(name)[2:]: name for name in OPTIONS} | {"o": "output", "greedy": "temperature"}
    plain = typed.strip().lstrip("-").lower().replace("_", "-")
    if name := names.get(plain.removeprefix("no-")) or (typed in OPTIONS and typed):
        return name
    raise UsageError(f"{typed!r} is not an option that a job keeps.{_suggestion(plain, names)}")


def _suggestion(typed: str, names: Collection[str]) -> str:
    return "".join(f" Did you mean {each}?" for each in get_close_matches(typed, names, n=1))

"""The user's own defaults, in `config.toml` in ZBOOK_HOME."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zbook.api.option_names import OPTIONS, name_of
from zbook.errors import ZbookError
from zbook.pipeline.read.decode import read_text
from zbook.pipeline.read.language import require_language
from zbook.storage import file_bytes, home, typed_path

_KINDS = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}


def read_config(check: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Return the defaults by name, and under "voices" one for each language.

    `check` raises for options that are wrong, and the first line to make it do so is named.
    """
    path = home() / "config.toml"
    text = read_text(path) if file_bytes(path) else ""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ZbookError(
            f'{path}, line {error.lineno}: {error.msg}. A line looks like: voice = "alice"'
        ) from None
    values: dict[str, Any] = {"voices": {}}
    voices = document.pop("voices") if isinstance(document.get("voices"), dict) else {}
    # The server's options make sense only once its address is known.
    options = sorted(document.items(), key=lambda entry: entry[0] != "server")
    for is_language, (key, value) in [
        *((False, o) for o in options),
        *((True, v) for v in voices.items()),
    ]:
        try:
            if is_language:
                language = _language(key)
                values["voices"][language] = _value("voice", value, path.parent)
            else:
                if key.lower().startswith(("no-", "no_", "greedy")):
                    raise ZbookError("Write it as check = false, or temperature = 0.")
                values[name_of(key)] = _value(name_of(key), value, path.parent)
                check(values)
        except ZbookError as error:
            raise ZbookError(f"{path}, line {_line_of(key, text)}: {error}") from None
    return values


def _language(key: str) -> str:
    if key.replace("-", "_") in OPTIONS:
        raise ZbookError(f"Move {key} above [voices], which holds only languages.")
    return require_language(key).lower()


def _value(name: str, value: Any, folder: Path) -> Any:
    kind = OPTIONS[name]
    if kind is list:
        value = re.split(r"\s*,\s*", value) if isinstance(value, str) else value
        if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
            raise ZbookError('The value must be a list such as ["notes", "index"].')
    elif type(value) is not kind and (kind, type(value)) != (float, int):
        raise ZbookError(f"The value must be {_KINDS[kind]}, not {value!r}.")
    if name in ("output", "lexicon", "model_dir"):
        return f"{(folder / typed_path(value)).absolute()}{'/' * (name == 'output')}"
    if name in ("voice", "dialogue_voice") and (folder / typed_path(value)).is_file():
        return str((folder / typed_path(value)).absolute())
    return value


def _line_of(key: str, text: str) -> int:
    quoted = rf"""["']?{re.escape(key)}["']?"""
    found = re.search(rf"^[^#\n]*?(?<![\w-]){quoted}\s*[=.\]]", text, re.MULTILINE)
    return text.count("\n", 0, found.start() if found else 0) + 1

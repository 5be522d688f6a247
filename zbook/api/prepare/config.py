"""Reads the user's defaults from `config.toml` in ZBOOK_HOME."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zbook.api.prepare.option_names import OPTIONS, name_of
from zbook.errors import ZbookError
from zbook.pipeline.read.decode import read_text
from zbook.pipeline.read.language import require_language
from zbook.storage import file_bytes, home, typed_path

_KINDS = {str: "text in quotes", float: "a number", int: "a whole number", bool: "true or false"}
_VOICES, _PATHS = ("voice", "dialogue_voice"), ("output", "lexicon", "model_dir")


def read_config(check: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    """Return the defaults by name, with a voice for each language under "voices".

    "lines" says where each voice and lexicon is set, for errors that come only when it is used.
    `check` raises for wrong options, and the error names the first line that makes it do so.
    """
    path = home() / "config.toml"
    text = read_text(path) if file_bytes(path) else ""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = f'{error.msg}. A line looks like: voice = "alice"'
        # A line that was pasted from a web page looks right, so the message must name the cause.
        if error.doc.startswith("\N{NO-BREAK SPACE}", error.pos):
            advice = "This line has a no-break space. Type an ordinary one in its place."
        raise ZbookError(f"{path}, line {error.lineno}: {advice}") from None
    values: dict[str, Any] = {"voices": {}, "lines": {}}
    voices = document.pop("voices") if isinstance(document.get("voices"), dict) else {}
    # The server's options make sense only once its address is known.
    options = sorted(document.items(), key=lambda entry: entry[0] != "server")
    lines: dict[str, int] = {}
    entries = [(False, each) for each in options] + [(True, each) for each in voices.items()]
    for is_language, (key, value) in entries:
        line = _line_of(key, text, after=_line_of("voices", text) - 1 if is_language else 0)
        try:
            name = _language(key) if is_language else _option(key, value)
            if lines.setdefault(name, line) != line:
                raise ZbookError(f"{key} is already set in line {lines[name]}.")
            option = "voice" if is_language else name
            value = _value(option, value, path.parent)
            (values["voices"] if is_language else values)[name] = value
            check(values)
        except ZbookError as error:
            raise ZbookError(f"{path}, line {line}: {error}") from None
        if option in (*_VOICES, "lexicon"):
            values["lines"].setdefault(value, f"{path}, line {line}")
    return values


def _option(key: str, value: Any) -> str:
    if isinstance(value, dict) and key.replace("-", "_") == "server_fields":
        raise ZbookError("""Write the fields as JSON in quotes, such as '{"speed": 1.1}'.""")
    if isinstance(value, dict) or key == "voices":
        raise ZbookError(
            'The only section is [voices], with lines such as en = "alice". '
            "All other options go above it."
        )
    if key.lower().startswith(("no-", "no_", "greedy")):
        raise ZbookError("Write it as check = false, or temperature = 0.")
    return name_of(key)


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
    if name in (*_VOICES, *_PATHS) and not value.strip():
        raise ZbookError("The value is empty. Fill it in, or remove the line.")
    if name in _PATHS:
        return f"{(folder / typed_path(value)).absolute()}{'/' * (name == 'output')}"
    if name in _VOICES and (folder / typed_path(value)).is_file():
        return str((folder / typed_path(value)).absolute())
    return value


def _line_of(key: str, text: str, after: int = 0) -> int:
    """Return the number of the line that sets a key, and prefer a line that starts with it."""
    sets = rf"""["']?{re.escape(key)}["']?\s*[=.\]]"""
    lines = list(enumerate(text.split("\n"), 1))[after:]
    patterns = rf"[\s\[]*{sets}", rf"[^#]*?(?<![\w-]){sets}"
    return next((n for each in patterns for n, line in lines if re.match(each, line)), 1)

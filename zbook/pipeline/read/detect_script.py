"""Detects whether a file is an editable script, even one whose front matter is damaged."""

import re
from pathlib import Path

from zbook.pipeline.read.limits import LARGEST_TEXT_MB

_SIGN = re.compile(
    rb"""(?ix)[\r\n](?:
        (?P<fence>```|~~~)
      | [^\w\r\n`]{0,8}zbook\\?[_-]script["']?\ ?:
      | <!\W{1,4}zbook\ script:
      | (?:\#[^\r\n{`]{1,300})?\{(?:voice\ ?:\ ?[^\s{}]|pause\ ?:\ ?\d|silent\})
    )"""
)


def is_script(path: Path) -> bool:
    """Return whether a file is in zbook's editable script format, by signs outside code fences."""
    with path.open("rb") as file:
        data = file.read(LARGEST_TEXT_MB * 10**6)
    if data.startswith(b"PK\x03\x04"):
        return False
    is_fenced = False
    # Without its zero bytes, UTF-16 spells these signs as ASCII does.
    for sign in _SIGN.finditer(b"\n" + data.replace(b"\0", b"")):
        if sign["fence"]:
            is_fenced = not is_fenced
        elif not is_fenced:
            return True
    return False

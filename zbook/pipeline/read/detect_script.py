"""Whether a file is an editable script, even one whose front matter was damaged."""

import re
from pathlib import Path

from zbook.pipeline.read.decode import LARGEST_MB

_SIGN = re.compile(
    rb"""(?ix)[\r\n](?:
        (?P<fence>```|~~~)
      | [^\w\r\n`]{0,8}zbook\\?[_-]script["']?\ ?:
      | <!\W{1,4}zbook\ script:
      | (?:\#[^\r\n{`]{1,300})?\{(?:voice\ ?:\ ?[^\s{}]|pause\ ?:\ ?\d|silent\})
    )"""
)


def is_script(path: Path) -> bool:
    """By its key, its reminder or a directive, unless that is shown as an example in a fence."""
    with path.open("rb") as file:
        data = file.read(LARGEST_MB * 10**6)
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

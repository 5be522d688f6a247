"""The Python API. Use it through the names that `zbook` itself exports."""

import os
from pathlib import Path

from zbook.storage import typed_path

StrPath = str | os.PathLike[str]


def absolute(path: StrPath) -> Path:
    return typed_path(path).absolute()

"""Implements the Python API, one file for each command. Import its names from `zbook`."""

import os
from pathlib import Path

from zbook.storage import typed_path

StrPath = str | os.PathLike[str]


def absolute(path: StrPath) -> Path:
    return typed_path(path).absolute()

"""Reads and writes scripts. A script is a Book as editable Markdown that reads back the same."""

from zbook.pipeline.read.script.reader import read_script
from zbook.pipeline.read.script.writer import script_files

__all__ = ["read_script", "script_files"]

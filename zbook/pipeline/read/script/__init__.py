"""An editable script: a Book as Markdown that reads back as the same Book."""

from zbook.pipeline.read.script.reader import read_script
from zbook.pipeline.read.script.writer import script_files

__all__ = ["read_script", "script_files"]

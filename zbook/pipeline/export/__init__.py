"""Finished files. Chapters are encoded one by one, then joined without encoding again."""

from zbook.pipeline.export.audiobook import export_book
from zbook.pipeline.export.cache import ChapterCache
from zbook.pipeline.export.clip import clip_format, write_audio
from zbook.pipeline.export.edition import Edition
from zbook.pipeline.export.encode import FORMATS
from zbook.pipeline.export.layout import AudioChapter, Layout, lay_out
from zbook.pipeline.export.target import Target, check_writable, choose_target, output_paths

__all__ = [
    "FORMATS",
    "AudioChapter",
    "ChapterCache",
    "Edition",
    "Layout",
    "Target",
    "check_writable",
    "choose_target",
    "clip_format",
    "export_book",
    "lay_out",
    "output_paths",
    "write_audio",
]

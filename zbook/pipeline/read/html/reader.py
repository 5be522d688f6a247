"""Reads a book that is one HTML file."""

from collections.abc import Collection
from pathlib import Path

from zbook.pipeline.read.blocks import Source
from zbook.pipeline.read.html.markup import decode_page, read_page
from zbook.pipeline.read.html.outline import to_blocks
from zbook.pipeline.read.limits import check_text_size


def read(path: Path, keep: Collection[str]) -> Source:
    check_text_size(path.stat().st_size)
    page = read_page(decode_page(path.read_bytes()), keep)
    stated = {field: value or None for field, value in page.stated.items()}
    dates = stated.pop("published", None), stated.pop("date", None)
    return Source(to_blocks(page.items, keep), dates=dates, cover=None, **stated)

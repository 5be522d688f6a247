"""A book that is one HTML file."""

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
    blocks = to_blocks(page.items, keep)
    return Source(
        blocks,
        title=stated.get("title"),
        author=stated.get("author"),
        language=stated.get("language"),
        series=stated.get("series"),
        series_part=stated.get("series_part"),
        description=stated.get("description"),
        dates=(stated.get("published"), stated.get("date")),
        publisher=stated.get("publisher"),
    )

"""Finds the header and the licence that Project Gutenberg puts around each book."""

import re
from dataclasses import replace

from zbook.pipeline.read.blocks import Block, Skip, Source, TextBlock

_HEADER = Skip("Project Gutenberg header", "it is not part of the book", "licence")
_LICENCE = Skip("Project Gutenberg licence", "it is not part of the book", "licence")

_START = re.compile(
    r"\*{3} ?START OF (?:TH(?:E|IS) )?PROJECT GUTENBERG|\*END\* ?THE SMALL PRINT", re.IGNORECASE
)
_END = re.compile(
    r"(?:\*{3} ?)?END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG(?:['’]S| E-?(?:BOOK|TEXT))",
    re.IGNORECASE,
)
_CREDIT = re.compile(
    r"(?:(?:This |The )?(?:e-?text|e-?book|file) (?:was )?(?:produced|prepared|created)"
    r"|Produced|Transcribed|Scanned|Digiti[sz]ed)(?: and \w+)? (?:by|from|at) "
    r"|Credits: |.{0,300}(?:Project Gutenberg|gutenberg\.org|pgdp\.net|Distributed Proofread)",
    re.IGNORECASE,
)
_LONGEST_CREDIT = 600


def is_marker(line: str) -> bool:
    return bool(_START.match(line) or _END.match(line))


def without_boilerplate(source: Source) -> Source:
    """Mark Gutenberg's header and licence as skipped, and fill in a missing title or author."""
    blocks = source.blocks
    texts = [(at, block.text) for at, block in enumerate(blocks) if isinstance(block, TextBlock)]
    start = next((at + 1 for at, text in texts if _START.match(text)), 0)
    header = [text for at, text in texts if at < start]
    for at, text in texts[len(header) :] if header else ():
        if len(text) > _LONGEST_CREDIT or _END.match(text) or not _CREDIT.match(text):
            break
        start = at + 1
    marked = _skipped(blocks[:start], _HEADER)
    skip = None
    for block in blocks[start:]:
        text = block.text if isinstance(block, TextBlock) else ""
        if not skip and _END.match(text):
            skip = _LICENCE
        marked += _skipped([block], skip) if skip else [block]
        # Several books may be joined in one file.
        if _START.match(text):
            skip = None
    return replace(
        source,
        blocks=marked,
        title=source.title or _field("Title", header),
        author=source.author or _field("Author", header),
    )


def _skipped(blocks: list[Block], skip: Skip) -> list[Block]:
    return [replace(block, skip=skip) for block in blocks if isinstance(block, TextBlock)]


def _field(name: str, header: list[str]) -> str | None:
    label = f"{name}: "
    return next((text.removeprefix(label) for text in header if text.startswith(label)), None)

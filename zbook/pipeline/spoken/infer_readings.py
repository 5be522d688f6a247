"""Infers the readings in a text by comparing its written and its spoken form."""

from collections.abc import Iterator
from itertools import pairwise

from rapidfuzz.distance import Indel

from zbook.pipeline.sentences import TOKEN
from zbook.pipeline.spoken.reading import Reading


def readings_between(text: str, spoken: str) -> Iterator[Reading]:
    """Yield each span where `text` differs from `spoken`, with the words that are said for it."""
    written, said = list(TOKEN.finditer(text)), list(TOKEN.finditer(spoken))
    blocks = Indel.editops([t[0] for t in written], [t[0] for t in said]).as_matching_blocks()
    same = [
        (written[a + n].span(), said[b + n].span()) for a, b, size in blocks for n in range(size)
    ]
    edges = [((0, 0), (0, 0)), *same, ((len(text),) * 2, (len(spoken),) * 2)]
    for ((_, start), (_, first)), ((end, _), (last, _)) in pairwise(edges):
        if text[start:end] == spoken[first:last]:
            continue
        if text[start:end][:1] == spoken[first:last][:1] == " ":
            start, first = start + 1, first + 1
        if text[start:end][-1:] == spoken[first:last][-1:] == " ":
            end, last = end - 1, last - 1
        yield Reading(start, end, spoken[first:last])

"""Where chapters lie in a file."""

from collections.abc import Iterable
from itertools import accumulate, pairwise

Spans = list[tuple[int, int]]
"""Each chapter's start and end, in milliseconds."""


def spans_of(lengths: Iterable[int], rate: int, delay: int = 0, skip: int = 0) -> Spans:
    """From the samples in each chapter's packets.

    An encoder pads each chapter, so the lengths of the sound that went in would drift. It puts
    `delay` samples before the first real one, and a player drops `skip` at the file's start.
    """
    *starts, end = accumulate(lengths, initial=-skip)
    edges = [*(start + delay for start in starts), end]
    return list(pairwise(round(edge * 1000 / rate) for edge in edges))

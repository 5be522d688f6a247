"""Joins takes into a chapter with even levels, one loudness and safe peaks. See docs/output.md."""

from collections.abc import Iterator, Sequence

from zbook.audio import Samples
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake


def master(
    takes: Sequence[ChosenTake], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[Samples]:
    """Yield one finished chapter, in blocks no longer than a take. No other chapter affects it."""
    from zbook.pipeline.master.chapter import finished_blocks

    return finished_blocks(takes, gaps, mastering, rate)

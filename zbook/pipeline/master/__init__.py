"""Stitched takes to finished sound: even, at one loudness, with safe peaks. See docs/sound.md."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def master(
    passages: Sequence[ChosenTake], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[NDArray[np.float32]]:
    """One finished chapter, in blocks no longer than a take. It depends on no other chapter."""
    from zbook.pipeline.master.chapter import finished_blocks

    return finished_blocks(passages, gaps, mastering, rate)

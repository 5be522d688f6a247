"""Stitched takes to finished sound: even, at one loudness, with safe peaks. See docs/sound.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zbook.pipeline.stitch import Gaps, Passage

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Mastering:
    loudness: float = -18
    """In LUFS."""
    speed: float = 1
    """Of speech and pauses alike, from 0.5 to 2. The pitch stays."""
    by_rms: bool = False
    """As ACX asks: `loudness` is the whole chapter's RMS in dBFS, and pauses hold room tone."""
    headroom_db: float = 0
    """Lowers the limit on peaks, for an encoder that raises them more than usual."""


def master(
    passages: Sequence[Passage], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[NDArray[np.float32]]:
    """One finished chapter, in blocks no longer than a take. It depends on no other chapter."""
    from zbook.pipeline.master.chapter import finished_blocks

    return finished_blocks(passages, gaps, mastering, rate)

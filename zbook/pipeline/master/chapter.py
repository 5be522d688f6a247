"""The second pass over a chapter's takes, which makes the sound that the first one planned."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio, fade_edges, resample
from zbook.pipeline.master import Mastering
from zbook.pipeline.master.filters import change_tempo, k_weighted
from zbook.pipeline.master.limiter import bring_to
from zbook.pipeline.master.plan import plan_powers
from zbook.pipeline.stitch import Gaps, Passage, lay_out, silence

_ROOM_TONE_DB = -75


def finished_blocks(
    passages: Sequence[Passage], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[NDArray[np.float32]]:
    blocks = _blocks(passages, gaps, mastering, rate)
    return _with_room_tone(blocks) if mastering.by_rms else blocks


def _blocks(
    passages: Sequence[Passage], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[NDArray[np.float32]]:
    def sample_at(seconds: float) -> int:
        # Each place is reckoned from the chapter's start, so rounding cannot add up.
        return round(seconds / mastering.speed * rate)

    powers = plan_powers(passages, gaps, mastering)
    written, end = 0, gaps.lead_in_ms / 1000
    for piece, power in zip(chain.from_iterable(lay_out(passages, gaps)), powers, strict=True):
        pause = max(sample_at(piece.start) - written, 0)
        yield from silence(pause, rate)
        written, end = written + pause, piece.end
        if power:
            samples = _finished(piece.audio, power, mastering, rate)
            yield samples
            written += len(samples)
    yield from silence(sample_at(end + gaps.lead_out_ms / 1000) - written, rate)


def _finished(audio: Audio, power: float, mastering: Mastering, rate: int) -> NDArray[np.float32]:
    audio = resample(audio, rate)
    if mastering.speed != 1:
        audio = fade_edges(change_tempo(audio, mastering.speed))
    weighted, lift = (
        audio if mastering.by_rms else k_weighted(audio),
        10 ** (mastering.headroom_db / 20),
    )
    return bring_to(power * lift**2, audio, weighted) / lift


def _with_room_tone(blocks: Iterator[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
    """Under the speech too, so that it never switches on or off."""
    random = np.random.default_rng(0)
    width = 12**0.5 * 10 ** (_ROOM_TONE_DB / 20)
    for block in blocks:
        yield block + (random.random(len(block), np.float32) - 0.5) * width

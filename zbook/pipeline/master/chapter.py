"""Makes a chapter's sound at the levels that `plan_powers` chose."""

from collections.abc import Iterator, Sequence

import numpy as np

from zbook.audio import Audio, Samples, fade_edges
from zbook.pipeline.master.filters import change_tempo, k_weighted
from zbook.pipeline.master.limiter import bring_to
from zbook.pipeline.master.plan import plan_powers
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake, stitch

_ROOM_TONE_DB = -75


def finished_blocks(
    takes: Sequence[ChosenTake], gaps: Gaps, mastering: Mastering, rate: int
) -> Iterator[Samples]:
    powers = iter(plan_powers(takes, gaps, mastering))
    blocks = stitch(
        takes,
        gaps,
        rate,
        mastering.speed,
        lambda audio: _finished(audio, next(powers), mastering),
    )
    return _with_room_tone(blocks) if mastering.by_rms else blocks


def _finished(audio: Audio, power: float, mastering: Mastering) -> Samples:
    if not power:
        return audio.samples[:0]
    if mastering.speed != 1:
        audio = fade_edges(change_tempo(audio, mastering.speed))
    weighted = audio if mastering.by_rms else k_weighted(audio)
    lift = 10 ** (mastering.headroom_db / 20)
    return bring_to(power * lift**2, audio, weighted) / lift


def _with_room_tone(blocks: Iterator[Samples]) -> Iterator[Samples]:
    """Add faint noise, under the speech too, so that it never switches on or off."""
    random = np.random.default_rng(0)
    width = 12**0.5 * 10 ** (_ROOM_TONE_DB / 20)
    for block in blocks:
        yield block + (random.random(len(block), np.float32) - 0.5) * width

"""The first pass over a chapter's takes, which decides how loud each is to be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.master import meter
from zbook.pipeline.master.filters import k_weighted
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake, Piece, lay_out

# From a whisper's periodicity to a voice's, with a slope so that no take sits on an edge.
_PERIODICITY = (0.28, 0.40)
_WHISPER_DB = -7
# One creaky word is as aperiodic as a whisper, so a take must be long enough to judge.
_EVIDENCE_SECONDS = (0.8, 1.4)
# A take this far under its chapter is raised in full; one that far under is noise, and stays.
_SHORTFALL_DB = (24, 36)
_NOISE_DB = -55


@dataclass(frozen=True)
class _Part:
    """What is kept of a piece: ten numbers for each second."""

    start: float
    seconds: float
    power: float
    """Weighted as the target is."""
    steps: NDArray[np.floating]
    """K-weighted powers."""


@dataclass(frozen=True)
class _Take:
    parts: list[_Part]
    level: float
    """The power of its speech. Pauses do not count, so one word compares with a page."""
    periodicity: float

    @property
    def seconds(self) -> float:
        return sum(part.seconds for part in self.parts)


def plan_powers(passages: Sequence[ChosenTake], gaps: Gaps, mastering: Mastering) -> list[float]:
    """The power that each piece of the chapter is to have, weighted as the target is."""
    takes = [_measure_take(pieces, mastering) for pieces in lay_out(passages, gaps)]
    if all(take.level < meter.power_of(_NOISE_DB) for take in takes):
        return [part.power for take in takes for part in take.parts]
    usual = float(np.average([take.level for take in takes], weights=[t.seconds for t in takes]))
    gains = [(part, _evening_gain(take, usual)) for take in takes for part in take.parts]
    last = takes[-1].parts[-1]
    seconds = last.start + last.seconds + gaps.lead_out_ms / 1000
    if mastering.by_rms:
        power = sum(part.power * part.seconds * gain for part, gain in gains) / seconds
        overall = meter.power_of(mastering.loudness) / power
    else:
        power = _programme_power(gains, seconds, meter.STEP_SECONDS * mastering.speed)
        overall = meter.power_at_lufs(mastering.loudness) / power
    return [part.power * gain * overall for part, gain in gains]


def _measure_take(pieces: list[Piece], mastering: Mastering) -> _Take:
    parts = [_measure_piece(piece, mastering) for piece in pieces]
    level = meter.gated_power(np.concatenate([part.steps for part in parts]))
    whole = Audio(np.concatenate([piece.audio.samples for piece in pieces]), pieces[0].audio.rate)
    return _Take(parts, level, meter.periodicity(whole) if level else 0)


def _measure_piece(piece: Piece, mastering: Mastering) -> _Part:
    audio = piece.audio
    width = round(meter.STEP_SECONDS * mastering.speed * audio.rate)
    weighted = meter.energies(k_weighted(audio).samples, width)
    energy = (meter.energies(audio.samples, width) if mastering.by_rms else weighted).sum()
    power = float(energy) / max(len(audio.samples), 1)
    return _Part(piece.start, audio.seconds, power, weighted / width)


def _evening_gain(take: _Take, usual: float) -> float:
    """The factor of power that brings a take to its place beside the others."""
    if not take.level:
        return 0
    shortfall = 10 * np.log10(usual / take.level)
    softer = np.interp(take.periodicity, _PERIODICITY, (_WHISPER_DB, 0))
    softer *= np.interp(take.seconds, _EVIDENCE_SECONDS, (0, 1))
    most = np.interp(shortfall, _SHORTFALL_DB, (_SHORTFALL_DB[0], 0))
    return meter.power_of(min(shortfall + softer, most))


def _programme_power(gains: list[tuple[_Part, float]], seconds: float, step: float) -> float:
    steps = np.zeros(round(seconds / step))
    for part, gain in gains:
        first = round(part.start / step)
        if (lacking := first + len(part.steps) - len(steps)) > 0:
            steps = np.pad(steps, (0, lacking))
        steps[first : first + len(part.steps)] += part.steps * gain
    return meter.programme_power(steps)

"""Measures a chapter's takes, and decides how loud each is to be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from zbook.audio import Audio
from zbook.pipeline.master import meter
from zbook.pipeline.master.filters import k_weighted
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake, TrimmedPiece, place_pieces

# A whisper is below the first and a voice above the second. The gain slopes between them.
_PERIODICITY = (0.28, 0.40)
_WHISPER_DB = -7
# One creaky word is as aperiodic as a whisper, so a take must be long enough to judge.
_EVIDENCE_SECONDS = (0.8, 1.4)
# A take up to 24 dB under its chapter is raised in full. One 36 dB under is noise, and stays.
_SHORTFALL_DB = (24, 36)
_NOISE_DB = -55


@dataclass(frozen=True)
class _PieceLevels:
    """Holds the timing and loudness of one paragraph of a take, without keeping its samples."""

    start: float
    seconds: float
    power: float
    steps: NDArray[np.floating]
    """The K-weighted power of each step."""


@dataclass(frozen=True)
class _TakeLevels:
    pieces: list[_PieceLevels]
    level: float
    """The power of its speech. Pauses do not count, so one word compares with a page."""
    periodicity: float

    @property
    def seconds(self) -> float:
        return sum(piece.seconds for piece in self.pieces)


def plan_powers(chosen: Sequence[ChosenTake], gaps: Gaps, mastering: Mastering) -> list[float]:
    """Return the target loudness, as a mean square, of each paragraph of a chapter's takes."""
    # The powers are K-weighted, unless mastering is by RMS.
    takes = [_measure_take(pieces, mastering) for pieces in place_pieces(chosen, gaps)]
    if all(take.level < meter.power_of(_NOISE_DB) for take in takes):
        return [piece.power for take in takes for piece in take.pieces]
    usual = float(np.average([take.level for take in takes], weights=[t.seconds for t in takes]))
    gains = [(piece, _evening_gain(take, usual)) for take in takes for piece in take.pieces]
    last = takes[-1].pieces[-1]
    seconds = last.start + last.seconds + gaps.lead_out_ms / 1000
    if mastering.by_rms:
        power = sum(piece.power * piece.seconds * gain for piece, gain in gains) / seconds
        overall = meter.power_of(mastering.loudness) / power
    else:
        power = _programme_power(gains, seconds, meter.STEP_SECONDS * mastering.speed)
        overall = meter.power_at_lufs(mastering.loudness) / power
    return [piece.power * gain * overall for piece, gain in gains]


def _measure_take(pieces: list[TrimmedPiece], mastering: Mastering) -> _TakeLevels:
    measured = [_measure_piece(piece, mastering) for piece in pieces]
    level = meter.gated_power(np.concatenate([piece.steps for piece in measured]))
    whole = Audio(np.concatenate([piece.audio.samples for piece in pieces]), pieces[0].audio.rate)
    return _TakeLevels(measured, level, meter.periodicity(whole) if level else 0)


def _measure_piece(piece: TrimmedPiece, mastering: Mastering) -> _PieceLevels:
    audio = piece.audio
    width = round(meter.STEP_SECONDS * mastering.speed * audio.rate)
    weighted = meter.energies(k_weighted(audio).samples, width)
    energy = (meter.energies(audio.samples, width) if mastering.by_rms else weighted).sum()
    power = float(energy) / max(len(audio.samples), 1)
    return _PieceLevels(piece.start, audio.seconds, power, weighted / width)


def _evening_gain(take: _TakeLevels, usual: float) -> float:
    """Return the power gain that brings a take to the `usual` loudness. Whispering stays softer."""
    if not take.level:
        return 0
    shortfall = 10 * np.log10(usual / take.level)
    softer = np.interp(take.periodicity, _PERIODICITY, (_WHISPER_DB, 0))
    softer *= np.interp(take.seconds, _EVIDENCE_SECONDS, (0, 1))
    most = np.interp(shortfall, _SHORTFALL_DB, (_SHORTFALL_DB[0], 0))
    return meter.power_of(min(shortfall + softer, most))


def _programme_power(gains: list[tuple[_PieceLevels, float]], seconds: float, step: float) -> float:
    steps = np.zeros(round(seconds / step))
    for piece, gain in gains:
        first = round(piece.start / step)
        if (lacking := first + len(piece.steps) - len(steps)) > 0:
            steps = np.pad(steps, (0, lacking))
        steps[first : first + len(piece.steps)] += piece.steps * gain
    return meter.programme_power(steps)

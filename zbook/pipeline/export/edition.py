"""Combines the choices that export applies to stored takes: target, gaps and mastering."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from zbook.pipeline.book import Chunk
from zbook.pipeline.export import acx
from zbook.pipeline.export.cache import Recipe
from zbook.pipeline.export.encode import Encoding, choose_encoding, longest_seconds
from zbook.pipeline.export.formats.table import FORMATS
from zbook.pipeline.export.target import Target
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import ChosenTake, measure

# An encoder pads each chapter to whole packets.
_PADDING_SECONDS = 0.2
# An encoder raises peaks more when it has less than its default bit rate.
_COARSE_HEADROOM_DB = 1.5


@dataclass(frozen=True)
class Edition:
    target: Target
    gaps: Gaps
    mastering: Mastering

    @classmethod
    def of(cls, target: Target, gaps: Gaps, mastering: Mastering) -> Edition:
        """Bundle the export settings, with ACX's loudness and silences if the preset is chosen."""
        if not target.preset:
            return cls(target, gaps, mastering)
        head, tail = (round(ms * mastering.speed) for ms in (acx.HEAD_MS, acx.TAIL_MS))
        return cls(
            target,
            replace(gaps, head_ms=head, chapter_ms=head + tail),
            replace(mastering, loudness=acx.RMS_DB, by_rms=True),
        )

    def planned_seconds(self, chunk: Chunk) -> float:
        silence_ms = self.gaps.silence_ms(chunk.spoken, chunk.break_after, chunk.pause_ms)
        return (chunk.seconds + silence_ms / 1000) / self.mastering.speed

    def measure(self, takes: Sequence[ChosenTake]) -> tuple[int, float]:
        rate, seconds = measure(takes, self.gaps)
        return rate, seconds / self.mastering.speed + _PADDING_SECONDS

    def encoding(self, source_rate: int, chapter_seconds: Collection[float]) -> Encoding:
        """Choose a book's sample and bit rates, lowering the first if that avoids splitting it."""
        target = self.target
        rate = acx.RATE if target.preset else source_rate
        longest = max(chapter_seconds) if target.split else sum(chapter_seconds)
        encoding = choose_encoding(target.format, rate, longest, target.bitrate)
        if longest <= longest_seconds(encoding):
            return encoding
        return choose_encoding(target.format, rate, 0, target.bitrate)

    def longest_file(self, encoding: Encoding) -> float:
        return acx.LONGEST_SECONDS if self.target.preset else longest_seconds(encoding)

    def recipe(self, takes: Sequence[ChosenTake], encoding: Encoding) -> Recipe:
        loudness = self.mastering.loudness + FORMATS[encoding.format].loss_db
        is_coarse = encoding.bit_rate < FORMATS[encoding.format].default_kbps * 1000
        headroom = _COARSE_HEADROOM_DB if is_coarse else 0
        mastering = replace(self.mastering, loudness=loudness, headroom_db=headroom)
        if self.target.preset and takes:
            takes = [*takes[:-1], replace(takes[-1], pause_ms=None)]
        return Recipe(takes, self.gaps, mastering, encoding)

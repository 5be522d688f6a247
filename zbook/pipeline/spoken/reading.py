"""Defines a reading, which is a span of written text with the words that are said for it."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Reading(NamedTuple):
    start: int
    end: int
    words: str
    binds: bool = False
    """Whether it must stay with the word that follows, as a title does with its name."""


class SpokenText:
    """Holds a paragraph as written and as spoken, and converts offsets between the two."""

    def __init__(self, written: str, readings: Iterable[Reading] = ()) -> None:
        self.written = written
        self._readings = sorted(readings)
        self._written_starts = [reading.start for reading in self._readings]
        self._spoken_starts = []
        parts, cursor, length = [], 0, 0
        for reading in self._readings:
            parts += [written[cursor : reading.start], reading.words]
            self._spoken_starts.append(length + reading.start - cursor)
            cursor, length = reading.end, self._spoken_starts[-1] + len(reading.words)
        self.spoken = "".join(parts) + written[cursor:]

    def spoken_offset(self, written_offset: int) -> int | None:
        """Convert a written-text offset to a spoken one, or to None inside a respelled span."""
        index = bisect_right(self._written_starts, written_offset - 1) - 1
        if index < 0:
            return written_offset
        reading = self._readings[index]
        if written_offset < reading.end:
            return None
        return self._spoken_starts[index] + len(reading.words) + written_offset - reading.end

    def written_offset(self, spoken_offset: int) -> int:
        """Convert a spoken-text offset to a written one, by proportion in a respelled span."""
        reading, into = self._last_reading_before(spoken_offset)
        if into >= len(reading.words):
            return reading.end + into - len(reading.words)
        return reading.start + (reading.end - reading.start) * into // len(reading.words)

    def is_bound(self, spoken_offset: int) -> bool:
        """Return whether a cut here would separate words that belong together."""
        reading, into = self._last_reading_before(spoken_offset)
        return into < len(reading.words) + 2 * reading.binds

    def _last_reading_before(self, spoken_offset: int) -> tuple[Reading, int]:
        index = bisect_right(self._spoken_starts, spoken_offset - 1) - 1
        if index < 0:
            return Reading(0, 0, ""), spoken_offset
        return self._readings[index], spoken_offset - self._spoken_starts[index]

"""Decide whether one more sequence fits into the cache's memory, and where.

The cache is made of lanes of equal length. A CPU has a single lane. A GPU has several, each a row
of one rectangular array, which a few sequences share.

Sequences grow by one position a step and leave at different times, so what counts is the peak of
their sum. That peak is lowest when their ages are spread evenly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

LARGEST_BATCH = 128
SHORTEST_LANE = 6400
"""Where there are several lanes, each can hold the longest sequence that ZONOS2 reads."""
LANE_STEP = 256
"""A GPU's lanes grow by this many positions at a time."""

# Sequences that start together also end together, with the memory half empty on average. To stagger
# them, a share of each lane is kept free for sequences yet to come. The share is nothing for the
# next step and nearly all for a step that is a whole chunk away, as those sequences would grow.
_KEPT_FREE_SHARE, _KEPT_FREE_STEPS, _KEPT_FREE_POWER = 0.9, 3500, 1.6
_NEVER_KEPT_FREE = 8000
"""These positions hold two whole chunks, so that even a short lane can be shared."""


@dataclass(frozen=True)
class CacheCost:
    position_bytes: int
    extra_positions: int
    """A sequence takes at most so many positions more than its length."""
    lane_sequences: int | None = None
    """So many sequences can share a lane. With None there is one lane, for any number."""
    lane_positions: int = 0
    """A lane is about this long."""

    def bytes_for(self, lengths: Iterable[int]) -> int:
        return sum(length + self.extra_positions for length in lengths) * self.position_bytes


class Growth(NamedTuple):
    """This is a sequence's length now, and the steps for which it is expected to go on."""

    length: int
    steps: int


class Lanes:
    """This is the layout of a cache that stays within `budget` bytes."""

    def __init__(self, cost: CacheCost, budget: int, largest_batch: int | None = None) -> None:
        self.cost, self.budget, self.largest_batch = cost, budget, largest_batch or LARGEST_BATCH
        self._longest = budget // cost.position_bytes
        if cost.lane_sequences and self._longest >= 2 * SHORTEST_LANE:
            count = min(round(self._longest / cost.lane_positions), self._longest // SHORTEST_LANE)
            # It stays as it is when the budget changes, so that only whole lanes come and go.
            self._longest = self._longest // count // LANE_STEP * LANE_STEP

    @property
    def count(self) -> int:
        positions = self.budget // self.cost.position_bytes
        return max(1, min(positions // max(1, self._longest), self.largest_batch))

    @property
    def length(self) -> int:
        return min(self._longest, self.budget // self.cost.position_bytes)

    def capacity(self, mean_length: int) -> int:
        """Return how many sequences of this mean length fit."""
        in_lane = self.length // (mean_length + self.cost.extra_positions)
        in_all = self.count * min(in_lane, self.cost.lane_sequences or in_lane)
        return max(1, min(in_all, self.largest_batch))

    def holds(self, lane: int, lengths: Sequence[int]) -> bool:
        """Return whether a lane can hold these sequences now. Any lane holds a single one."""
        positions = sum(lengths) + len(lengths) * self.cost.extra_positions
        return lane < self.count and (len(lengths) <= 1 or positions <= self.length)

    def place(
        self, running: Sequence[tuple[int, Growth]], new: Growth, staggers: bool = True
    ) -> int | None:
        """Return the lane for a new sequence beside those in their lanes, or None to wait."""
        lanes: list[list[Growth]] = [[] for _ in range(self.count)]
        for lane, growth in running:
            if lane < len(lanes):
                lanes[lane].append(growth)
        if not all(lanes):
            return lanes.index([])
        most = self.cost.lane_sequences or self.largest_batch
        staggers = staggers and self.capacity(sum(new)) < self.largest_batch
        kept_free = staggers * _KEPT_FREE_SHARE * max(0, self.length - _NEVER_KEPT_FREE)
        open_lanes = [(n, on) for n, on in enumerate(lanes) if len(on) < most]
        peaks = [(self._peak([*on, new], kept_free), n) for n, on in open_lanes]
        return min(peaks)[1] if peaks and min(peaks)[0] <= self.length else None

    def _peak(self, growths: list[Growth], most_kept_free: float) -> float:
        """Return the most positions needed at any step, with those that are kept free."""
        peak, lengths = 0.0, 0
        # A peak comes just before a sequence ends, when all that last longer are still there.
        for count, (length, steps) in enumerate(sorted(growths, key=lambda g: -g.steps), start=1):
            lengths += length + self.cost.extra_positions
            kept_free = most_kept_free * min(1, steps / _KEPT_FREE_STEPS) ** _KEPT_FREE_POWER
            peak = max(peak, lengths + count * steps + kept_free)
        return peak

"""Decide which sequences decode together and which wait. This holds no tensors."""

from collections import deque
from collections.abc import Callable, Iterator

from zbook.engines.zonos2.batch import Batch, Step
from zbook.engines.zonos2.sequence import Sequence

LARGEST_BATCH = 128
_SHRINK_TO = 0.8


class Scheduler:
    def __init__(self, batch: Batch, cache_bytes: int, largest_batch: int | None) -> None:
        self._batch, self._cache_bytes = batch, cache_bytes
        self._planned_bytes = cache_bytes
        self._largest_batch = largest_batch or LARGEST_BATCH
        self._waiting: deque[Sequence] = deque()
        self._unread: Step | None = None
        self._finished: list[Sequence] = []
        self._withdrawn: set[Sequence] = set()
        self._has_shrunk = False

    def capacity(self, length: int) -> int:
        """Return how many sequences can all reach this length together."""
        sizes = range(self._largest_batch, 0, -1)
        return next((size for size in sizes if self._fits([length] * size)), 1)

    def run(self, next_sequence: Callable[[], Sequence | None]) -> Iterator[list[Sequence]]:
        """Yield the sequences that each step or slice of prefill finished, until none is left."""
        while True:
            if self._withdrawn:
                self._drop_withdrawn()
            # One newcomer a step keeps the others moving, and a freed slot is refilled at once.
            if (newcomer := self._admit(next_sequence)) is not None:
                for _ in self._batch.add(newcomer):
                    yield []
                self._waiting.popleft()
            if not (self._batch.slots or self._unread or self._finished):
                return
            self._fit_budget()
            queued = self._batch.queue_step() if self._batch.slots else None
            self._read()
            self._unread = queued
            self._free_slots()
            finished, self._finished = self._finished, []
            yield finished

    def withdraw(self, sequence: Sequence) -> None:
        """Drop a sequence after the step or prefill under way, which may still finish it."""
        self._withdrawn.add(sequence)

    def shrink(self, for_good: bool = False) -> bool:
        """Plan for less memory than the batch holds now. False if it cannot get any smaller."""
        lengths = [slot.position + 1 for slot in self._batch.slots]
        if not self._cache_bytes:
            return False
        held = min(self._cache_bytes, self._batch.cache.bytes_for(lengths)) if lengths[1:] else 0
        self._cache_bytes = int(held * _SHRINK_TO)
        self._has_shrunk = True
        if for_good:
            self._planned_bytes = self._cache_bytes
        return True

    def grow(self, spare_bytes: int) -> None:
        """Take back what `shrink` gave up, as far as this much spare memory allows."""
        lengths = [slot.position + 1 for slot in self._batch.slots]
        if self._cache_bytes < self._planned_bytes and lengths and spare_bytes > 0:
            possible = min(self._planned_bytes, self._batch.cache.bytes_for(lengths) + spare_bytes)
            self._cache_bytes = max(self._cache_bytes, possible)

    def restart(self) -> None:
        """After a failure on the device, go on from the codes that were read."""
        unread = self._unread.sequences if self._unread else []
        stopped = dict.fromkeys([*(slot.sequence for slot in self._batch.slots), *unread])
        self._waiting.extendleft(s for s in stopped if not (s.is_finished or s in self._waiting))
        self._unread = None
        self._batch.close()

    def _admit(self, next_sequence: Callable[[], Sequence | None]) -> Sequence | None:
        if len(self._batch.slots) >= self._largest_batch:
            return None
        if not self._waiting:
            if (sequence := next_sequence()) is None:
                return None
            self._waiting.append(sequence)
        lengths = [slot.sequence.expected_length for slot in self._batch.slots]
        if self._fits([*lengths, self._waiting[0].expected_length]):
            return self._waiting[0]
        return None

    def _drop_withdrawn(self) -> None:
        self._read()
        for index, slot in reversed(list(enumerate(self._batch.slots))):
            if slot.sequence in self._withdrawn:
                self._batch.remove(index)
        self._waiting = deque(s for s in self._waiting if s not in self._withdrawn)
        self._withdrawn.clear()

    def _fit_budget(self) -> None:
        """Set the shortest sequences aside while the batch is too large. They go on later."""
        while not self._fits(lengths := [slot.position + 1 for slot in self._batch.slots]):
            self._read()
            self._waiting.appendleft(self._batch.remove(lengths.index(min(lengths))))
        if self._has_shrunk:
            self._has_shrunk = False
            self._batch.cache.trim()

    def _fits(self, lengths: list[int]) -> bool:
        return len(lengths) <= 1 or self._batch.cache.bytes_for(lengths) <= self._cache_bytes

    def _read(self) -> None:
        if self._unread is not None:
            self._unread.record()
            self._finished += [s for s in self._unread.sequences if s.is_finished]
            self._unread = None

    def _free_slots(self) -> None:
        """Remove the sequences whose last step is queued, so that running ahead wastes none."""
        for index, slot in reversed(list(enumerate(self._batch.slots))):
            if slot.step >= slot.sequence.last_step:
                self._batch.remove(index)

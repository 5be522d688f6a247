"""Decide which sequences decode together and which wait. This holds no tensors."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from zbook.engines.zonos2.batch import Batch, Slot, Step
from zbook.engines.zonos2.placement import Growth, Lanes
from zbook.engines.zonos2.sequence import Sequence

_SHRINK_TO = 0.8
# A sequence that has not ended is given this many more steps, even if it is past its estimate.
_FEWEST_STEPS_LEFT = 200
_LATEST_WEIGHT = 0.1
_CHUNK_STEPS, _CHUNK_POSITIONS = 3500, 4100


class Scheduler:
    def __init__(self, batch: Batch, lanes: Lanes) -> None:
        self._batch, self.lanes, self._planned_bytes = batch, lanes, lanes.budget
        self._steps_taken = self._steps_expected = float(_CHUNK_STEPS)
        """These are running means over finished sequences, which correct later estimates."""
        self._waiting: deque[Sequence] = deque()
        self._unread: Step | None = None
        self._finished: list[Sequence] = []
        self._withdrawn: set[Sequence] = set()
        self._has_shrunk = False

    def run(self, next_sequence: Callable[[], Sequence | None]) -> Iterator[list[Sequence]]:
        """Yield the sequences that each step or slice of prefill finished, until none is left."""
        while True:
            if self._withdrawn:
                self._drop_withdrawn()
            # One newcomer a step keeps the others moving, and a freed slot is refilled at once.
            if (lane := self._find_lane(next_sequence)) is not None:
                for _ in self._batch.add(self._waiting[0], lane):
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
        """Plan for less memory than the batch holds now. Return False if it cannot get smaller."""
        if not self.lanes.budget:
            return False
        held = min(self.lanes.budget, self._held_bytes()) if self._batch.slots[1:] else 0
        self.lanes.budget = int(held * _SHRINK_TO)
        self._has_shrunk = True
        if for_good:
            self._planned_bytes = self.lanes.budget
        return True

    def grow(self, spare_bytes: int) -> None:
        """Take back what `shrink` gave up, as far as this much spare memory allows."""
        if self.lanes.budget < self._planned_bytes and self._batch.slots and spare_bytes > 0:
            possible = min(self._planned_bytes, self._held_bytes() + spare_bytes)
            self.lanes.budget = max(self.lanes.budget, possible)

    def restart(self) -> None:
        """Empty the batch after a failure on the device, to go on from the codes that were read."""
        unread = self._unread.sequences if self._unread else []
        stopped = dict.fromkeys([*(slot.sequence for slot in self._batch.slots), *unread])
        self._waiting.extendleft(s for s in stopped if not (s.is_finished or s in self._waiting))
        self._unread = None
        self._batch.close()

    def _held_bytes(self) -> int:
        return self.lanes.cost.bytes_for(slot.position + 1 for slot in self._batch.slots)

    def _find_lane(self, next_sequence: Callable[[], Sequence | None]) -> int | None:
        """Return the lane in which the first waiting sequence can start now, if there is one."""
        if len(self._batch.slots) >= self.lanes.largest_batch:
            return None
        if not self._fetch(next_sequence, 1):
            return None
        running = [(s.lane, self._growth(s.sequence, s.step)) for s in self._batch.slots]
        new = self._growth(self._waiting[0], self._waiting[0].steps)
        lane = self.lanes.place(running, new)
        # Staggering pays only if more sequences are to come than could end together anyway.
        if lane is None and not self._fetch(next_sequence, self.lanes.capacity(_CHUNK_POSITIONS)):
            return self.lanes.place(running, new, staggers=False)
        return lane

    def _fetch(self, next_sequence: Callable[[], Sequence | None], count: int) -> bool:
        """Take sequences until so many wait, and return whether there were enough."""
        while len(self._waiting) < count and (sequence := next_sequence()) is not None:
            self._waiting.append(sequence)
        return len(self._waiting) >= count

    def _growth(self, sequence: Sequence, step: int) -> Growth:
        expected = round(sequence.expected_steps * self._steps_taken / self._steps_expected)
        left = min(sequence.last_step - step, max(expected - step, _FEWEST_STEPS_LEFT))
        return Growth(len(sequence.prompt) + step, left)

    def _drop_withdrawn(self) -> None:
        self._read()
        for index, slot in reversed(list(enumerate(self._batch.slots))):
            if slot.sequence in self._withdrawn:
                self._batch.remove(index)
        self._waiting = deque(s for s in self._waiting if s not in self._withdrawn)
        self._withdrawn.clear()

    def _fit_budget(self) -> None:
        """Take the shortest sequences out of each lane that is too full. They go on later."""
        lanes: defaultdict[int, list[Slot]] = defaultdict(list)
        for slot in sorted(self._batch.slots, key=lambda slot: -slot.position):
            lanes[slot.lane].append(slot)
        for lane, slots in lanes.items():
            while slots and not self.lanes.holds(lane, [slot.position + 1 for slot in slots]):
                self._read()
                self._waiting.appendleft(self._batch.remove(self._batch.slots.index(slots.pop())))
        if self._has_shrunk:
            self._has_shrunk = False
            self._batch.cache.trim()

    def _read(self) -> None:
        if self._unread is not None:
            self._unread.record()
            self._finished += [s for s in self._unread.sequences if s.is_finished]
            self._unread = None

    def _free_slots(self) -> None:
        """Remove the sequences whose last step is queued, so that running ahead wastes none."""
        for index, slot in reversed(list(enumerate(self._batch.slots))):
            if slot.step >= slot.sequence.last_step:
                expected = self._batch.remove(index).expected_steps
                # A take that ends far too soon has failed, and says nothing about the voice's pace.
                if slot.step > expected / 2:
                    self._steps_taken += _LATEST_WEIGHT * (slot.step - self._steps_taken)
                    self._steps_expected += _LATEST_WEIGHT * (expected - self._steps_expected)

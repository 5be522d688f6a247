"""Run the real scheduler without a model, to learn which sequences it decodes together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from zbook.engines.zonos2.batch import Batch, Slot
from zbook.engines.zonos2.placement import Lanes
from zbook.engines.zonos2.scheduler import Scheduler


@dataclass(eq=False)
class SimulatedSequence:
    prompt: range
    expected_steps: int
    true_steps: int
    last_step: int
    """This is the limit on its steps, until it has ended."""
    steps: int = 0

    @property
    def is_finished(self) -> bool:
        return self.steps >= self.last_step


@dataclass(frozen=True)
class _SimulatedStep:
    sequences: list[Any]

    def record(self) -> None:
        for sequence in self.sequences:
            sequence.steps += 1
            if sequence.steps + 1 >= sequence.true_steps:
                sequence.last_step = sequence.true_steps


class SimulatedBatch:
    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.prefilled_rows = 0

    def add(self, sequence: Any, lane: int) -> Iterable[None]:
        self.slots.append(Slot(sequence, sequence.steps, lane))
        self.prefilled_rows += len(sequence.prompt) + sequence.steps
        return ()

    def remove(self, index: int) -> Any:
        return self.slots.pop(index).sequence

    def queue_step(self) -> _SimulatedStep:
        for slot in self.slots:
            slot.step += 1
        return _SimulatedStep([slot.sequence for slot in self.slots])

    def run(self, lanes: Lanes, sequences: Iterable[Any]) -> Iterator[list[Slot]]:
        """Yield the slots after each step."""
        waiting = iter(sequences)
        for _ in Scheduler(cast(Batch, self), lanes).run(lambda: next(waiting, None)):
            yield self.slots

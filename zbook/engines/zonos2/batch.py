"""Hold the tensors of the sequences that decode together. The scheduler decides which those are."""

from collections.abc import Iterator
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.interface import Backend, Tensor
from zbook.engines.zonos2.prompt import Rows
from zbook.engines.zonos2.sampler import Sampler
from zbook.engines.zonos2.sequence import Sequence
from zbook.engines.zonos2.trunk import Route, Trunk

PREFILL_ROWS = 1024


@dataclass
class Slot:
    sequence: Sequence
    step: int
    """This step is the next to be queued, so it runs ahead of the rows that have been read."""
    lane: int

    @property
    def position(self) -> int:
        return len(self.sequence.prompt) + self.step - 1


@dataclass(frozen=True)
class Step:
    """This is one decoding step that is queued on the device, and perhaps not yet computed."""

    sequences: list[Sequence]
    codes: Tensor
    routes: list[Route]

    def record(self) -> None:
        """Wait for the step's codes, and append them to their sequences."""
        for sequence, codes in zip(self.sequences, np.asarray(self.codes).tolist(), strict=True):
            sequence.append(codes)


class Batch:
    def __init__(self, trunk: Trunk, backend: Backend, sampling: Sampling) -> None:
        self._trunk, self._backend, self._xp = trunk, backend, backend.xp
        self._sampler = Sampler(trunk.config, sampling, backend)
        self._sample = backend.compile(self._next_codes)
        self.close()

    def close(self) -> None:
        """Drop every tensor, and be an empty batch. The sequences keep their codes.

        The compiled sampler makes a reference cycle, so only this frees the cache at once.
        """
        self.cache = self._backend.cache(self._trunk.config)
        self.slots: list[Slot] = []
        xp, books = self._xp, self._trunk.config.n_codebooks
        self._rows = xp.zeros((0, books + 1), xp.int32)
        self._history = xp.zeros((0, books, self._sampler.window), xp.int32)

    def add(self, sequence: Sequence, lane: int = 0) -> Iterator[None]:
        """Prefill in slices, pausing after each. The last row is left to the next step."""
        xp, rows, window = self._xp, sequence.rows(), self._sampler.window
        for start in range(0, len(rows) - 1, PREFILL_ROWS):
            positions = range(start, min(start + PREFILL_ROWS, len(rows) - 1))
            self.prefill(sequence, rows, positions, lane)
            yield
        # The padding id is never penalised, so it stands for no history.
        padding = self._trunk.config.audio_pad_id
        history = np.pad(sequence.codes, ((window, 0), (0, 0)), constant_values=padding)[-window:]
        self._rows = xp.concatenate([self._rows, xp.array(rows[-1:])])
        self._history = xp.concatenate([self._history, xp.array(history.T[None])])
        self.slots.append(Slot(sequence, sequence.steps, lane))

    def prefill(self, sequence: Sequence, rows: Rows, positions: range, lane: int) -> None:
        hidden, _ = self._trunk(
            rows[positions.start : positions.stop],
            positions,
            self.cache.prefill(len(self.slots), positions, lane),
            None if positions.start else sequence.speaker,
        )
        mx.async_eval(self.cache.arrays())
        # The cache keeps no NaN, so later steps would not show that the prompt overflowed.
        if self._xp.isnan(hidden).any():
            sequence.overflow()

    def remove(self, index: int) -> Sequence:
        order = list(range(len(self.slots)))
        order[index] = order[-1]
        order.pop()
        removed = self.slots[index]
        self.slots = [self.slots[kept] for kept in order]
        self.cache.remove(index)
        kept_rows = self._xp.array(order, self._xp.uint32)
        self._rows, self._history = self._rows[kept_rows], self._history[kept_rows]
        return removed.sequence

    def build_step(self) -> Step:
        positions = [slot.position for slot in self.slots]
        draws = self._xp.array(np.stack([slot.sequence.draws[slot.step] for slot in self.slots]))
        hidden, routes = self._trunk(self._rows, positions, self.cache.step(positions))
        codes, self._rows, self._history = self._sample(hidden, self._history, draws)
        for slot in self.slots:
            slot.step += 1
        return Step([slot.sequence for slot in self.slots], codes, routes)

    def carried(self) -> list[Tensor]:
        """Return the state to evaluate in each step, or it would pin a buffer for every step."""
        return [self._rows, self._history]

    def queue_step(self) -> Step:
        step = self.build_step()
        mx.async_eval(step.codes, self.carried())
        return step

    @np.errstate(all="ignore")
    def _next_codes(self, hidden: Tensor, history: Tensor, draws: Tensor) -> tuple[Tensor, ...]:
        """Return the sampled codes, the next input rows, and the history with the codes in it."""
        xp, codes = self._xp, self._sampler(self._trunk.logits(hidden), history, draws)
        no_text = xp.broadcast_to(
            xp.array(self._trunk.config.text_vocab, xp.int32), (len(codes), 1)
        )
        history = xp.concatenate([history[..., 1:], codes[..., None]], axis=-1)
        return codes, xp.concatenate([codes, no_text], axis=1), history

"""Hold the tensors of the sequences that decode together. The scheduler decides which those are."""

from collections.abc import Iterator
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.seam import Backend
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

    @property
    def position(self) -> int:
        return len(self.sequence.prompt) + self.step - 1


@dataclass(frozen=True)
class Step:
    """This is one decoding step that is queued on the device, and perhaps not yet computed."""

    sequences: list[Sequence]
    codes: mx.array
    routes: list[Route]

    def record(self) -> None:
        """Wait for the step's codes, and append them to their sequences."""
        for sequence, codes in zip(self.sequences, np.asarray(self.codes).tolist(), strict=True):
            sequence.append(codes)


class Batch:
    def __init__(self, trunk: Trunk, backend: Backend, sampling: Sampling) -> None:
        self._trunk, self._backend = trunk, backend
        self._sampler = Sampler(trunk.config, sampling, backend)
        self._sample = mx.compile(self._next_codes)
        self.close()

    def close(self) -> None:
        """Drop every tensor, and be an empty batch. The sequences keep their codes.

        The compiled sampler makes a reference cycle, so only this frees the cache at once.
        """
        self.cache = self._backend.cache(self._trunk.config)
        self.slots: list[Slot] = []
        books = self._trunk.config.n_codebooks
        self._rows = mx.zeros((0, books + 1), mx.int32)
        self._history = mx.zeros((0, books, self._sampler.window), mx.int32)

    def add(self, sequence: Sequence) -> Iterator[None]:
        """Prefill in slices, pausing after each. The last row is left to the next step."""
        rows, window = sequence.rows(), self._sampler.window
        for start in range(0, len(rows) - 1, PREFILL_ROWS):
            self.prefill(sequence, rows, range(start, min(start + PREFILL_ROWS, len(rows) - 1)))
            yield
        # The padding id is never penalised, so it stands for no history.
        padding = self._trunk.config.audio_pad_id
        history = np.pad(sequence.codes, ((window, 0), (0, 0)), constant_values=padding)[-window:]
        self._rows = mx.concatenate([self._rows, mx.array(rows[-1:])])
        self._history = mx.concatenate([self._history, mx.array(history.T[None])])
        self.slots.append(Slot(sequence, sequence.steps))

    def prefill(self, sequence: Sequence, rows: Rows, positions: range) -> None:
        has_speaker = sequence.speaker is not None and positions.start == 0
        self._trunk(
            mx.array(rows[positions.start : positions.stop]),
            positions,
            self.cache.prefill(len(self.slots), positions),
            mx.array(np.asarray(sequence.speaker)) if has_speaker else None,
        )
        mx.async_eval(self.cache.arrays())

    def remove(self, index: int) -> Sequence:
        order = list(range(len(self.slots)))
        order[index] = order[-1]
        order.pop()
        removed = self.slots[index]
        self.slots = [self.slots[kept] for kept in order]
        self.cache.remove(index)
        kept_rows = mx.array(order, mx.uint32)
        self._rows, self._history = self._rows[kept_rows], self._history[kept_rows]
        return removed.sequence

    def build_step(self) -> Step:
        positions = [slot.position for slot in self.slots]
        draws = np.stack([slot.sequence.draws[slot.step] for slot in self.slots])
        hidden, routes = self._trunk(self._rows, positions, self.cache.step(positions))
        codes, self._rows, self._history = self._sample(hidden, self._history, mx.array(draws))
        for slot in self.slots:
            slot.step += 1
        return Step([slot.sequence for slot in self.slots], codes, routes)

    def carried(self) -> list[mx.array]:
        """Return the state to evaluate in each step, or it would pin a buffer for every step."""
        return [self._rows, self._history]

    def queue_step(self) -> Step:
        step = self.build_step()
        mx.async_eval(step.codes, self.carried())
        return step

    def _next_codes(
        self, hidden: mx.array, history: mx.array, draws: mx.array
    ) -> tuple[mx.array, mx.array, mx.array]:
        """Return the sampled codes, the next input rows, and the history with the codes in it."""
        codes = self._sampler(self._trunk.logits(hidden), history, draws)
        no_text = mx.broadcast_to(self._trunk.config.text_vocab, (len(codes), 1))
        history = mx.concatenate([history[..., 1:], codes[..., None]], axis=-1)
        return codes, mx.concatenate([codes, no_text], axis=1), history

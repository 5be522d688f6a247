"""Track one chunk's generation: its rows so far, and when it stops."""

import numpy as np
from numpy.typing import NDArray

from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.prompt import Rows
from zbook.engines.zonos2.sampler import NOT_A_NUMBER

# Speech never repeats its codes for four seconds. A stuck model does, and so does dead air.
_LOOP_STEPS, _LONGEST_PERIOD, _LOOP_SHARE, _LOOP_CHECK_EVERY = 344, 172, 0.85, 43


class Sequence:
    def __init__(
        self,
        config: TrunkConfig,
        prompt: Rows,
        speaker: NDArray[np.float32] | None,
        *,
        seed: int,
        expected_steps: int,
        max_steps: int,
    ) -> None:
        self._config = config
        self.prompt, self.speaker = prompt, speaker
        self.expected_steps = expected_steps
        self.last_step = max_steps
        """This is the number of rows that there will be, as far as is known."""
        self.eos_frame: int | None = None
        self.overflowed = False
        self.ignores_end = False
        """This is set for timing, where a chance end would shrink the batch."""
        self.steps = 0
        self._codes = np.empty((max_steps, config.n_codebooks), np.int32)
        self.draws = np.random.default_rng(seed).random(self._codes.shape, np.float32)
        """These are drawn for every step now, so neither the batch nor a stop changes them."""

    @property
    def codes(self) -> Rows:
        """Return the generated rows, with each codebook still delayed by its index."""
        return self._codes[: self.steps]

    @property
    def is_finished(self) -> bool:
        return self.steps >= self.last_step

    @property
    def length(self) -> int:
        return len(self.prompt) + self.steps

    def overflow(self) -> None:
        """Note that the arithmetic failed. No frame is kept, and the sequence ends soon."""
        self.overflowed, self.eos_frame = True, 0

    def append(self, codes: list[int]) -> None:
        step, books = self.steps, self._config.n_codebooks
        self._codes[step] = codes
        self.steps += 1
        if NOT_A_NUMBER in codes:
            self.overflow()
        elif self.eos_frame is None and self._config.eoa_id in codes and not self.ignores_end:
            highest_book = books - 1 - codes[::-1].index(self._config.eoa_id)
            self.eos_frame = max(0, step - highest_book)
        if self.eos_frame is not None or (
            self.steps % _LOOP_CHECK_EVERY == 0 and not self.ignores_end and self._is_looping()
        ):
            self.last_step = min(self.last_step, self.steps + books)

    def save(self) -> bytes:
        """Return the codes as bytes. The cache and the random draws follow from them."""
        return self.codes.astype("<i2").tobytes()

    def restore(self, saved: bytes) -> None:
        for codes in np.frombuffer(saved, "<i2").reshape(-1, self._config.n_codebooks).tolist():
            if not self.is_finished:
                self.append(codes)

    def _is_looping(self) -> bool:
        """Return whether the coarsest codes have repeated for seconds, with any short period."""
        coarse = self.codes[-_LOOP_STEPS - _LONGEST_PERIOD :, 0]
        if len(coarse) < _LOOP_STEPS + _LONGEST_PERIOD:
            return False
        shifted = np.lib.stride_tricks.sliding_window_view(coarse, _LOOP_STEPS)
        return bool((shifted[:-1] == shifted[-1]).mean(axis=1).max() >= _LOOP_SHARE)

    def rows(self) -> Rows:
        """Return all that the trunk reads: the prompt, and then what it generated."""
        fed_back = np.pad(self.codes, ((0, 0), (0, 1)), constant_values=self._config.text_vocab)
        return np.concatenate([self.prompt, fed_back])

    def frames(self) -> Rows:
        """Return the complete frames before the end, with the delay undone."""
        books = np.arange(self._config.n_codebooks)
        count = max(0, self.steps - books[-1])
        if self.eos_frame is not None:
            count = min(count, self.eos_frame)
        frames = self._codes[np.arange(count)[:, None] + books, books]
        return np.minimum(frames, self._config.codebook_size - 1)

"""Choose the next codes for a whole batch, on the device."""

import mlx.core as mx

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.seam import Backend
from zbook.engines.zonos2.config import TrunkConfig

NOT_A_NUMBER = -1
"""This code is given where the trunk overflowed, which spoils every logit of the row."""

# Keeps a draw below the total, however a parallel running sum was rounded.
_JUST_UNDER_ONE = 1 - 1e-5


class Sampler:
    """This draws codes from logits [..., codebooks, ids] and a history [..., codebooks, window]."""

    def __init__(self, config: TrunkConfig, settings: Sampling, backend: Backend) -> None:
        self._settings, self._backend = settings, backend
        self._first_special_id = config.codebook_size
        self.window = max(1, settings.repetition_window)
        self._has_penalty = settings.repetition_penalty > 1 and settings.repetition_window > 0
        books = settings.repetition_codebooks
        penalised = [[books < 0 or book < books] for book in range(config.n_codebooks)]
        self._is_penalised = mx.array(penalised)

    def __call__(self, logits: mx.array, history: mx.array, draws: mx.array) -> mx.array:
        """Return a code for each codebook, given a uniform random number for each in `draws`."""
        chosen = self._choose(self.penalise(logits, history), draws).astype(mx.int32)
        return mx.where(mx.isnan(logits[..., 0]), NOT_A_NUMBER, chosen)

    def _choose(self, logits: mx.array, draws: mx.array) -> mx.array:
        if self._settings.temperature == 0:
            return mx.argmax(logits, axis=-1)
        weights = self.weights(logits)
        running = mx.cumsum(weights, axis=-1)
        target = draws[..., None] * _JUST_UNDER_ONE * running[..., -1:]
        return mx.argmax((running >= target) & (weights > 0), axis=-1)

    def penalise(self, logits: mx.array, history: mx.array) -> mx.array:
        if not self._has_penalty:
            return logits
        penalty = self._settings.repetition_penalty
        seen = mx.take_along_axis(logits, history, axis=-1)
        lowered = mx.where(seen > 0, seen / penalty, seen * penalty)
        applies = self._is_penalised & (history < self._first_special_id)
        # An id that occurs twice is written twice with the same value, so it is penalised once.
        return mx.put_along_axis(logits, history, mx.where(applies, lowered, seen), axis=-1)

    def weights(self, logits: mx.array) -> mx.array:
        """Return each id's chance relative to the likeliest, which no filter drops."""
        settings = self._settings
        below_best = logits - logits.max(axis=-1, keepdims=True)
        weights = self._backend.exp(below_best / settings.temperature)
        floor = mx.array(min(settings.min_p, 1.0))
        if 0 < settings.top_k < logits.shape[-1]:
            kth = self._backend.kth_largest(weights, settings.top_k)
        else:
            kth = mx.array(0.0)
        if 0 < settings.top_p < 1:
            ranked = mx.sort(weights * (weights >= kth), axis=-1)[..., ::-1]
            before = mx.cumsum(ranked, axis=-1, inclusive=False)
            is_kept = before <= settings.top_p * ranked.sum(axis=-1, keepdims=True)
            floor = mx.maximum(floor, mx.where(is_kept, ranked, 1).min(axis=-1, keepdims=True))
        return weights * (weights >= mx.maximum(floor, kth))

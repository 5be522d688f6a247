"""Choose the next codes for a whole batch, on the device."""

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.interface import Backend, Tensor
from zbook.engines.zonos2.config import TrunkConfig

NOT_A_NUMBER = -1
"""This code is given where the trunk overflowed, which spoils every logit of the row."""

# Keeps a draw below the total, however a parallel running sum was rounded.
_JUST_UNDER_ONE = 1 - 1e-5


class Sampler:
    """This draws codes from logits [..., codebooks, ids] and a history [..., codebooks, window]."""

    def __init__(self, config: TrunkConfig, settings: Sampling, backend: Backend) -> None:
        self._settings, self._backend, self._xp = settings, backend, backend.xp
        self._first_special_id = config.codebook_size
        self.window = max(1, settings.repetition_window)
        self._has_penalty = settings.repetition_penalty > 1 and settings.repetition_window > 0
        books = settings.repetition_codebooks
        penalised = [[books < 0 or book < books] for book in range(config.n_codebooks)]
        self._is_penalised = self._xp.array(penalised)

    def __call__(self, logits: Tensor, history: Tensor, draws: Tensor) -> Tensor:
        """Return a code for each codebook, given a uniform random number for each in `draws`."""
        xp = self._xp
        chosen = self._choose(self.penalise(logits, history), draws).astype(xp.int32)
        return xp.where(xp.isnan(logits[..., 0]), NOT_A_NUMBER, chosen)

    def _choose(self, logits: Tensor, draws: Tensor) -> Tensor:
        xp = self._xp
        if self._settings.temperature == 0:
            return xp.argmax(logits, axis=-1)
        weights = self.weights(logits)
        running = xp.cumsum(weights, axis=-1)
        target = draws[..., None] * _JUST_UNDER_ONE * running[..., -1:]
        return xp.argmax((running >= target) & (weights > 0), axis=-1)

    def penalise(self, logits: Tensor, history: Tensor) -> Tensor:
        if not self._has_penalty:
            return logits
        xp, penalty = self._xp, self._settings.repetition_penalty
        seen = xp.take_along_axis(logits, history, axis=-1)
        lowered = xp.where(seen > 0, seen / penalty, seen * penalty)
        values = xp.where(self._is_penalised & (history < self._first_special_id), lowered, seen)
        # An id that occurs twice is written twice with the same value, so it is penalised once.
        return self._backend.put_along_axis(logits, history, values, axis=-1)

    def weights(self, logits: Tensor) -> Tensor:
        """Return each id's chance relative to the likeliest, which no filter drops."""
        xp, settings = self._xp, self._settings
        weights = xp.exp((logits - logits.max(axis=-1, keepdims=True)) / settings.temperature)
        floor, kth = xp.array(min(settings.min_p, 1.0), xp.float32), 0.0
        if 0 < settings.top_k < logits.shape[-1]:
            kth = xp.partition(weights, -settings.top_k, axis=-1)[..., -settings.top_k, None]
        if 0 < settings.top_p < 1:
            ranked = xp.sort(weights * (weights >= kth), axis=-1)[..., ::-1]
            before = xp.cumsum(ranked, axis=-1) - ranked
            is_kept = before <= settings.top_p * ranked.sum(axis=-1, keepdims=True)
            floor = xp.maximum(floor, xp.where(is_kept, ranked, 1).min(axis=-1, keepdims=True))
        return weights * (weights >= xp.maximum(floor, kth))

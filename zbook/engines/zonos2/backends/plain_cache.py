"""Keep keys and values in one array for each layer, and write them in place."""

from collections.abc import Sequence

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.seam import CACHE_BLOCK, Span, round_up
from zbook.engines.zonos2.config import TrunkConfig

_SLOT_BLOCK = 4


class PlainCache:
    def __init__(self, config: TrunkConfig, dtype: mx.Dtype) -> None:
        shape = (2, 0, config.n_kv_heads, 0, config.head_dim)
        self.layers = [mx.zeros(shape, dtype) for _ in range(config.n_layers)]
        """[keys then values, slots, heads, positions, head size]"""
        self._position_bytes = 2 * config.n_layers * shape[2] * shape[4] * dtype.size
        self._lengths: list[int] = []

    def prefill(self, slot: int, positions: range) -> Span:
        self._hold([*self._lengths[:slot], positions.stop])
        return _Prefill(self, slot, positions)

    def step(self, positions: Sequence[int]) -> Span:
        self._hold([position + 1 for position in positions])
        return _Step(self, positions)

    def remove(self, slot: int) -> None:
        length = self._lengths.pop()
        last = len(self._lengths)
        if slot != last:
            self._lengths[slot] = length
            # A slice would share its buffer, and the write would then copy the whole array.
            moved = [mx.take(array, mx.array([last]), axis=1) for array in self.layers]
            mx.eval(moved)
            for array, row in zip(self.layers, moved, strict=True):
                array[:, slot : slot + 1] = row
        # Where masking multiplies by zero, a NaN left by an overflow would spoil the next chunk.
        for array in self.layers:
            array[:, last : last + 1] = 0
        mx.async_eval(self.layers)

    def trim(self) -> None:
        self._resize(*_shape_for(self._lengths))

    def bytes_for(self, lengths: Sequence[int]) -> int:
        slots, capacity = _shape_for(lengths)
        return slots * capacity * self._position_bytes

    def arrays(self) -> list[mx.array]:
        return self.layers

    def attend(
        self, layer: int, queries: mx.array, slots: slice, length: int, mask: mx.array | str | None
    ) -> mx.array:
        keys, values = (self.layers[layer][half, slots, :, :length] for half in (0, 1))
        scale = queries.shape[-1] ** -0.5
        return mx.fast.scaled_dot_product_attention(queries, keys, values, scale=scale, mask=mask)

    def _hold(self, lengths: list[int]) -> None:
        self._lengths = lengths
        slots, capacity = _shape_for(lengths)
        _, held_slots, _, held_capacity, _ = self.layers[0].shape
        if slots > held_slots or capacity > held_capacity:
            self._resize(slots, capacity)

    def _resize(self, slots: int, capacity: int) -> None:
        for layer in range(len(self.layers)):
            kept = self.layers[layer][:, :slots, :, :capacity]
            # A padded copy, since a mere slice would keep the whole of the old array.
            added = (0, slots - kept.shape[1], 0, capacity - kept.shape[3], 0)
            self.layers[layer] = mx.pad(kept, [(0, after) for after in added])
            # One at a time, so that the old and the new cache never exist whole together.
            mx.eval(self.layers[layer])
        mx.clear_cache()


def _shape_for(lengths: Sequence[int]) -> tuple[int, int]:
    slots = len(lengths) if len(lengths) < _SLOT_BLOCK else round_up(len(lengths), _SLOT_BLOCK)
    return slots, round_up(max(lengths, default=0), CACHE_BLOCK)


class _Prefill:
    def __init__(self, cache: PlainCache, slot: int, positions: range) -> None:
        self._cache, self._slot, self._positions = cache, slice(slot, slot + 1), positions

    def store(self, layer: int, keys_values: mx.array) -> None:
        rows = slice(self._positions.start, self._positions.stop)
        self._cache.layers[layer][:, self._slot, :, rows] = keys_values.transpose(1, 2, 0, 3)[
            :, None
        ]

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        queries = queries.swapaxes(0, 1)[None]
        attended = self._cache.attend(layer, queries, self._slot, self._positions.stop, "causal")
        return attended.squeeze(0).swapaxes(0, 1)


class _Step:
    def __init__(self, cache: PlainCache, positions: Sequence[int]) -> None:
        self._cache = cache
        at = np.asarray(positions)[:, None, None]
        self._slots, self._longest = slice(len(at)), int(at.max()) + 1
        slots, halves, heads = np.ogrid[: len(at), :2, : cache.layers[0].shape[2]]
        self._place = tuple(
            mx.array(index.astype(np.uint32)) for index in (halves, slots, heads, at)
        )
        # Metal's fused kernel reads no masked key, so a short row costs only its own length.
        is_seen = np.arange(self._longest) <= at[..., None]
        self._mask = None if is_seen.all() else mx.array(is_seen)  # type: ignore[arg-type]

    def store(self, layer: int, keys_values: mx.array) -> None:
        self._cache.layers[layer][self._place] = keys_values

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        queries = queries[:, :, None]
        return self._cache.attend(layer, queries, self._slots, self._longest, self._mask).squeeze(2)

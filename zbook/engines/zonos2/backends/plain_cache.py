"""Keep keys and values in one array for each layer, and write them in place.

Attention wants a rectangle, but sequences differ in length. So a few of them share each row of it,
called a lane, and take its pages as they grow. Their queries go in together, and a mask shows each
only its own keys. Keys carry their positions with them, so their order does not matter.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.interface import Span, round_up
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.memory import has_gpu
from zbook.engines.zonos2.placement import LANE_STEP

PAGE = 64


def fewest_queries() -> int:
    """Return 2 on CUDA, whose fused kernels refuse a mask for a single query."""
    return 2 if has_gpu() and not mx.metal.is_available() else 1


@dataclass
class _Pages:
    """These are one sequence's pages, in the order of its positions."""

    lane: int
    numbers: list[int] = field(default_factory=list)

    def columns(self, positions: range) -> mx.array:
        page, offset = np.divmod(positions, PAGE)
        return mx.array(np.array(self.numbers)[page] * PAGE + offset, mx.uint32)


class PlainCache:
    def __init__(self, config: TrunkConfig, dtype: mx.Dtype) -> None:
        shape = (2, 0, config.n_kv_heads, 0, config.head_dim)
        self._layers = [mx.zeros(shape, dtype) for _ in range(config.n_layers)]
        """Each has the shape [keys then values, lanes, heads, columns, head size]."""
        self._heads = config.n_heads
        self._slots: list[_Pages] = []

    def prefill(self, slot: int, positions: range, lane: int = 0) -> Span:
        if slot == len(self._slots):
            self._slots.append(_Pages(lane))
        self._extend(self._slots[slot], positions.stop)
        self._grow()
        return _PrefillSpan(self._layers, self._slots[slot], positions)

    def step(self, positions: Sequence[int]) -> Span:
        for pages, position in zip(self._slots, positions, strict=True):
            self._extend(pages, position + 1)
        self._grow()
        return _StepSpan(self._layers, self._slots, positions, self._used(), self._heads)

    def remove(self, slot: int) -> None:
        self._slots[slot] = self._slots[-1]
        self._slots.pop()

    def trim(self) -> None:
        self._resize(*self._used())

    def arrays(self) -> list[mx.array]:
        return self._layers

    def _extend(self, pages: _Pages, length: int) -> None:
        if (missing := -(-length // PAGE) - len(pages.numbers)) > 0:
            taken = {n for other in self._slots if other.lane == pages.lane for n in other.numbers}
            pages.numbers += islice((n for n in count() if n not in taken), missing)

    def _used(self) -> tuple[int, int]:
        """Return the lanes and columns in use. Columns are rounded, so that shapes are few."""
        lanes = max((pages.lane + 1 for pages in self._slots), default=0)
        last_page = max((max(pages.numbers) for pages in self._slots), default=-1)
        return lanes, round_up((last_page + 1) * PAGE, LANE_STEP)

    def _grow(self) -> None:
        (lanes, columns), (_, held_lanes, _, held_columns, _) = self._used(), self._layers[0].shape
        if lanes > held_lanes or columns > held_columns:
            self._resize(max(lanes, held_lanes), max(columns, held_columns))

    def _resize(self, lanes: int, columns: int) -> None:
        for layer in range(len(self._layers)):
            kept = self._layers[layer][:, :lanes, :, :columns]
            # A padded copy, since a mere slice would keep the whole of the old array.
            added = (0, lanes - kept.shape[1], 0, columns - kept.shape[3], 0)
            self._layers[layer] = mx.pad(kept, [(0, after) for after in added])
            # One at a time, so that the old and the new cache never exist whole together.
            mx.eval(self._layers[layer])
        mx.clear_cache()


class _PrefillSpan:
    def __init__(self, layers: list[mx.array], pages: _Pages, positions: range) -> None:
        self._layers, self._lane = layers, mx.array([pages.lane], mx.uint32)
        self._columns = pages.columns(positions)
        self._earlier = pages.columns(range(positions.start)) if positions.start else None

    def store(self, layer: int, keys_values: mx.array) -> None:
        self._layers[layer][:, self._lane, :, self._columns] = _finite(keys_values)
        # Attention takes them as they came, so that an overflow in a prompt shows in its result.
        self._seen = keys_values
        if self._earlier is not None:
            earlier = self._layers[layer][:, self._lane, :, self._earlier]
            self._seen = mx.concatenate([earlier, keys_values.astype(earlier.dtype)])

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        seen = self._seen.transpose(1, 2, 0, 3)
        attended = _attention(queries.swapaxes(0, 1)[None], seen[:1], seen[1:], "causal")
        return attended.squeeze(0).swapaxes(0, 1)


class _StepSpan:
    def __init__(
        self,
        layers: list[mx.array],
        slots: list[_Pages],
        positions: Sequence[int],
        used: tuple[int, int],
        heads: int,
    ) -> None:
        self._layers, (self._lanes, self._columns) = layers, used
        sharing = Counter(pages.lane for pages in slots)
        grid = np.zeros((self._lanes, max(fewest_queries(), *sharing.values())), np.uint32)
        is_seen = np.zeros((*grid.shape, self._columns // PAGE, PAGE), bool)
        places = np.zeros((3, len(slots), 1, 1), np.uint32)
        for slot, (pages, position) in enumerate(zip(slots, positions, strict=True)):
            sharing[pages.lane] -= 1
            lane, query, (page, offset) = pages.lane, sharing[pages.lane], divmod(position, PAGE)
            grid[lane, query] = slot
            is_seen[lane, query, pages.numbers[:page]] = True
            is_seen[lane, query, pages.numbers[page], : offset + 1] = True
            places[:, slot, 0, 0] = lane, query, pages.numbers[page] * PAGE + offset
        lanes, queries, columns = map(mx.array, places)
        halves, key_heads = _numbers(2)[:, None], _numbers(layers[0].shape[2])
        self._place = halves, lanes, key_heads, columns
        self._to_grid = mx.array(grid[:, None]), _numbers(heads)[:, None]
        self._from_grid = lanes.squeeze(2), _numbers(heads), queries.squeeze(2)
        self._mask = mx.array(is_seen.reshape(self._lanes, 1, -1, self._columns))

    def store(self, layer: int, keys_values: mx.array) -> None:
        self._layers[layer][self._place] = _finite(keys_values)

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        array = self._layers[layer]
        keys, values = (array[half, : self._lanes, :, : self._columns] for half in (0, 1))
        return _attention(queries[self._to_grid], keys, values, self._mask)[self._from_grid]


def _numbers(stop: int) -> mx.array:
    return mx.array(np.arange(stop, dtype=np.uint32))


def _attention(
    queries: mx.array, keys: mx.array, values: mx.array, mask: mx.array | str
) -> mx.array:
    scale = queries.shape[-1] ** -0.5
    return mx.fast.scaled_dot_product_attention(queries, keys, values, scale=scale, mask=mask)


@partial(mx.compile, shapeless=True)
def _finite(x: mx.array) -> mx.array:
    """Return x with zeros for what overflowed. A mask may multiply by zero, which keeps a NaN."""
    return mx.where(mx.abs(x) < float("inf"), x, 0)

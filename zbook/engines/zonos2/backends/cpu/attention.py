"""Attend over a bfloat16 cache. Each sequence owns a list of blocks, so none is ever copied.

A block is [layers, key heads, keys then values]. Both are stored as panels: keys with positions
side by side, values with channels side by side.
"""

from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np
from numba import carray, get_num_threads, prange

from zbook.engines.zonos2.backends.cpu.arrays import (
    Array,
    address,
    aligned_zeros,
    exp,
    f32,
    floats,
    narrow,
    scratch,
    to_bf16,
    to_mlx,
)
from zbook.engines.zonos2.backends.cpu.target import PANEL
from zbook.engines.zonos2.backends.cpu.tiles import add_product, kernel, parallel_kernel
from zbook.engines.zonos2.backends.cpu.vectors import claim, largest, pointer
from zbook.engines.zonos2.backends.seam import CACHE_BLOCK, Span, round_up
from zbook.engines.zonos2.config import TrunkConfig

_NO_SCORE = f32(-1e30)


class BlockCache:
    def __init__(self, config: TrunkConfig) -> None:
        part = CACHE_BLOCK * round_up(config.head_dim, PANEL)
        self._block_shape = (config.n_layers, config.n_kv_heads, 2, part)
        self._block_bytes = 2 * int(np.prod(self._block_shape))
        self._slots: list[list[Array]] = []

    def prefill(self, slot: int, positions: range) -> Span:
        if slot == len(self._slots):
            self._slots.append([])
        addresses = self._addresses([slot], [positions[-1]])
        return _Span(self._block_shape, addresses.repeat(len(positions), axis=0), positions)

    def step(self, positions: Sequence[int]) -> Span:
        addresses = self._addresses(range(len(positions)), positions)
        return _Span(self._block_shape, addresses, positions)

    def remove(self, slot: int) -> None:
        self._slots[slot] = self._slots[-1]
        self._slots.pop()

    def trim(self) -> None:
        """Do nothing, as a sequence's blocks are freed with it."""

    def bytes_for(self, lengths: Sequence[int]) -> int:
        return sum(-(-length // CACHE_BLOCK) for length in lengths) * self._block_bytes

    def arrays(self) -> list[mx.array]:
        return []

    def _addresses(self, slots: Sequence[int], positions: Sequence[int]) -> Array:
        table = np.zeros((len(slots), max(positions) // CACHE_BLOCK + 1), np.int64)
        for row, slot, position in zip(table, slots, positions, strict=True):
            blocks = self._slots[slot]
            while len(blocks) <= position // CACHE_BLOCK:
                blocks.append(aligned_zeros(self._block_shape, np.uint16))
            row[: len(blocks)] = [block.ctypes.data for block in blocks]
        return table


class _Span:
    def __init__(self, shape: tuple[int, ...], blocks: Array, positions: Sequence[int]) -> None:
        _, self._heads, _, self._part = shape
        self._blocks, self._positions = blocks, np.asarray(positions, np.int64)

    def store(self, layer: int, keys_values: mx.array) -> None:
        _store(self._in_layer(layer), self._positions, self._part, floats(keys_values))

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        out = np.empty(queries.shape, f32)
        shape = (len(queries), self._heads, -1, queries.shape[-1])
        _attend(
            self._in_layer(layer),
            self._positions,
            self._part,
            floats(queries).reshape(shape),
            out.reshape(shape),
            get_num_threads(),
        )
        return to_mlx(out)

    def _in_layer(self, layer: int) -> Array:
        return self._blocks + layer * self._heads * 4 * self._part


@parallel_kernel
def _store(blocks: Array, positions: Array, part: int, keys_values: Array) -> None:
    rows, _, heads, size = keys_values.shape
    for row in prange(rows):
        block, place = divmod(positions[row], CACHE_BLOCK)
        stored = carray(pointer(blocks[row, block]), (heads, 2, part), np.uint16)
        key_start = place // PANEL * size * PANEL + place % PANEL * 2
        value_start = place // 2 * 2 * PANEL + place % 2
        for head in range(heads):
            for i in range(size):
                key_at = key_start + i // 2 * 2 * PANEL + i % 2
                value_at = value_start + i // PANEL * CACHE_BLOCK * PANEL + i % PANEL * 2
                stored[head, 0, key_at] = to_bf16(keys_values[row, 0, head, i])
                stored[head, 1, value_at] = to_bf16(keys_values[row, 1, head, i])


@kernel
def _weigh(
    scores: Array, count: int, scale: Any, running: Array, weights: Array, sums: Array
) -> None:
    """Add one block to a running softmax, which holds each head's top score and total weight."""
    for head in range(len(scores)):
        for i in range(count, CACHE_BLOCK):
            scores[head, i] = _NO_SCORE
        highest = max(running[head, 0], largest(address(scores[head]), CACHE_BLOCK))
        total = f32(0)
        for i in range(CACHE_BLOCK):
            weight = exp((scores[head, i] - highest) * scale)
            weights[head, i], scores[head, i] = to_bf16(weight), 0
            total += weight
        fade = exp((running[head, 0] - highest) * scale)
        running[head, 0], running[head, 1] = highest, running[head, 1] * fade + total
        for i in range(sums.shape[1]):
            sums[head, i] *= fade


@kernel
def _attend_tasks(
    blocks: Array, positions: Array, part: int, queries: Array, out: Array, counter: Array
) -> None:
    rows, heads, group, size = queries.shape
    scale, width = f32(size**-0.5), part // CACHE_BLOCK
    scores, sums, running = scratch(group, CACHE_BLOCK), scratch(group, width), scratch(group, 2)
    query, weights = np.empty(group * size, np.uint16), np.empty(scores.shape, np.uint16)
    scores[:] = 0
    while True:
        task = claim(counter)
        if task >= rows * heads:
            return
        head, row = divmod(task, rows)
        narrow(queries[row, head].ravel(), query)
        sums[:] = 0
        running[:, 0], running[:, 1] = _NO_SCORE, 0
        for start in range(0, positions[row] + 1, CACHE_BLOCK):
            keys = blocks[row, start // CACHE_BLOCK] + head * 4 * part
            count = min(CACHE_BLOCK, positions[row] + 1 - start)
            for at in range(0, count, PANEL):
                x, panel, target = address(query), keys + 2 * at * size, address(scores) + 4 * at
                add_product(16, group, x, 2 * size, panel, size // 2, target, 4 * CACHE_BLOCK)
            _weigh(scores, count, scale, running, weights, sums)
            x, pairs = address(weights), (count + 1) // 2
            for at in range(0, width, PANEL):
                panel, target = keys + 2 * (part + at * CACHE_BLOCK), address(sums) + 4 * at
                add_product(16, group, x, 2 * CACHE_BLOCK, panel, pairs, target, 4 * width)
        for member in range(group):
            for i in range(size):
                out[row, head, member, i] = sums[member, i] / running[member, 1]


@parallel_kernel
def _attend(
    blocks: Array, positions: Array, part: int, queries: Array, out: Array, threads: int
) -> None:
    counter = np.zeros(1, np.int64)
    for _ in prange(threads):
        _attend_tasks(blocks, positions, part, queries, out, counter)

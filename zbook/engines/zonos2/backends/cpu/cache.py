"""Keep each sequence's keys and values in blocks of its own, so that none is ever copied.

A block holds BLOCK positions as [layers, key heads]. It is filled in bfloat16. In an 8-bit cache,
a full block is then packed to bytes with a range for each channel, so that a few large channels do
not blur the others. A query sees its own block in bfloat16 and earlier ones packed, in a prompt as
in a step, so an interruption changes no result.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np
from numba import get_num_threads

from zbook.engines.zonos2.backends.cpu import attention
from zbook.engines.zonos2.backends.cpu.arrays import Array, aligned, f32, floats
from zbook.engines.zonos2.backends.cpu.attention import BLOCK, head_bytes
from zbook.engines.zonos2.backends.interface import Span
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.placement import CacheCost


def _block_bytes(config: TrunkConfig, bits: int) -> int:
    return config.n_layers * config.n_kv_heads * head_bytes(config.head_dim, bits)


def cache_cost(config: TrunkConfig, bits: int) -> CacheCost:
    full = _block_bytes(config, bits)
    return CacheCost(full // BLOCK, -(-BLOCK * _block_bytes(config, 16) // full))


@dataclass
class _Blocks:
    """These are one sequence's blocks."""

    full: Array
    """This has space for the longest sequence. The system gives it memory only as it is filled."""
    open: Array
    """This is the block that is being filled, if the full ones are packed."""


class BlockCache:
    def __init__(self, config: TrunkConfig, bits: int) -> None:
        self._config, self._bits = config, bits
        self._slots: list[_Blocks] = []

    def prefill(self, slot: int, positions: range, lane: int = 0) -> Span:
        if slot == len(self._slots):
            shape = (-(-self._config.max_seqlen // BLOCK), _block_bytes(self._config, self._bits))
            self._slots.append(_Blocks(aligned(np.zeros, shape, np.uint8), self._new_open_block()))
        blocks = self._slots[slot]
        # Each block that these rows touch is open until the pass is over.
        opened = {positions.start // BLOCK: blocks.open}
        for number in range(positions.start // BLOCK + 1, positions[-1] // BLOCK + 1):
            opened[number] = blocks.open = self._new_open_block()
        return self._span([_Blocks(blocks.full, opened[p // BLOCK]) for p in positions], positions)

    def step(self, positions: Sequence[int]) -> Span:
        return self._span(list(self._slots), positions)

    def remove(self, slot: int) -> None:
        self._slots[slot] = self._slots[-1]
        self._slots.pop()

    def trim(self) -> None:
        """Do nothing, as a sequence's blocks are freed with it."""

    def arrays(self) -> list[mx.array]:
        return []

    def _new_open_block(self) -> Array:
        return aligned(np.zeros, (_block_bytes(self._config, 16) * (self._bits == 8),), np.uint8)

    def _span(self, rows: list[_Blocks], positions: Sequence[int]) -> Span:
        table = np.empty((len(rows), 4), np.int64)
        for row, blocks, position in zip(table, rows, positions, strict=True):
            own = blocks.open if self._bits == 8 else blocks.full[position // BLOCK]
            row[:] = position, own.ctypes.data, blocks.full.ctypes.data, blocks.full.strides[0]
        return _BlockSpan(table, self._bits, self._config.n_kv_heads, rows)


@dataclass
class _BlockSpan:
    table: Array
    """For each row: its position, the addresses of its own and first block, and a block's bytes."""
    bits: int
    heads: int
    blocks: list[_Blocks]
    """These keep the addresses valid."""

    def store(self, layer: int, keys_values: Array) -> None:
        attention.store(self.table, self.bits, layer, floats(keys_values))

    def attend(self, layer: int, queries: Array) -> Array:
        grouped = floats(queries).reshape(len(queries), self.heads, -1, queries.shape[-1])
        out = np.empty(grouped.shape, f32)
        attention.attend(self.table, self.bits, layer, grouped, out, get_num_threads())
        return out.reshape(queries.shape)

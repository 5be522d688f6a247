"""Generate the inner loop of every product: a few rows of input against one panel of weights.

A panel holds its output columns side by side for each input, so it is read once, in order.
"""

from functools import partial
from typing import Any

import numba
from numba.core import cgutils

from zbook.engines.zonos2.backends.cpu.target import (
    FLOAT_ROWS,
    FLOAT_VECTORS,
    LANES,
    PANEL,
    ROWS,
    VECTORS,
)
from zbook.engines.zonos2.backends.cpu.vectors import (
    FLOATS,
    VECTOR_BYTES,
    WORDS,
    Emitter,
    Value,
    centre,
    tile_function,
)

GROUP = 64
"""So many inputs share a scale, in the weights and in the activations."""

INPUT_GROUP_BYTES = GROUP + 8
"""A quantised group of activations holds its bytes, its scale and the sum of its values."""

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"},
}
kernel = numba.njit(**_OPTIONS)
parallel_kernel = numba.njit(parallel=True, **_OPTIONS)


def _emit_float(
    e: Emitter,
    rows: int,
    x: Value,
    x_stride: Value,
    panel: Value,
    depth: Value,
    out: Value,
    out_stride: Value,
    *,
    is_bf16: bool,
) -> None:
    """Emit out += x @ panel. In bfloat16, a word of either holds two neighbouring inputs."""
    kind, vectors = (WORDS, VECTORS) if is_bf16 else (FLOATS, FLOAT_VECTORS)
    add = e.add_pair_products if is_bf16 else e.add_product
    sums = e.variables(FLOATS, rows, vectors)
    with cgutils.for_range(e.builder, depth) as loop:
        at = e.offset(panel, loop.index, vectors * VECTOR_BYTES)
        e.prefetch(at, vectors * VECTOR_BYTES)
        weights = [e.load(kind, at, v * VECTOR_BYTES) for v in range(vectors)]
        for row in range(rows):
            value = e.broadcast(kind, e.offset(e.offset(x, row, x_stride), loop.index, 4))
            for total, weight in zip(sums[row], weights, strict=True):
                e.update(total, add, weight, value)
    for row in range(rows):
        for v, total in enumerate(sums[row]):
            at = e.offset(e.offset(out, row, out_stride), v * VECTOR_BYTES)
            e.store(e.builder.fadd(e.load(FLOATS, at), e.builder.load(total)), at)


def _emit_quantized(
    e: Emitter,
    rows: int,
    x: Value,
    x_stride: Value,
    panel: Value,
    groups: Value,
    out: Value,
    out_stride: Value,
    *,
    bits: int,
) -> None:
    """Emit out += x @ panel. A group of the panel is its packed words, scales and offsets."""
    b, words = e.builder, GROUP * bits // 32
    row_bytes, nibbles = 4 * PANEL, WORDS(0x0F0F0F0F)
    with cgutils.for_range(b, groups) as group:
        start = e.offset(panel, group.index, (words + 1) * row_bytes)
        inputs = [
            e.offset(e.offset(x, row, x_stride), group.index, INPUT_GROUP_BYTES)
            for row in range(rows)
        ]
        dots = e.variables(WORDS, rows, VECTORS)
        with cgutils.for_range(b, groups.type(words)) as word:
            at = e.offset(start, word.index, row_bytes)
            e.prefetch(at, row_bytes)
            for half in range(8 // bits):
                weights = [e.load(WORDS, at, v * VECTOR_BYTES) for v in range(VECTORS)]
                if bits == 4:
                    weights = [b.and_(b.lshr(w, WORDS(4 * half)), nibbles) for w in weights]
                for row in range(rows):
                    four = e.broadcast(
                        WORDS, e.offset(inputs[row], word.index, 32 // bits), 4 * half
                    )
                    for dot, weight in zip(dots[row], weights, strict=True):
                        e.update(dot, e.add_dot, weight, four, bits)
        factors = e.offset(start, words * row_bytes)
        e.prefetch(factors, row_bytes)
        for v in range(VECTORS):
            scale, offset = (e.widen(factors, 2 * (v * LANES + n * PANEL)) for n in (0, 1))
            if centre(bits):
                offset = e.add_product(offset, scale, FLOATS(float(centre(bits))))
            for row in range(rows):
                dot = b.sitofp(b.load(dots[row][v]), FLOATS)
                x_scale, x_sum = (e.broadcast(FLOATS, inputs[row], GROUP + n) for n in (0, 4))
                # The whole-number sums fill the registers, so these sums live in memory.
                at = e.offset(e.offset(out, row, out_stride), v * VECTOR_BYTES)
                total = e.add_product(e.load(FLOATS, at), offset, x_sum)
                e.store(e.add_product(total, b.fmul(dot, scale), x_scale), at)


_float32_tile = tile_function(FLOAT_ROWS, partial(_emit_float, is_bf16=False))
_bf16_tile = tile_function(ROWS, partial(_emit_float, is_bf16=True))
_int8_tile = tile_function(ROWS, partial(_emit_quantized, bits=8))
_int4_tile = tile_function(ROWS, partial(_emit_quantized, bits=4))


@kernel
def add_product(
    bits: int, rows: int, x: int, x_stride: int, panel: int, depth: int, out: int, out_stride: int
) -> None:
    """Compute out += x @ panel, for weights of 32, 16, 8 or 4 bits.

    `depth` counts inputs for 32 bits, pairs of them for 16, and groups for the others.
    """
    tiles = -(-rows // (FLOAT_ROWS if bits == 32 else ROWS))
    for left in range(tiles, 0, -1):
        count = -(-rows // left)
        arguments = (x, x_stride, panel, depth, out, out_stride)
        if bits == 32:
            _float32_tile(count, arguments)
        elif bits == 16:
            _bf16_tile(count, arguments)
        elif bits == 8:
            _int8_tile(count, arguments)
        else:
            _int4_tile(count, arguments)
        rows -= count
        x += count * x_stride
        out += count * out_stride

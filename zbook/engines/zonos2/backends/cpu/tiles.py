"""Generate the inner loop of every product: a few rows of input against one panel of weights.

A panel holds its output columns side by side for each input, so it is read once, in order.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core import cgutils

from zbook.engines.zonos2.backends.cpu.target import (
    BF16_ROWS,
    FLOAT_ROWS,
    FLOAT_VECTORS,
    HAS_BYTE_DOT,
    INT4_ROWS,
    INT8_ROWS,
    INT16_ROWS,
    INT16_VECTORS,
    LANES,
    PANEL,
    VECTORS,
)
from zbook.engines.zonos2.backends.cpu.vectors import (
    FLOATS,
    HALVES,
    VECTOR_BYTES,
    WORDS,
    Emitter,
    Value,
    centre,
    tile_function,
)

GROUP = 64
"""So many inputs share a scale, in the weights and in the activations."""

INPUT_GROUP_BYTES = GROUP + 12
"""A group of inputs holds their bytes, their scale, their sum, and the start of 16-bit sums."""

INT16_GROUP = 96
"""So many inputs share a scale in a product of 16-bit integers."""
INT16_GROUP_BYTES = 2 * INT16_GROUP + 4
_INT16_UNROLL = 4

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp", "nnan", "ninf"},
}
kernel = numba.njit(**_OPTIONS)
# A call that is not inlined counts references to its arrays, which costs more than a short loop.
inline_kernel = numba.njit(forceinline=True, **_OPTIONS)
parallel_kernel = numba.njit(parallel=True, **_OPTIONS)


def _emit_step(
    e: Emitter,
    add: Callable[..., Value],
    sums: list[list[Value]],
    weights: list[Value],
    inputs: list[Value],
    kind: Any = WORDS,
) -> None:
    """Emit one step in depth: each row's sums gain the weights times the input at its address."""
    for totals, at in zip(sums, inputs, strict=True):
        value = e.broadcast(kind, at)
        for total, weight in zip(totals, weights, strict=True):
            e.update(total, add, weight, value)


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
        inputs = [e.offset(e.offset(x, row, x_stride), loop.index, 4) for row in range(rows)]
        _emit_step(e, add, sums, weights, inputs, kind)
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
    b, words, parts = e.builder, GROUP * bits // 32, 8 // bits
    row_bytes, is_summed_in_halves = 4 * PANEL, bits == 4 and not HAS_BYTE_DOT
    add = e.add_byte_pairs if is_summed_in_halves else partial(e.add_byte_dot, bits=bits)
    with cgutils.for_range(b, groups) as group:
        start = e.offset(panel, group.index, (words + 1) * row_bytes)
        inputs = [
            e.offset(e.offset(x, row, x_stride), group.index, INPUT_GROUP_BYTES)
            for row in range(rows)
        ]
        dots = e.variables(WORDS, rows, VECTORS)
        if is_summed_in_halves:
            for row in range(rows):
                for dot in dots[row]:
                    b.store(e.broadcast(WORDS, inputs[row], GROUP + 8), dot)
        with cgutils.for_range(b, groups.type(words)) as word:
            at = e.offset(start, word.index, row_bytes)
            e.prefetch(at, row_bytes)
            for part in range(parts):
                weights = [e.load(WORDS, at, v * VECTOR_BYTES) for v in range(VECTORS)]
                if bits == 4:
                    weights = [
                        b.and_(b.lshr(w, WORDS(4 * part)), WORDS(0x0F0F0F0F)) for w in weights
                    ]
                index = e.offset(groups.type(part), word.index, parts)
                _emit_step(e, add, dots, weights, [e.offset(row, index, 4) for row in inputs])
        factors = e.offset(start, words * row_bytes)
        e.prefetch(factors, row_bytes)
        for v in range(VECTORS):
            scale, offset = (e.widen(factors, 2 * (v * LANES + n * PANEL)) for n in (0, 1))
            if centre(bits):
                offset = e.add_product(offset, scale, FLOATS(float(centre(bits))))
            for row in range(rows):
                dot = b.load(dots[row][v])
                if is_summed_in_halves:
                    dot = e.add_int16_dot(WORDS(None), dot, HALVES(1))
                dot = b.sitofp(dot, FLOATS)
                x_scale, x_sum = (e.broadcast(FLOATS, inputs[row], GROUP + n) for n in (0, 4))
                # The whole-number sums fill the registers, so these sums live in memory.
                at = e.offset(e.offset(out, row, out_stride), v * VECTOR_BYTES)
                total = e.add_product(e.load(FLOATS, at), offset, x_sum)
                e.store(e.add_product(total, b.fmul(dot, scale), x_scale), at)


def _emit_int16(
    e: Emitter,
    rows: int,
    x: Value,
    x_stride: Value,
    panel: Value,
    groups: Value,
    out: Value,
    out_stride: Value,
) -> None:
    """Emit out += x @ panel in 16-bit integers. In both, a group is its words and then a scale."""
    b, words, row_bytes = e.builder, INT16_GROUP // 2, INT16_VECTORS * VECTOR_BYTES
    with cgutils.for_range(b, groups) as group:
        start = e.offset(panel, group.index, (words + 1) * row_bytes)
        inputs = [
            e.offset(e.offset(x, row, x_stride), group.index, INT16_GROUP_BYTES)
            for row in range(rows)
        ]
        dots = e.variables(WORDS, rows, INT16_VECTORS)
        with cgutils.for_range(b, groups.type(words // _INT16_UNROLL)) as loop:
            for copy in range(_INT16_UNROLL):
                word = e.offset(groups.type(copy), loop.index, _INT16_UNROLL)
                at = e.offset(start, word, row_bytes)
                e.prefetch(at, row_bytes)
                weights = [e.load(WORDS, at, v * VECTOR_BYTES) for v in range(INT16_VECTORS)]
                addresses = [e.offset(row, word, 4) for row in inputs]
                _emit_step(e, e.add_int16_dot, dots, weights, addresses)
        for v in range(INT16_VECTORS):
            scale = e.load(FLOATS, start, words * row_bytes + v * VECTOR_BYTES)
            for row in range(rows):
                dot = b.fmul(b.sitofp(b.load(dots[row][v]), FLOATS), scale)
                at = e.offset(e.offset(out, row, out_stride), v * VECTOR_BYTES)
                x_scale = e.broadcast(FLOATS, inputs[row], 4 * words)
                e.store(e.add_product(e.load(FLOATS, at), dot, x_scale), at)


def _emit_bytes(
    e: Emitter,
    rows: int,
    x: Value,
    x_stride: Value,
    panel: Value,
    words: Value,
    out: Value,
    out_stride: Value,
    ahead: Value,
) -> None:
    """Emit out = x @ panel, for inputs from `round_pairs` and a panel of unsigned bytes."""
    b, dots = e.builder, e.variables(WORDS, rows, VECTORS)
    with cgutils.for_range(b, words) as word:
        at = e.offset(panel, word.index, 4 * PANEL)
        e.prefetch(at, 4 * PANEL, ahead)
        for part in range(2):
            loaded = [e.load(WORDS, at, v * VECTOR_BYTES) for v in range(VECTORS)]
            weights = [e.alternate_bytes(each, part) for each in loaded]
            first = e.offset(e.offset(x, words, 4 * part), word.index, 4)
            inputs = [e.offset(first, row, x_stride) for row in range(rows)]
            _emit_step(e, e.add_int16_dot, dots, weights, inputs)
    for row in range(rows):
        for v, dot in enumerate(dots[row]):
            e.store(b.sitofp(b.load(dot), FLOATS), e.offset(out, row, out_stride), v * VECTOR_BYTES)


_int16_tile = tile_function(INT16_ROWS, _emit_int16)
_byte_tile = tile_function(4, _emit_bytes)
_float32_tile = tile_function(FLOAT_ROWS, partial(_emit_float, is_bf16=False))
_bf16_tile = tile_function(BF16_ROWS, partial(_emit_float, is_bf16=True))
_int8_tile = tile_function(INT8_ROWS, partial(_emit_quantized, bits=8))
_int4_tile = tile_function(INT4_ROWS, partial(_emit_quantized, bits=4))


@kernel
def add_product(
    bits: int, rows: int, x: int, x_stride: int, panel: int, depth: int, out: int, out_stride: int
) -> None:
    """Compute out += x @ panel, for weights of 32, 16, 8 or 4 bits.

    `depth` counts inputs for 32 bits, pairs of them for 16, and groups for the others.
    """
    if bits >= 16:
        most = FLOAT_ROWS if bits == 32 else BF16_ROWS
    else:
        most = INT8_ROWS if bits == 8 else INT4_ROWS
    tiles = -(-rows // most)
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


@kernel
def add_int16_product(
    rows: int, x: int, x_stride: int, panel: int, groups: int, out: int, out_stride: int
) -> None:
    """Compute out += x @ panel, for factors that were rounded in groups of INT16_GROUP."""
    for left in range(-(-rows // INT16_ROWS), 0, -1):
        count = -(-rows // left)
        _int16_tile(count, (x, x_stride, panel, groups, out, out_stride))
        rows -= count
        x += count * x_stride
        out += count * out_stride


@kernel
def byte_product(
    rows: int, x: int, x_stride: int, panels: int, depth: int, width: int, out: int, ahead: int
) -> None:
    """Compute out = x @ panels for [depth, width] bytes, and fetch those `ahead` bytes on."""
    for row in range(0, rows, 4):
        for column in range(0, width, PANEL):
            panel, target = panels + column * depth, out + 4 * (row * width + column)
            arguments = x + row * x_stride, x_stride, panel, depth // 4, target, 4 * width, ahead
            _byte_tile(min(4, rows - row), arguments)

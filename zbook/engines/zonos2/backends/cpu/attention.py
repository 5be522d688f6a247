"""Write to the blocks of the CPU's cache, and attend over them.

One head of a block is its keys and then its values, both as panels: keys with positions side by
side, and values with channels side by side. A packed head ends with four rows of float32, which
are each channel's lowest value and step, for the keys and for the values.
"""

from typing import Any

import numpy as np
from numba import carray, prange

from zbook.engines.zonos2.backends.cpu.arrays import (
    Array,
    address,
    exp,
    f32,
    from_bf16,
    magnitude_bits,
    narrow,
    round_pairs,
    scratch,
    to_bf16,
)
from zbook.engines.zonos2.backends.cpu.target import PANEL
from zbook.engines.zonos2.backends.cpu.tiles import (
    add_product,
    byte_product,
    inline_kernel,
    kernel,
    parallel_kernel,
)
from zbook.engines.zonos2.backends.cpu.vectors import claim, largest, pointer

BLOCK = 128
_NO_SCORE, _INT16, _LOG2_E = f32(-1e30), f32(32767), f32(np.log2(np.e))


@kernel
def _width(size: int) -> int:
    return -(-size // PANEL) * PANEL


@kernel
def head_bytes(size: int, bits: int) -> int:
    return _width(size) * (4 * BLOCK if bits == 16 else 2 * BLOCK + 16)


@kernel
def _open_index(depth: int, place: int, column: int) -> int:
    """Return where a number lies in bfloat16 panels, whose words hold two neighbours in depth."""
    return column // PANEL * depth * PANEL + place // 2 * 2 * PANEL + column % PANEL * 2 + place % 2


@kernel
def _packed_index(depth: int, place: int, column: int) -> int:
    """Return where a byte lies in packed panels, whose words hold one from each quarter."""
    quarter, word = divmod(place, depth // 4)
    return column // PANEL * depth * PANEL + word * 4 * PANEL + column % PANEL * 4 + quarter


@parallel_kernel
def store(table: Array, bits: int, layer: int, keys_values: Array) -> None:
    for head in prange(keys_values.shape[2]):
        _store_head(table, bits, layer, np.int64(head), keys_values)


@kernel
def _store_head(table: Array, bits: int, layer: int, head: int, keys_values: Array) -> None:
    rows, _, heads, size = keys_values.shape
    for row in range(rows):
        position, own, first, block_bytes = table[row]
        block, place = divmod(position, BLOCK)
        at = own + (layer * heads + head) * head_bytes(size, 16)
        stored = carray(pointer(at), (2, BLOCK * _width(size)), np.uint16)
        for i in range(size):
            stored[0, _open_index(size, i, place)] = to_bf16(keys_values[row, 0, head, i])
            stored[1, _open_index(BLOCK, place, i)] = to_bf16(keys_values[row, 1, head, i])
        if bits == 8 and place == BLOCK - 1:
            at = first + block * block_bytes + (layer * heads + head) * head_bytes(size, 8)
            _pack(stored, size, at)


@kernel
def _pack(stored: Array, size: int, target: int) -> None:
    packed = carray(pointer(target), stored.shape, np.uint8)
    ranges = carray(pointer(target + packed.size), (2, 2, _width(size)), f32)
    channel = np.empty(BLOCK, f32)
    for half in range(2):
        for i in range(size):
            for place in range(BLOCK):
                at = _open_index(BLOCK, place, i) if half else _open_index(size, i, place)
                channel[place] = from_bf16(stored[half, at])
            lowest = channel.min()
            step = max((channel.max() - lowest) / f32(255), f32(1e-30))
            ranges[half, 0, i], ranges[half, 1, i] = lowest, step
            for place in range(BLOCK):
                at = _packed_index(BLOCK, place, i) if half else _packed_index(size, i, place)
                packed[half, at] = np.uint8(np.rint((channel[place] - lowest) / step))


@inline_kernel
def _merge(running: Array, top: Any, total: Any) -> tuple[Any, Any]:
    """Add a block's top score and total weight to a query's running softmax.

    Return the factors for the sums so far and for the block's own.
    """
    highest = max(running[0], top)
    old, new = exp(running[0] - highest), exp(top - highest)
    running[0], running[1] = highest, running[1] * old + total * new
    return old, new


@inline_kernel
def _add_bf16_block(keys: int, count: int, query: Array, state: tuple[Array, ...]) -> None:
    scores, part, sums, running, factors, words = state
    (group, size), width, inputs = query.shape, sums.shape[1], words.view(np.uint16)
    scores[:], part[:] = 0, 0
    for member in range(group):
        narrow(query[member], inputs[member])
    x, x_stride = address(inputs), inputs.strides[0]
    for at in range(0, count, PANEL):
        panel, target = keys + 2 * at * size, address(scores) + 4 * at
        add_product(16, group, x, x_stride, panel, size // 2, target, 4 * BLOCK)
    for member in range(group):
        scores[member, count:] = _NO_SCORE
        top, total = largest(address(scores[member]), BLOCK), f32(0)
        for i in range(BLOCK):
            scores[member, i] = exp(scores[member, i] - top) if i < count else f32(0)
            total += scores[member, i]
        factors[member, 0], factors[member, 1] = _merge(running[member], top, total)
        narrow(scores[member], inputs[member])
    for at in range(0, width, PANEL):
        panel, target = keys + 2 * BLOCK * (width + at), address(part) + 4 * at
        add_product(16, group, x, x_stride, panel, (count + 1) // 2, target, 4 * width)
    for member in range(group):
        old, new = factors[member, 0], factors[member, 1]
        for i in range(width):
            sums[member, i] = sums[member, i] * old + part[member, i] * new


@inline_kernel
def _add_packed_block(keys: int, ahead: int, query: Array, state: tuple[Array, ...]) -> None:
    """Attend over a packed block, and fetch the one `ahead` bytes on meanwhile.

    The keys' steps are folded into the query, which is then rounded to 16 bits, as the weights are.
    """
    scores, part, sums, running, factors, words = state
    (group, size), width, inputs = query.shape, sums.shape[1], words.view(np.int32)
    ranges = carray(pointer(keys + 2 * BLOCK * width), (4, width), f32)
    for member in range(group):
        base, largest_bits = f32(0), np.int32(0)
        for i in range(size):
            base += query[member, i] * ranges[0, i]
            part[member, i] = query[member, i] * ranges[1, i]
            largest_bits = max(largest_bits, magnitude_bits(part[member, i]))
        scale = max(np.int32(largest_bits).view(f32), f32(1e-30)) / _INT16
        round_pairs(part[member], size // 2, f32(1) / scale, inputs[member])
        factors[member, 0], factors[member, 1] = scale, base
    x, x_stride = address(inputs), inputs.strides[0]
    byte_product(group, x, x_stride, keys, size, BLOCK, address(scores), ahead)
    for member in range(group):
        top, total = largest(address(scores[member]), BLOCK), np.int32(0)
        twos = factors[member, 0] * _LOG2_E
        for i in range(BLOCK // 2):
            low = _int16_weight((scores[member, i] - top) * twos)
            high = _int16_weight((scores[member, i + BLOCK // 2] - top) * twos)
            inputs[member, i], total = low | high << 16, np.int32(total + low + high)
        top = top * factors[member, 0] + factors[member, 1]
        factors[member, 0], factors[member, 1] = top, f32(total)
    byte_product(group, x, x_stride, keys + BLOCK * width, BLOCK, width, address(part), ahead)
    for member in range(group):
        weight = factors[member, 1]
        old, new = _merge(running[member], factors[member, 0], weight / _INT16)
        for i in range(width):
            value = part[member, i] * ranges[3, i] + weight * ranges[2, i]
            sums[member, i] = sums[member, i] * old + value * (new / _INT16)


@kernel
def _int16_weight(twos: Any) -> Any:
    """Return 2 ** twos in units of 1/32767, within 0.02%, for twos of at most zero."""
    twos = max(twos, f32(-20))
    whole = np.rint(twos)
    r = twos - whole
    series = f32(32764.6) + r * (f32(22716.1) + r * (f32(7949.6) + r * f32(1807.8)))
    power = np.int32(f32(series).view(np.int32) + np.int32(np.int32(whole) << 23)).view(f32)
    return np.int32(power + f32(0.5))


@kernel
def _attend_tasks(
    table: Array, bits: int, layer: int, queries: Array, out: Array, counter: Array
) -> None:
    rows, heads, group, size = queries.shape
    width, query, running = _width(size), scratch(group, size), scratch(group, 2)
    sums, words = scratch(group, width), scratch(group, max(BLOCK, size) // 2)
    state = scratch(group, BLOCK), scratch(group, width), sums, running, scratch(group, 2), words
    scale = f32(size**-0.5)
    while True:
        task = claim(counter)
        if task >= rows * heads:
            return
        head, row = divmod(task, rows)
        position, own, first, block_bytes = table[row]
        full, place = divmod(position, BLOCK)
        for member in range(group):
            for i in range(size):
                query[member, i] = queries[row, head, member, i] * scale
        sums[:] = 0
        running[:, 0], running[:, 1] = _NO_SCORE, 0
        keys = first + (layer * heads + head) * head_bytes(size, bits)
        own += (layer * heads + head) * head_bytes(size, 16)
        for block in range(full):
            if bits == 8:
                _add_packed_block(keys, block_bytes if block < full - 1 else 0, query, state)
            else:
                _add_bf16_block(keys, BLOCK, query, state)
            keys += block_bytes
        _add_bf16_block(own, place + 1, query, state)
        for member in range(group):
            for i in range(size):
                out[row, head, member, i] = sums[member, i] / running[member, 1]


@parallel_kernel
def attend(table: Array, bits: int, layer: int, queries: Array, out: Array, threads: int) -> None:
    counter = np.zeros(1, np.int64)
    for _ in prange(threads):
        _attend_tasks(table, bits, layer, queries, out, counter)

"""Multiply by linear layers and experts. Weights keep their stored bits, and are only reordered."""

import mlx.core as mx
import numpy as np
from numba import carray, get_num_threads, prange

from zbook.engines.zonos2.backends.cpu.arrays import (
    Array,
    address,
    aligned,
    bf16_bits,
    exp,
    f32,
    floats,
    magnitude_bits,
    narrow,
    scratch,
)
from zbook.engines.zonos2.backends.cpu.target import HAS_BYTE_DOT, PANEL
from zbook.engines.zonos2.backends.cpu.tiles import (
    GROUP,
    INPUT_GROUP_BYTES,
    add_product,
    kernel,
    parallel_kernel,
)
from zbook.engines.zonos2.backends.cpu.vectors import claim, pointer
from zbook.engines.zonos2.weights import Matrix
from zbook.errors import ZbookError

_TASK_BYTES = 256 << 10


class Panels:
    """This holds a matrix, or one for each expert, as [experts, panels, bytes of a panel]."""

    def __init__(self, matrix: Matrix, bias: mx.array | None = None, dtype: object = None) -> None:
        self.width = matrix.weight.shape[-2]
        count = -(-self.width // PANEL)
        self._bias = np.zeros(count * PANEL, f32)
        if bias is not None:
            self._bias[: self.width] = floats(bias.astype(mx.float32))
        if matrix.scales is None or matrix.offsets is None:
            weight = _stacked(bf16_bits(matrix.weight).view(np.uint32))
            self._bits, self._depth = 16, weight.shape[-1]
            panels = aligned(np.zeros, (len(weight), count, 1, self._depth, PANEL), np.uint32)
            _transpose(weight, panels, self._depth)
        else:
            self._bits, self._depth = matrix.bits, matrix.scales.shape[-1]
            if matrix.group_size != GROUP or self._bits not in (4, 8):
                raise ZbookError(
                    f"On a CPU, zbook runs 4-bit and 8-bit weights in groups of {GROUP}, as the "
                    "published tiers have them. Use one of those, or --exact."
                )
            weight, words = _stacked(np.ascontiguousarray(matrix.weight)), GROUP * self._bits // 32
            panels = aligned(
                np.zeros, (len(weight), count, self._depth, words + 1, PANEL), np.uint32
            )
            _transpose(weight, panels, words)
            halves = panels.view(np.uint16).reshape(*panels.shape[:3], -1, PANEL)
            for place, factors in enumerate((matrix.scales, matrix.offsets), start=2 * words):
                _transpose(_stacked(bf16_bits(factors)), halves[:, :, :, place:], 1)
        self._panels = panels.reshape(len(weight), count, -1).view(np.uint8)

    def __call__(self, x: Array) -> Array:
        return self.multiply(floats(x), np.array([0, len(x)]))[:, : self.width]

    def multiply(self, x: Array, bounds: Array) -> Array:
        """Multiply rows bounds[e] to bounds[e + 1] by expert e, and return whole panels."""
        out = np.empty((len(x), len(self._bias)), f32)
        if self._bits == 16:
            inputs = np.empty((len(x), 4 * self._depth), np.uint8)
            narrow(x.ravel(), inputs.view(np.uint16).ravel())
        else:
            inputs = np.empty((len(x), self._depth * INPUT_GROUP_BYTES), np.uint8)
            _quantize(x, inputs, self._bits)
        _multiply(
            self._panels,
            self._bits,
            self._depth,
            self._bias,
            inputs,
            bounds,
            out,
            get_num_threads(),
        )
        return out


class CpuFeedForward:
    def __init__(self, up_gate: Matrix, down: Matrix) -> None:
        self._experts = len(down.weight) if down.weight.ndim == 3 else 1
        self._up_gate, self._down = Panels(up_gate), Panels(down)

    def __call__(self, x: Array, experts: Array | None = None) -> Array:
        if experts is None:
            return self._apply(floats(x), np.array([0, len(x)]))
        chosen = np.asarray(experts).ravel()
        order = np.argsort(chosen, kind="stable")
        bounds = np.searchsorted(chosen[order], np.arange(self._experts + 1))
        out = np.empty((len(chosen), x.shape[-1]), f32)
        out[order] = self._apply(floats(x)[order // experts.shape[1]], bounds)
        return out.reshape(*experts.shape, -1)

    def _apply(self, x: Array, bounds: Array) -> Array:
        hidden = np.empty((len(x), self._up_gate.width // 2), f32)
        _swiglu(self._up_gate.multiply(x, bounds), hidden)
        return self._down.multiply(hidden, bounds)[:, : self._down.width]


def _stacked(weight: Array) -> Array:
    return weight.reshape(-1, *weight.shape[-2:])


@parallel_kernel
def _transpose(weight: Array, panels: Array, words: int) -> None:
    experts, count, groups = panels.shape[:3]
    for task in prange(experts * count):
        expert, panel = np.int64(task) // count, np.int64(task) % count
        rows = weight[expert, panel * PANEL : (panel + 1) * PANEL]
        for group in range(groups):
            target = panels[expert, panel, group]
            for column in range(len(rows)):
                source = rows[column, group * words :]
                for word in range(words):
                    target[word, column] = source[word]


@kernel
def _quantize_row(x: Array, out: Array, bits: int) -> None:
    """Round a row to 8 bits in groups, and order it as the weights come out of their words."""
    rounded = np.empty(GROUP, np.int32)
    for group in range(len(x) // GROUP):
        values, at = x[group * GROUP :], address(out) + group * INPUT_GROUP_BYTES
        codes, largest_bits = carray(pointer(at), GROUP, np.int8), np.int32(0)
        for i in range(GROUP):
            largest_bits = max(largest_bits, magnitude_bits(values[i]))
        if bits == 8 and not HAS_BYTE_DOT:
            # `Emitter.add_byte_dot` then needs the sum of each pair to fit a byte too.
            for i in range(GROUP // 2):
                largest_bits = max(largest_bits, magnitude_bits(values[2 * i] + values[2 * i + 1]))
        largest = max(np.int32(largest_bits).view(np.float32), f32(1e-30))
        inverse, total, first_halves = f32(127) / largest, np.int32(0), np.int32(0)
        for i in range(GROUP):
            rounded[i] = np.int32(np.rint(values[i] * inverse))
            total = np.int32(total + rounded[i])
            first_halves = np.int32(first_halves + (0 if i & 4 else rounded[i]))
        if bits == 4:
            # A word of 4-bit weights gives its four even inputs first, then the four odd ones.
            for word in range(GROUP // 8):
                for i in range(4):
                    codes[8 * word + i] = rounded[8 * word + 2 * i]
                    codes[8 * word + 4 + i] = rounded[8 * word + 2 * i + 1]
        else:
            for i in range(GROUP):
                codes[i] = rounded[i]
        factors = carray(pointer(at + GROUP), 2, f32)
        factors[0], factors[1] = largest / f32(127), f32(total) * largest / f32(127)
        # Starting from these, sums that wrap around in 16 bits end as those of centred weights.
        starts = carray(pointer(at + GROUP + 8), 2, np.int16)
        starts[0], starts[1] = -8 * first_halves, -8 * (total - first_halves)


@parallel_kernel
def _quantize(x: Array, out: Array, bits: int) -> None:
    for row in prange(len(x)):
        _quantize_row(x[row], out[row], bits)


@parallel_kernel
def _swiglu(up_gate: Array, out: Array) -> None:
    width = out.shape[1]
    for row in prange(len(out)):
        up, gate, target = up_gate[row], up_gate[row, width:], out[row]
        for i in range(width):
            target[i] = up[i] * gate[i] / (f32(1) + exp(-gate[i]))


@kernel
def _multiply_tasks(
    panels: Array,
    bits: int,
    depth: int,
    bias: Array,
    x: Array,
    bounds: Array,
    out: Array,
    counter: Array,
) -> None:
    experts, count, panel_bytes = panels.shape
    per_task = max(1, min(_TASK_BYTES // panel_bytes, count // 16))
    tasks = -(-count // per_task)
    # Sums are updated for every group. In `out` they would share cache lines with another core's.
    sums = scratch(len(x), PANEL)
    x_start, x_stride, weights, target = address(x), x.strides[0], address(panels), address(sums)
    while True:
        task = claim(counter)
        if task >= experts * tasks:
            return
        expert, first = task // tasks, task % tasks * per_task
        start, rows = bounds[expert], bounds[expert + 1] - bounds[expert]
        for panel in range(first, min(first + per_task, count)):
            columns = np.uint64(panel * PANEL)
            for row in range(rows):
                for i in range(np.uint64(PANEL)):
                    sums[row, i] = bias[columns + i]
            inputs, at = x_start + start * x_stride, (expert * count + panel) * panel_bytes
            add_product(bits, rows, inputs, x_stride, weights + at, depth, target, 4 * PANEL)
            for row in range(rows):
                for i in range(np.uint64(PANEL)):
                    out[start + row, columns + i] = sums[row, i]


@parallel_kernel
def _multiply(
    panels: Array,
    bits: int,
    depth: int,
    bias: Array,
    x: Array,
    bounds: Array,
    out: Array,
    threads: int,
) -> None:
    # Threads claim tasks as they go, so a slow or busy core holds nobody up.
    counter = np.zeros(1, np.int64)
    for _ in prange(threads):
        _multiply_tasks(panels, bits, depth, bias, x, bounds, out, counter)

"""Convolve with the snake activation before and the residual after fused in.

The products are float32, or 16-bit integers if the filter allows that. Each group of inputs and of
weights is then scaled by its length, which is the most that cannot overflow a 32-bit sum.
"""

import math

import numpy as np
from numba import get_num_threads, prange

from zbook.engines.zonos2.backends.cpu import winograd
from zbook.engines.zonos2.backends.cpu.arrays import (
    Array,
    address,
    aligned,
    f32,
    floats,
    round_pairs,
    scratch,
    sine_squared,
)
from zbook.engines.zonos2.backends.cpu.target import (
    FLOAT_PANEL,
    FLOAT_ROWS,
    HAS_FAST_INT16,
    INT16_VECTORS,
    LANES,
)
from zbook.engines.zonos2.backends.cpu.tiles import (
    INT16_GROUP,
    INT16_GROUP_BYTES,
    add_int16_product,
    add_product,
    inline_kernel,
    kernel,
    parallel_kernel,
)
from zbook.engines.zonos2.backends.cpu.vectors import claim
from zbook.engines.zonos2.backends.cpu.winograd import (
    OUTPUTS,
    add_outputs,
    transform_inputs,
)
from zbook.engines.zonos2.backends.interface import Filter, round_up

_NONE = np.zeros((0, 0), f32)
# A task's rows should stay in the second-level cache, yet be enough to pay for reading the filter.
_TASK_FLOATS, _FEWEST_TASK_ROWS = 24_000, 144
# Beyond this, the transformed weights would cost more in memory than they save in time.
_MOST_TWO_TAP_INPUTS = 768
# The product of these lengths is just under 2**31.
_INPUT_LENGTH, _WEIGHT_LENGTH = 32_700, 65_400


class CpuConvolution:
    def __init__(self, filter: Filter) -> None:
        self._width, self._taps, inputs = filter.weight.shape
        self._dilation, self._padding = filter.dilation, filter.padding
        rounds = filter.may_round and HAS_FAST_INT16 and inputs % INT16_GROUP == 0
        columns = INT16_VECTORS * LANES if rounds else FLOAT_PANEL
        extra = round_up(self._width, columns) - self._width
        weight = np.pad(floats(filter.weight), ((0, extra), (0, 0), (0, 0)))
        self._row_step, self._most_rows = FLOAT_ROWS, max(_FEWEST_TASK_ROWS, _TASK_FLOATS // inputs)
        pays = self._taps > 2 or inputs <= _MOST_TWO_TAP_INPUTS
        if self._taps in winograd.FINITE_POINTS and inputs % LANES == 0 and pays:
            transform = winograd.evaluation(self._taps, self._taps)
            weight = transform.astype(f32 if rounds else float) @ weight
            self._row_step = OUTPUTS * filter.dilation
            self._most_rows = max(self._most_rows, inputs * 3 // 4)
        if rounds:
            weight = _rounded_weights(weight)
        panels = weight.reshape(-1, columns, *weight.shape[1:]).transpose(0, 2, 3, 1)
        self._panels = aligned(np.zeros, panels.shape, f32)
        # Rounded weights are words, which must be copied bit for bit.
        self._panels.view(np.int32 if rounds else f32)[:] = panels
        self._bias = np.pad(floats(filter.bias), (0, extra))
        self._snake = _NONE
        if filter.alpha is not None:
            alpha = floats(filter.alpha)
            self._snake = np.stack([alpha / f32(math.pi), 1 / (alpha + f32(1e-9))])

    def __call__(self, x: Array, residual: Array | None = None) -> Array:
        length = len(x) + 2 * self._padding - self._dilation * (self._taps - 1)
        # NumPy asks for huge pages, so this is far quicker to touch than a kernel's own memory.
        output = aligned(np.empty, (round_up(length, self._row_step), len(self._bias)), f32)
        threads = get_num_threads()
        tasks = round_up(-(-length // self._most_rows), threads)
        task_rows = round_up(-(-length // tasks), self._row_step)
        shape = self._taps, self._dilation, self._padding, task_rows
        added = _NONE if residual is None else floats(residual)
        _convolve(self._panels, self._bias, self._snake, shape, floats(x), added, output, threads)
        return output[:length, : self._width]


@inline_kernel
def _round_row(x: Array, length: int, words: Array) -> None:
    """Round a row in groups, each to 16-bit integers of this length, followed by their scale."""
    for group in range(len(x) // INT16_GROUP):
        values, target = x[group * INT16_GROUP :], words[group * INT16_GROUP_BYTES // 4 :]
        squares = f32(1e-30)
        for i in range(INT16_GROUP):
            squares += values[i] * values[i]
        step = np.sqrt(squares) / f32(length)
        if length > _INPUT_LENGTH:
            for i in range(INT16_GROUP):
                step = max(step, abs(values[i]) / f32(_INPUT_LENGTH))
        round_pairs(values, INT16_GROUP // 2, f32(1) / step, target)
        target[INT16_GROUP // 2] = f32(step).view(np.int32)


@parallel_kernel
def _rounded_weights(weight: Array) -> Array:
    outputs, taps, inputs = weight.shape
    words = np.empty((outputs, taps, inputs // INT16_GROUP * INT16_GROUP_BYTES // 4), np.int32)
    for output in prange(outputs):
        for tap in range(taps):
            _round_row(weight[output, tap], _WEIGHT_LENGTH, words[output, tap])
    return words


@kernel
def _activate(x: Array, first: int, snake: Array, out: Array) -> None:
    """Apply the snake to rows of x from `first` on. Rows beyond its ends become zeros."""
    width = np.uint64(x.shape[1])
    for row in range(len(out)):
        at = first + row
        if not 0 <= at < len(x):
            out[row] = 0
        elif len(snake):
            for i in range(width):
                out[row, i] = x[at, i] + snake[1, i] * sine_squared(snake[0, i] * x[at, i])
        else:
            for i in range(width):
                out[row, i] = x[at, i]


@kernel
def _start_outputs(bias: Array, residual: Array, out: Array) -> None:
    for row in range(len(out)):
        for i in range(len(bias)):
            out[row, i] = bias[i]
        if row < len(residual):
            for i in range(residual.shape[1]):
                out[row, i] += residual[row, i]


@inline_kernel
def _multiply(panel: Array, inputs: int, rows: int, x: int, out: int, out_stride: int) -> None:
    """Compute out += x @ panel. A panel with fewer rows than inputs holds rounded weights."""
    depth = len(panel)
    if depth == inputs:
        add_product(32, rows, x, 4 * depth, address(panel), depth, out, out_stride)
    else:
        groups = inputs // INT16_GROUP
        add_int16_product(rows, x, 4 * depth, address(panel), groups, out, out_stride)


@kernel
def _add_direct(panels: Array, dilation: int, active: Array, factors: Array, out: Array) -> None:
    (count, taps, depth, columns), inputs = panels.shape, active.shape[1]
    x = address(active)
    if depth != inputs:
        x, words = address(factors), factors.reshape(-1).view(np.int32)
        for row in range(len(out) + (taps - 1) * dilation):
            _round_row(active[row], _INPUT_LENGTH, words[row * depth :])
    for panel in range(count):
        target = address(out) + 4 * panel * columns
        for tap in range(taps):
            shifted = x + 4 * depth * tap * dilation
            _multiply(panels[panel, tap], inputs, len(out), shifted, target, out.strides[0])


@kernel
def _add_winograd(
    panels: Array, dilation: int, active: Array, factors: Array, products: Array, out: Array
) -> None:
    """Add the filter's outputs by Winograd's method, in tiles of four, `dilation` rows apart."""
    (count, points, depth, columns), inputs = panels.shape, active.shape[1]
    taps, tiles, row_bytes = points + 1 - OUTPUTS, len(out) // OUTPUTS, 4 * inputs
    unrounded, words = scratch(points, inputs), factors.view(np.int32)
    for tile in range(tiles):
        x = address(active) + _first_row(tile, dilation) * row_bytes
        target, stride = address(unrounded), row_bytes
        if depth == inputs:
            target, stride = address(factors) + tile * row_bytes, factors.strides[0]
        transform_inputs(taps, (x, dilation * row_bytes, target, stride, inputs // LANES))
        for point in range(points if depth != inputs else 0):
            _round_row(unrounded[point], _INPUT_LENGTH, words[point, tile * depth :])
    for panel in range(count):
        products[:] = 0
        for point in range(points):
            x, target = address(factors[point]), address(products[point])
            _multiply(panels[panel, point], inputs, tiles, x, target, 4 * columns)
        for tile in range(tiles):
            x = address(products) + 4 * tile * columns
            row = _first_row(tile, dilation)
            target = address(out) + row * out.strides[0] + 4 * panel * columns
            add_outputs(
                taps, (x, products.strides[0], target, dilation * out.strides[0], columns // LANES)
            )


@kernel
def _first_row(tile: int, dilation: int) -> int:
    return tile // dilation * OUTPUTS * dilation + tile % dilation


@kernel
def _convolve_tasks(
    panels: Array,
    bias: Array,
    snake: Array,
    shape: tuple[int, int, int, int],
    x: Array,
    residual: Array,
    out: Array,
    counter: Array,
) -> None:
    taps, dilation, padding, task_rows = shape
    reach, (_, points, depth, columns) = dilation * (taps - 1), panels.shape
    tiles = task_rows // OUTPUTS if points != taps else 0
    active = scratch(task_rows + reach, x.shape[1])
    # An odd number of cache lines between the points keeps them out of one cache set.
    factors = scratch(points, tiles * depth | 16) if tiles else scratch(len(active), depth)
    products = scratch(points, tiles * columns | 16)
    while True:
        start = claim(counter) * task_rows
        if start >= len(out):
            return
        target = out[start : start + task_rows]
        _activate(x, start - padding, snake, active[: len(target) + reach])
        _start_outputs(bias, residual[start:], target)
        if tiles:
            _add_winograd(panels, dilation, active, factors, products, target)
        else:
            _add_direct(panels, dilation, active, factors, target)


@parallel_kernel
def _convolve(
    panels: Array,
    bias: Array,
    snake: Array,
    shape: tuple[int, int, int, int],
    x: Array,
    residual: Array,
    out: Array,
    threads: int,
) -> None:
    counter = np.zeros(1, np.int64)
    for _ in prange(threads):
        _convolve_tasks(panels, bias, snake, shape, x, residual, out, counter)

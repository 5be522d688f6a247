"""Convolve in float32, with the snake activation before and the residual after fused in."""

import math

import mlx.core as mx
import numpy as np
from numba import get_num_threads, prange

from zbook.engines.zonos2.backends.cpu import winograd
from zbook.engines.zonos2.backends.cpu.arrays import (
    Array,
    address,
    aligned_zeros,
    f32,
    floats,
    new_output,
    scratch,
    sine_squared,
)
from zbook.engines.zonos2.backends.cpu.target import FLOAT_PANEL, FLOAT_ROWS, FLOAT_VECTORS, LANES
from zbook.engines.zonos2.backends.cpu.tiles import add_product, kernel, parallel_kernel
from zbook.engines.zonos2.backends.cpu.vectors import claim
from zbook.engines.zonos2.backends.cpu.winograd import (
    OUTPUTS,
    POINTS,
    add_outputs,
    transform_inputs,
)
from zbook.engines.zonos2.backends.seam import Filter, round_up

_NONE = np.zeros((0, 0), f32)
# A task's rows should stay in the second-level cache, yet be enough to pay for reading the filter.
_TASK_FLOATS, _FEWEST_TASK_ROWS = 24_000, 144


class Convolution:
    def __init__(self, filter: Filter) -> None:
        self._width, self._taps, inputs = filter.weight.shape
        self._dilation, self._padding = filter.dilation, filter.padding
        extra = round_up(self._width, FLOAT_PANEL) - self._width
        weight = np.pad(floats(filter.weight), ((0, extra), (0, 0), (0, 0)))
        self._row_step, self._most_rows = FLOAT_ROWS, max(_FEWEST_TASK_ROWS, _TASK_FLOATS // inputs)
        if self._taps == winograd.TAPS and inputs % LANES == 0:
            weight = winograd.FILTER_TRANSFORM @ weight
            self._row_step = OUTPUTS * filter.dilation
            self._most_rows = max(self._most_rows, inputs * 3 // 4)
        panels = weight.reshape(-1, FLOAT_PANEL, *weight.shape[1:]).transpose(0, 2, 3, 1)
        self._panels = aligned_zeros(panels.shape, f32)
        self._panels[:] = panels
        self._bias = np.pad(floats(filter.bias), (0, extra))
        self._snake = _NONE
        if filter.alpha is not None:
            alpha = floats(filter.alpha)
            self._snake = np.stack([alpha / f32(math.pi), 1 / (alpha + f32(1e-9))])

    def __call__(self, x: mx.array, residual: mx.array | None = None) -> mx.array:
        length = len(x) + 2 * self._padding - self._dilation * (self._taps - 1)
        output, view = new_output(round_up(length, self._row_step), len(self._bias))
        threads = get_num_threads()
        tasks = round_up(-(-length // self._most_rows), threads)
        task_rows = round_up(-(-length // tasks), self._row_step)
        shape = self._taps, self._dilation, self._padding, task_rows
        added = _NONE if residual is None else floats(residual)
        _convolve(self._panels, self._bias, self._snake, shape, floats(x), added, view, threads)
        return output[:length, : self._width]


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


@kernel
def _add_direct(panels: Array, dilation: int, active: Array, out: Array) -> None:
    count, taps, inputs, _ = panels.shape
    for panel in range(count):
        target = address(out) + 4 * panel * FLOAT_PANEL
        for tap in range(taps):
            x, weights = address(active[tap * dilation]), address(panels[panel, tap])
            add_product(32, len(out), x, 4 * inputs, weights, inputs, target, out.strides[0])


@kernel
def _add_winograd(
    panels: Array, dilation: int, active: Array, spread: Array, products: Array, out: Array
) -> None:
    """Add the filter's outputs by Winograd's method, in tiles of four, `dilation` rows apart."""
    count, _, inputs, _ = panels.shape
    tiles, row_bytes = len(out) // OUTPUTS, 4 * inputs
    for tile in range(tiles):
        x = address(active) + _first_row(tile, dilation) * row_bytes
        target = address(spread) + tile * row_bytes
        transform_inputs(1, (x, dilation * row_bytes, target, spread.strides[0], inputs // LANES))
    for panel in range(count):
        products[:] = 0
        for point in range(POINTS):
            x, weights = address(spread[point]), address(panels[panel, point])
            target = address(products[point])
            add_product(32, tiles, x, row_bytes, weights, inputs, target, 4 * FLOAT_PANEL)
        for tile in range(tiles):
            x = address(products) + 4 * tile * FLOAT_PANEL
            row = _first_row(tile, dilation)
            target = address(out) + row * out.strides[0] + 4 * panel * FLOAT_PANEL
            add_outputs(
                1, (x, products.strides[0], target, dilation * out.strides[0], FLOAT_VECTORS)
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
    reach, inputs = dilation * (taps - 1), panels.shape[2]
    tiles = task_rows // OUTPUTS if panels.shape[1] != taps else 0
    active = scratch(task_rows + reach, inputs)
    # An odd number of cache lines between the points keeps them out of one cache set.
    spread = scratch(POINTS, tiles * inputs | 16)
    products = scratch(POINTS, tiles * FLOAT_PANEL | 16)
    while True:
        start = claim(counter) * task_rows
        if start >= len(out):
            return
        target = out[start : start + task_rows]
        _activate(x, start - padding, snake, active[: len(target) + reach])
        _start_outputs(bias, residual[start:], target)
        if tiles:
            _add_winograd(panels, dilation, active, spread, products, target)
        else:
            _add_direct(panels, dilation, active, target)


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

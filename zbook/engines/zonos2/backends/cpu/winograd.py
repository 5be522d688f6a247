"""Winograd's method gives four outputs of a filter from `taps + 3` products, in place of 4 * taps.

Three quarters of the codec's arithmetic is in 7-tap filters, and most of the rest in 2-tap ones.
The result is the same but for rounding, which these interpolation points keep to a few parts in a
million in float32.
"""

from functools import partial

import numpy as np
from numba.core import cgutils
from numpy.typing import NDArray

from zbook.engines.zonos2.backends.cpu.vectors import (
    FLOATS,
    VECTOR_BYTES,
    Emitter,
    Value,
    tile_function,
)

OUTPUTS = 4
FINITE_POINTS = {
    2: [0, 1, -1, 0.5],
    7: [0, *(sign * point for point in (0.4, 0.75, 4 / 3, 2.5) for sign in (1, -1))],
}
"""These are the interpolation points, by a filter's taps."""


def evaluation(taps: int, terms: int) -> NDArray[np.float64]:
    """Return the matrix that evaluates a polynomial at a filter's points, and at infinity."""
    return np.vstack([np.vander(FINITE_POINTS[taps], terms, increasing=True), np.eye(terms)[-1]])


def _emit_transform(
    e: Emitter,
    taps: int,
    source: Value,
    source_stride: Value,
    target: Value,
    target_stride: Value,
    vectors: Value,
    *,
    is_output: bool,
) -> None:
    """Emit the transform of inputs, or of products that are added to outputs, `vectors` wide."""
    if taps not in FINITE_POINTS:
        return
    points = taps + OUTPUTS - 1
    matrix = evaluation(taps, OUTPUTS) if is_output else np.linalg.inv(evaluation(taps, points))
    with cgutils.for_range(e.builder, vectors) as loop:
        source, target = (e.offset(start, loop.index, VECTOR_BYTES) for start in (source, target))
        inputs = [e.load(FLOATS, e.offset(source, n, source_stride)) for n in range(points)]
        for row, factors in enumerate(matrix.T):
            at = e.offset(target, row, target_stride)
            total = e.load(FLOATS, at) if is_output else FLOATS(None)
            for value, factor in zip(inputs, factors.astype(np.float32).tolist(), strict=True):
                if abs(factor) > 1e-9:
                    total = e.add_product(total, value, FLOATS(factor))
            e.store(total, at)


transform_inputs = tile_function(max(FINITE_POINTS), partial(_emit_transform, is_output=False))
add_outputs = tile_function(max(FINITE_POINTS), partial(_emit_transform, is_output=True))

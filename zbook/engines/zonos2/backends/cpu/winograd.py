"""Winograd's F(4, 7) gives four outputs of a 7-tap filter from 10 products, in place of 28.

Three quarters of the codec's arithmetic is in such filters. The result is the same but for
float32 rounding, which these interpolation points keep to a few parts in a million.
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

TAPS, OUTPUTS = 7, 4
POINTS = TAPS + OUTPUTS - 1
_FINITE_POINTS = [0, *(sign * point for point in (0.4, 0.75, 4 / 3, 2.5) for sign in (1, -1))]


def _evaluation(terms: int) -> NDArray[np.float64]:
    """Return the matrix that evaluates a polynomial at the points, and at infinity."""
    return np.vstack([np.vander(_FINITE_POINTS, terms, increasing=True), np.eye(terms)[-1]])


FILTER_TRANSFORM = _evaluation(TAPS)


def _emit_transform(
    e: Emitter,
    _: int,
    source: Value,
    source_stride: Value,
    target: Value,
    target_stride: Value,
    vectors: Value,
    *,
    matrix: NDArray[np.floating],
    adds: bool,
) -> None:
    """Emit target (+)= matrix @ source, for rows that are `vectors` wide."""
    with cgutils.for_range(e.builder, vectors) as loop:
        source, target = (e.offset(start, loop.index, VECTOR_BYTES) for start in (source, target))
        inputs = [e.load(FLOATS, e.offset(source, n, source_stride)) for n in range(POINTS)]
        for row, factors in enumerate(matrix):
            at = e.offset(target, row, target_stride)
            total = e.load(FLOATS, at) if adds else FLOATS(None)
            for value, factor in zip(inputs, factors.astype(np.float32).tolist(), strict=True):
                if abs(factor) > 1e-9:
                    total = e.add_product(total, value, FLOATS(factor))
            e.store(total, at)


transform_inputs = tile_function(
    1, partial(_emit_transform, matrix=np.linalg.inv(_evaluation(POINTS)).T, adds=False)
)
add_outputs = tile_function(1, partial(_emit_transform, matrix=_evaluation(OUTPUTS).T, adds=True))

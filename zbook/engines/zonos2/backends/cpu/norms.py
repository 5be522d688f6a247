"""Normalise and rotate rows in one pass each, where NumPy would make several."""

import numpy as np

from zbook.engines.zonos2.backends.cpu.arrays import Array, f32
from zbook.engines.zonos2.backends.cpu.tiles import inline_kernel, kernel


@inline_kernel
def _inverse_rms(x: Array, size: int, eps: float) -> np.float32:
    squares = f32(0)
    for i in range(size):
        squares += x[i] * x[i]
    return f32(1) / np.sqrt(squares / f32(size) + f32(eps))


@kernel
def rms_norm(x: Array, weight: Array, eps: float) -> Array:
    out = np.empty(x.shape, f32)
    for row in range(len(x)):
        factor = _inverse_rms(x[row], len(weight), eps)
        for i in range(len(weight)):
            out[row, i] = x[row, i] * factor * weight[i]
    return out


@kernel
def rotate_heads(
    x: Array, cosines: Array, sines: Array, scales: Array, heads: int, eps: float
) -> Array:
    """Return the heads at the start of each row, rotated and normalised if they have a scale."""
    rows, half = cosines.shape
    out = np.empty((rows, heads, 2 * half), f32)
    for row in range(rows):
        for head in range(heads):
            first, second = x[row, 2 * head * half :], x[row, (2 * head + 1) * half :]
            low, high = out[row, head], out[row, head, half:]
            if head >= len(scales):
                for i in range(2 * half):
                    low[i] = first[i]
                continue
            factor = scales[head] * _inverse_rms(first, 2 * half, eps)
            for i in range(half):
                low[i] = (first[i] * cosines[row, i] - second[i] * sines[row, i]) * factor
            for i in range(half):
                high[i] = (second[i] * cosines[row, i] + first[i] * sines[row, i]) * factor
    return out

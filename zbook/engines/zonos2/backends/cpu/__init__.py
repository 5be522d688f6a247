"""Run the costly operations as numba kernels on all cores, where MLX has no GPU."""

import ctypes
from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
from numba import get_num_threads, set_num_threads

from zbook.engines.zonos2.backends.cpu.arrays import Array, erf, floats
from zbook.engines.zonos2.backends.cpu.cache import BlockCache, cache_cost
from zbook.engines.zonos2.backends.cpu.convolution import CpuConvolution
from zbook.engines.zonos2.backends.cpu.norms import rms_norm, rotate_heads
from zbook.engines.zonos2.backends.cpu.products import CpuFeedForward, Panels
from zbook.engines.zonos2.backends.cpu.target import HAS_FAST_INT16
from zbook.engines.zonos2.backends.interface import HeadRotation, Linear
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.placement import Lanes
from zbook.machine import usable_cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class CpuBackend:
    xp: Any = np
    dtype, rounds_filters = np.float32, HAS_FAST_INT16
    linear = Panels
    feed_forward = CpuFeedForward
    convolution = CpuConvolution

    def __init__(self, cache_bits: int) -> None:
        set_num_threads(min(get_num_threads(), usable_cores()))
        # glibc would give each of the codec's large activations back, and get it zeroed anew.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_MMAP_THRESHOLD, 32 << 20)
            mallopt(_M_TRIM_THRESHOLD, 192 << 20)
        self.name = f"CPU ({get_num_threads()} threads)"
        self._cache_bits = cache_bits
        self.choices = {"cache_bits": cache_bits}

    def norm(self, weight: mx.array, eps: float, dtype: Any) -> Linear:
        factors = np.array(weight.astype(mx.float32))
        return lambda x: rms_norm(floats(x), factors, eps)

    def head_rotation(self, scales: mx.array, heads: int, eps: float) -> HeadRotation:
        factors = np.array(scales.astype(mx.float32))
        return lambda x, cosines, sines: rotate_heads(
            floats(x), cosines, sines, factors, heads, eps
        )

    def cache(self, config: TrunkConfig) -> BlockCache:
        return BlockCache(config, self._cache_bits)

    def lanes(self, config: TrunkConfig, budget: int, largest_batch: int | None) -> Lanes:
        return Lanes(cache_cost(config, self._cache_bits), budget, largest_batch)

    def compile[**P, R](self, function: Callable[P, R]) -> Callable[P, R]:
        return function

    def erf(self, x: Array) -> Array:
        return erf(np.ravel(x)).reshape(x.shape)

    def softmax(self, x: Array, axis: int) -> Array:
        weights = np.exp(x - x.max(axis, keepdims=True))
        return weights / weights.sum(axis, keepdims=True)

    def put_along_axis(self, x: Array, indices: Array, values: Array, axis: int) -> Array:
        x = x.copy()
        np.put_along_axis(x, indices, values, axis)
        return x

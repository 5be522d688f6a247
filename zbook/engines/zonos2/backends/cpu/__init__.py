"""Run the costly operations as numba kernels on all cores, where MLX has no GPU."""

import mlx.core as mx
import numpy as np
from numba import get_num_threads, set_num_threads

from zbook.engines.zonos2.backends.cpu.arrays import erf, floats
from zbook.engines.zonos2.backends.cpu.attention import BlockCache
from zbook.engines.zonos2.backends.cpu.convolution import Convolution
from zbook.engines.zonos2.backends.cpu.products import FeedForward, Panels
from zbook.machine import usable_cores


class CpuBackend:
    dtype = mx.float32
    linear = Panels
    feed_forward = FeedForward
    convolution = Convolution
    cache = BlockCache

    def __init__(self) -> None:
        set_num_threads(min(get_num_threads(), usable_cores()))
        self.name = f"CPU ({get_num_threads()} threads)"

    # MLX computes these one number at a time, which would make them a tenth of a step.

    def exp(self, x: mx.array) -> mx.array:
        return mx.array(np.exp(floats(x)))

    def tanh(self, x: mx.array) -> mx.array:
        return mx.array(np.tanh(floats(x)))

    def erf(self, x: mx.array) -> mx.array:
        return mx.array(erf(floats(x).ravel()).reshape(x.shape))

    def kth_largest(self, x: mx.array, k: int) -> mx.array:
        return mx.array(np.partition(floats(x), -k)[..., -k, None])

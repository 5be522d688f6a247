"""Find this machine's limits with loops that do nothing but read memory or multiply."""

import numpy as np
from numba import get_num_threads, prange

from zbook.engines.zonos2.backends.cpu.arrays import Array, address, aligned, f32
from zbook.engines.zonos2.backends.cpu.target import FLOAT_PANEL, FLOAT_ROWS
from zbook.engines.zonos2.backends.cpu.tiles import add_product, parallel_kernel

_RUN, _DEPTH, _REPEATS = 256, 128, 200_000


def read(data: Array, streams: int) -> int:
    """Scan an array on all threads to measure memory bandwidth, and return the bytes read."""
    threads = get_num_threads()
    runs = len(data) // (threads * streams * _RUN)
    used = data[: threads * streams * runs * _RUN]
    _read(used.reshape(threads, streams, runs, _RUN))
    return used.nbytes


def multiply() -> int:
    """Multiply small matrices to measure the CPU's peak speed, and return the operations done."""
    threads = get_num_threads()
    _multiply(aligned(np.zeros, (threads, 3, _DEPTH * FLOAT_PANEL), f32))
    return 2 * threads * _REPEATS * FLOAT_ROWS * _DEPTH * FLOAT_PANEL


@parallel_kernel
def _read(data: Array) -> np.float32:
    threads, streams, runs, _ = data.shape
    total = f32(0)
    for thread in prange(threads):
        own = f32(0)
        for run in range(runs):
            for stream in range(streams):
                for i in range(_RUN):
                    own += data[thread, stream, run, i]
        total += own
    return total


@parallel_kernel
def _multiply(buffers: Array) -> None:
    for thread in prange(len(buffers)):
        own = buffers[thread]
        x, panel, out = address(own[0]), address(own[1]), address(own[2])
        for _ in range(_REPEATS):
            add_product(32, FLOAT_ROWS, x, 4 * _DEPTH, panel, _DEPTH, out, 4 * FLOAT_PANEL)

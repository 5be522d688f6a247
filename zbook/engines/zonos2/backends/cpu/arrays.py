"""Pass arrays between MLX and NumPy, and do elementwise maths in a form that vectorises."""

import math
from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import DTypeLike, NDArray

from zbook.engines.zonos2.backends.cpu.target import CACHE_LINE
from zbook.engines.zonos2.backends.cpu.tiles import inline_kernel, kernel

Array = NDArray[Any]
f32 = np.float32


def floats(x: mx.array | Array) -> Array:
    return np.ascontiguousarray(x, f32)


def bf16_bits(x: mx.array) -> Array:
    return np.ascontiguousarray(x.astype(mx.bfloat16).view(mx.uint16))


def aligned(make: Callable[..., Array], shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return a new array that starts on a cache line, as a load across two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = make(size + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


@inline_kernel
def address(array: Array) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@kernel
def scratch(rows: int, columns: int) -> Array:
    """Return unset float32 memory that starts on a cache line."""
    buffer = np.empty(rows * columns + CACHE_LINE // 4, f32)
    start = -address(buffer) % CACHE_LINE // 4
    return buffer[start : start + rows * columns].reshape(rows, columns)


@kernel
def to_bf16(value: Any) -> Any:
    bits = f32(value).view(np.uint32)
    odd = np.uint32(bits >> np.uint32(16)) & np.uint32(1)
    return np.uint16(np.uint32(bits + np.uint32(0x7FFF) + odd) >> np.uint32(16))


@kernel
def from_bf16(bits: Any) -> Any:
    return np.uint32(np.uint32(bits) << np.uint32(16)).view(np.float32)


@kernel
def magnitude_bits(value: Any) -> Any:
    """Return the bits of abs(value). They order as it does, and an integer maximum vectorises."""
    return np.int32(f32(value).view(np.int32) & 0x7FFFFFFF)


@inline_kernel
def round_pairs(values: Array, count: int, scale: Any, words: Array) -> None:
    """Round `values * scale` to 16-bit integers. Word i holds those at i and at i + count."""
    later = values[count:]
    for i in range(count):
        # Adding this leaves the nearest integer in the low bits of a float32.
        low = f32(values[i] * scale + f32(3 << 22)).view(np.int32)
        high = f32(later[i] * scale + f32(3 << 22)).view(np.int32)
        words[i] = np.int32(low & 0xFFFF | high << 16)


@inline_kernel
def narrow(values: Array, bf16: Array) -> None:
    for i in range(len(values)):
        bf16[i] = to_bf16(values[i])


@kernel
def exp(x: Any) -> Any:
    """Return e to the x, within 3e-6 relatively. libm's version would keep a loop scalar."""
    twos = min(max(x * f32(1 / math.log(2)), f32(-100)), f32(100))
    whole = np.rint(twos)
    r = (twos - whole) * f32(math.log(2))
    series = f32(1) + r * (
        f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120))))
    )
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel
def erf(values: Array) -> Array:
    """Return the error function of each value, by Abramowitz and Stegun's formula 7.1.26."""
    out = np.empty_like(values)
    for i in range(len(values)):
        x = values[i]
        t = f32(1) / (f32(1) + f32(0.3275911) * abs(x))
        tail = f32(1.421413741) + t * (f32(-1.453152027) + t * f32(1.061405429))
        series = t * (f32(0.254829592) + t * (f32(-0.284496736) + t * tail))
        out[i] = math.copysign(f32(1) - series * exp(-x * x), x)
    return out


@kernel
def sine_squared(half_turns: Any) -> Any:
    """Return sin(pi x) squared, by the Taylor series around the nearest zero."""
    r = (half_turns - np.rint(half_turns)) * f32(math.pi)
    s = r * r
    tail = f32(-1 / 5040) + s * (f32(1 / 362880) + s * f32(-1 / 39916800))
    sine = r * (f32(1) + s * (f32(-1 / 6) + s * (f32(1 / 120) + s * tail)))
    return sine * sine

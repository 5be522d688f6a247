"""Declare the few costly operations, which are written once in MLX and once for the CPU.

Every argument and result is an MLX array. All else in the model is written once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import mlx.core as mx

from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.weights import Matrix

CACHE_BLOCK = 256
"""A cache grows by this many positions at a time."""

Linear = Callable[[mx.array], mx.array]


class FeedForward(Protocol):
    def __call__(self, x: mx.array, experts: mx.array | None = None) -> mx.array:
        """Return down(up(x) * silu(gate(x))) of [T, D], or with experts [T, k] as [T, k, D]."""


@dataclass(frozen=True, eq=False)
class Filter:
    """This is a float32 convolution over time, after a snake activation if it has an `alpha`."""

    weight: mx.array
    """Its shape is [out, taps, in]."""
    bias: mx.array
    dilation: int = 1
    padding: int = 0
    alpha: mx.array | None = None


class Convolution(Protocol):
    def __call__(self, x: mx.array, residual: mx.array | None = None) -> mx.array:
        """Convolve [time, in] to [time, out], and add `residual`."""


class Span(Protocol):
    """This holds the places in a cache of the T rows of one pass through the trunk."""

    def store(self, layer: int, keys_values: mx.array) -> None:
        """Store keys and values of the shape [T, 2, key heads, head size]."""

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        """Return causal attention of [T, heads, head size] over the cache, scaled by 1/sqrt(d)."""


class Cache(Protocol):
    """This holds the keys and values of the sequences in slots 0 to n - 1."""

    def prefill(self, slot: int, positions: range) -> Span:
        """Return the places of consecutive rows of the newest sequence, in the last slot."""

    def step(self, positions: Sequence[int]) -> Span:
        """Return the places of one new row for each slot."""

    def remove(self, slot: int) -> None:
        """Free a slot, which the last sequence then takes."""

    def trim(self) -> None:
        """Give back the memory that the remaining sequences do not need."""

    def bytes_for(self, lengths: Sequence[int]) -> int:
        """Return the memory that sequences of these lengths take together."""

    def arrays(self) -> list[mx.array]:
        """Return the arrays that must be evaluated for a pass to take effect."""


class Backend(Protocol):
    name: str
    dtype: mx.Dtype
    """The inputs of the trunk's products have this type, and so has its cache."""

    def linear(
        self, matrix: Matrix, bias: mx.array | None = None, dtype: mx.Dtype | None = None
    ) -> Linear:
        """Return a linear layer. `dtype` is that of its inputs, if it is not the backend's."""

    def feed_forward(self, up_gate: Matrix, down: Matrix) -> FeedForward: ...

    def convolution(self, filter: Filter) -> Convolution: ...

    def cache(self, config: TrunkConfig) -> Cache: ...

    def exp(self, x: mx.array, /) -> mx.array: ...

    def tanh(self, x: mx.array, /) -> mx.array: ...

    def erf(self, x: mx.array, /) -> mx.array: ...

    def kth_largest(self, x: mx.array, k: int) -> mx.array:
        """Return the k-th largest value along the last axis, which is kept."""


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step

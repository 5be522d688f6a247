"""The few hot operations, which have one implementation in MLX and one for the CPU.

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
        """down(up(x) * silu(gate(x))) for [T, D]; with experts [T, k], the result is [T, k, D]."""


@dataclass(frozen=True, eq=False)
class Filter:
    """A convolution over time, in float32, after a snake activation if it has an `alpha`."""

    weight: mx.array
    """[out, taps, in]"""
    bias: mx.array
    dilation: int = 1
    padding: int = 0
    alpha: mx.array | None = None


class Convolution(Protocol):
    def __call__(self, x: mx.array, residual: mx.array | None = None) -> mx.array:
        """[time, in] to [time, out], added to `residual`."""


class Span(Protocol):
    """The places in a cache of the T rows of one pass through the trunk."""

    def store(self, layer: int, keys_values: mx.array) -> None:
        """[T, 2, key heads, head size]"""

    def attend(self, layer: int, queries: mx.array) -> mx.array:
        """Causal attention of [T, heads, head size] over what is stored, scaled by 1/sqrt(d)."""


class Cache(Protocol):
    """Keys and values of the sequences in slots 0 to n - 1."""

    def prefill(self, slot: int, positions: range) -> Span:
        """Consecutive rows of the newest sequence, whose slot is n - 1, or n at position 0."""

    def step(self, positions: Sequence[int]) -> Span:
        """One row for each slot."""

    def remove(self, slot: int) -> None:
        """The last sequence takes the freed slot."""

    def trim(self) -> None:
        """Give back the memory that the remaining sequences do not need."""

    def bytes_for(self, lengths: Sequence[int]) -> int:
        """The memory that sequences of these lengths take together."""

    def arrays(self) -> list[mx.array]:
        """State that must be evaluated for a pass to take effect."""


class Backend(Protocol):
    name: str
    dtype: mx.Dtype
    """Of the inputs to the trunk's products, and of its cache."""

    def linear(
        self, matrix: Matrix, bias: mx.array | None = None, dtype: mx.Dtype | None = None
    ) -> Linear:
        """`dtype` is that of its inputs, where it is not the backend's."""

    def feed_forward(self, up_gate: Matrix, down: Matrix) -> FeedForward: ...

    def convolution(self, filter: Filter) -> Convolution: ...

    def cache(self, config: TrunkConfig) -> Cache: ...

    def exp(self, x: mx.array, /) -> mx.array: ...

    def tanh(self, x: mx.array, /) -> mx.array: ...

    def erf(self, x: mx.array, /) -> mx.array: ...

    def kth_largest(self, x: mx.array, k: int) -> mx.array:
        """Along the last axis, which is kept."""


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step

"""Declare the few costly operations, which are written once in MLX and once for the CPU.

All else in the model is written once. The trunk, sampler and codec use only what MLX and NumPy have
in common, through `Backend.xp`, because on a CPU MLX takes far longer over small operations.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import mlx.core as mx

from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.placement import Lanes
from zbook.engines.zonos2.weights import Matrix

Tensor = Any
"""This is an array of the backend's own library, MLX or NumPy."""

Linear = Callable[[Tensor], Tensor]


class HeadRotation(Protocol):
    def __call__(self, x: Tensor, cosines: Tensor, sines: Tensor, /) -> Tensor:
        """Return the heads at the start of each row of x, as [T, heads, head size].

        Channel i of a head's first half turns with channel i of its second, by the angle whose
        cosine and sine are given as [T, head size / 2].
        """


class FeedForward(Protocol):
    def __call__(self, x: Tensor, experts: Tensor | None = None) -> Tensor:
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
    may_round: bool = False
    """This lets a backend round the factors of its products to 16 bits, if that is faster."""


class Convolution(Protocol):
    def __call__(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        """Convolve [time, in] to [time, out], and add `residual`."""


class Span(Protocol):
    """This holds the places in a cache of the T rows of one pass through the trunk."""

    def store(self, layer: int, keys_values: Tensor) -> None:
        """Store keys and values of the shape [T, 2, key heads, head size]."""

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        """Return causal attention of [T, heads, head size] over the cache, scaled by 1/sqrt(d)."""


class Cache(Protocol):
    """This holds the keys and values of the sequences in slots 0 to n - 1."""

    def prefill(self, slot: int, positions: range, lane: int = 0) -> Span:
        """Return the places of consecutive rows of the newest sequence, in the last slot."""

    def step(self, positions: Sequence[int]) -> Span:
        """Return the places of one new row for each slot."""

    def remove(self, slot: int) -> None:
        """Free a slot, which the last sequence then takes."""

    def trim(self) -> None:
        """Give back the memory that the remaining sequences do not need."""

    def arrays(self) -> list[mx.array]:
        """Return the arrays that must be evaluated for a pass to take effect."""


class Backend(Protocol):
    name: str
    xp: Any
    """This is the library of the trunk's arrays: `mlx.core` or `numpy`."""
    dtype: Any
    """The inputs of the trunk's products have this type."""
    rounds_filters: bool
    """This says whether `Filter.may_round` changes anything."""
    choices: dict[str, int]
    """These are the backend's choices that bear on its speed, for `zbook bench`."""

    def linear(self, matrix: Matrix, bias: mx.array | None = None, dtype: Any = None) -> Linear:
        """Return a linear layer. `dtype` is that of its inputs, if it is not the backend's."""

    def norm(self, weight: mx.array, eps: float, dtype: Any) -> Linear:
        """Return an RMS norm of float32 rows, with results in `dtype`."""

    def head_rotation(self, scales: mx.array, heads: int, eps: float) -> HeadRotation:
        """Return what rotates the first heads and sets each to the RMS in `scales`.

        The heads that have no scale pass unchanged.
        """

    def feed_forward(self, up_gate: Matrix, down: Matrix) -> FeedForward: ...

    def convolution(self, filter: Filter) -> Convolution: ...

    def cache(self, config: TrunkConfig) -> Cache: ...

    def lanes(self, config: TrunkConfig, budget: int, largest_batch: int | None) -> Lanes:
        """Return the layout of a cache of at most `budget` bytes."""

    def compile[**P, R](self, function: Callable[P, R], /) -> Callable[P, R]:
        """Return a pure function in a form that is faster when called often with one shape."""

    def erf(self, x: Tensor, /) -> Tensor: ...

    def softmax(self, x: Tensor, /, axis: int) -> Tensor: ...

    def put_along_axis(self, x: Tensor, indices: Tensor, values: Tensor, /, axis: int) -> Tensor:
        """Return a copy of x with the values written at the indices."""


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step

"""Run the costly operations in plain MLX, which is the path for Metal, CUDA and `--exact`."""

from dataclasses import replace
from functools import partial

import mlx.core as mx

from zbook.engines.zonos2.backends.plain_cache import PlainCache
from zbook.engines.zonos2.backends.seam import Cache, Convolution, FeedForward, Filter, Linear
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.memory import has_gpu
from zbook.engines.zonos2.weights import Matrix

SORT_FROM_ROWS = 64
"""Metal's grouped kernel needs sorted rows, four to an expert. Below that, sorting only costs."""


class PlainBackend:
    exp, tanh, erf = staticmethod(mx.exp), staticmethod(mx.tanh), staticmethod(mx.erf)

    def __init__(self, dtype: mx.Dtype) -> None:
        self.dtype = dtype
        gpu = "Metal" if mx.metal.is_available() else "CUDA"
        self.name = gpu if has_gpu() else "CPU (plain MLX)"

    def linear(
        self, matrix: Matrix, bias: mx.array | None = None, dtype: mx.Dtype | None = None
    ) -> Linear:
        matrix = self._load(matrix, dtype)
        if bias is None:
            return partial(_product, matrix)
        assert matrix.scales is None
        added, transposed = bias.astype(matrix.weight.dtype), matrix.weight.T
        mx.eval(added, transposed)
        return lambda x: mx.addmm(added, x, transposed)

    def feed_forward(self, up_gate: Matrix, down: Matrix) -> FeedForward:
        return _FeedForward(self._load(up_gate), self._load(down))

    def convolution(self, filter: Filter) -> Convolution:
        return _Convolution(filter)

    def cache(self, config: TrunkConfig) -> Cache:
        return PlainCache(config, self.dtype)

    def kth_largest(self, x: mx.array, k: int) -> mx.array:
        return mx.partition(x, -k, axis=-1)[..., -k, None]

    def _load(self, matrix: Matrix, dtype: mx.Dtype | None = None) -> Matrix:
        parts: dict = {
            name: part if part.dtype == mx.uint32 else part.astype(dtype or self.dtype)
            for name, part in matrix.parts().items()
        }
        mx.eval(parts)
        return replace(matrix, **parts)


class _FeedForward:
    def __init__(self, up_gate: Matrix, down: Matrix) -> None:
        self._up_gate, self._down = up_gate, down

    def __call__(self, x: mx.array, experts: mx.array | None = None) -> mx.array:
        if experts is None:
            return _product(self._down, _gated(_product(self._up_gate, x)))
        if experts.size < SORT_FROM_ROWS:
            return self._gathered(x[:, None, None], experts, is_sorted=False).squeeze(-2)
        rows, chosen = experts.shape
        order = mx.argsort(experts.flatten())
        inputs = x[order if chosen == 1 else order // chosen]
        y = self._gathered(inputs[:, None], experts.flatten()[order], is_sorted=True)
        # Every row is overwritten, so the sorted input serves as the buffer.
        inputs[order] = y.squeeze(1)
        return inputs.reshape(rows, chosen, -1)

    def _gathered(self, x: mx.array, experts: mx.array, is_sorted: bool) -> mx.array:
        hidden = _gated(_gathered_product(self._up_gate, x, experts, is_sorted))
        return _gathered_product(self._down, hidden, experts, is_sorted)


class _Convolution:
    def __init__(self, filter: Filter) -> None:
        self._filter = replace(filter, weight=mx.contiguous(filter.weight))
        mx.eval(self._filter.weight, filter.bias, [] if filter.alpha is None else filter.alpha)

    def __call__(self, x: mx.array, residual: mx.array | None = None) -> mx.array:
        f = self._filter
        if f.alpha is not None:
            x = _snake(x, f.alpha)
        if f.weight.shape[1] == 1:
            y = x @ f.weight.squeeze(1).T
        else:
            y = mx.conv1d(x[None], f.weight, padding=f.padding, dilation=f.dilation).squeeze(0)
        return y + f.bias if residual is None else _add_both(y, f.bias, residual)


def _product(matrix: Matrix, x: mx.array) -> mx.array:
    if matrix.scales is None:
        return x @ matrix.weight.T
    return mx.quantized_matmul(
        x, matrix.weight, matrix.scales, matrix.offsets, True, matrix.group_size, matrix.bits
    )


def _gathered_product(matrix: Matrix, x: mx.array, experts: mx.array, is_sorted: bool) -> mx.array:
    if matrix.scales is not None:
        return mx.gather_qmm(
            x,
            matrix.weight,
            matrix.scales,
            matrix.offsets,
            rhs_indices=experts,
            group_size=matrix.group_size,
            bits=matrix.bits,
            sorted_indices=is_sorted,
        )
    weight = matrix.weight.swapaxes(-1, -2)
    # On a CPU, MLX gathers only in float32.
    inputs = x if has_gpu() else x.astype(mx.float32)
    y = mx.gather_mm(inputs, weight, rhs_indices=experts, sorted_indices=is_sorted)
    return y.astype(x.dtype)


def _gated(up_gate: mx.array) -> mx.array:
    width = up_gate.shape[-1] // 2
    return _swiglu(up_gate[..., :width], up_gate[..., width:])


@partial(mx.compile, shapeless=True)
def _swiglu(up: mx.array, gate: mx.array) -> mx.array:
    return up * gate * mx.sigmoid(gate)


@partial(mx.compile, shapeless=True)
def _snake(x: mx.array, alpha: mx.array) -> mx.array:
    return x + mx.square(mx.sin(alpha * x)) / (alpha + 1e-9)


@partial(mx.compile, shapeless=True)
def _add_both(x: mx.array, bias: mx.array, residual: mx.array) -> mx.array:
    return x + bias + residual

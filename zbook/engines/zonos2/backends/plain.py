"""Run the costly operations in plain MLX, which is the path for Metal, CUDA and `--exact`."""

from dataclasses import replace
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.interface import (
    Cache,
    Convolution,
    FeedForward,
    Filter,
    HeadRotation,
    Linear,
)
from zbook.engines.zonos2.backends.plain_cache import PlainCache
from zbook.engines.zonos2.backends.plain_lanes import ExpertTimes, choose_lanes
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.memory import has_gpu
from zbook.engines.zonos2.placement import Lanes
from zbook.engines.zonos2.tuning import best_seconds, remembered
from zbook.engines.zonos2.weights import Matrix

GROUPED_ROWS = 64
"""From so many sorted rows up, Metal reads each expert once. Below, it reads one for every row."""
_TIMED_ROWS = (8, 16, 24, 32, 40, 48, 56, 64, 128)


class PlainBackend:
    xp: Any = mx
    rounds_filters = False
    compile, erf = staticmethod(mx.compile), staticmethod(mx.erf)
    softmax, put_along_axis = staticmethod(mx.softmax), staticmethod(mx.put_along_axis)

    def __init__(self, dtype: mx.Dtype) -> None:
        self.dtype = dtype
        gpu = "Metal" if mx.metal.is_available() else "CUDA"
        self.name = gpu if has_gpu() else "CPU (plain MLX)"
        self.choices = {"experts_grouped_from_rows": GROUPED_ROWS}
        self._expert_times: ExpertTimes = []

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

    def norm(self, weight: mx.array, eps: float, dtype: mx.Dtype) -> Linear:
        weight = weight.astype(mx.float32)
        mx.eval(weight)
        if dtype == mx.float32:
            return lambda x: mx.fast.rms_norm(x, weight, eps)
        # MLX's own norm would need a second kernel for the cast, and here the scaling joins that.
        return lambda x: (x * _inverse_rms(x, eps) * weight).astype(dtype)

    def head_rotation(self, scales: mx.array, heads: int, eps: float) -> HeadRotation:
        return _PlainHeadRotation(scales, heads, eps)

    def feed_forward(self, up_gate: Matrix, down: Matrix) -> FeedForward:
        layer = _PlainFeedForward(self._load(up_gate), self._load(down))
        if down.weight.ndim == 3 and has_gpu():
            sizes = f"{up_gate.weight.nbytes} and {down.weight.nbytes} bytes in {self.dtype}"
            question = f"seconds for experts of {sizes}, grouped and singly"
            self._expert_times = remembered(question, partial(layer.time, self.dtype))
            slower = [rows for rows, grouped, singly in self._expert_times if grouped >= singly]
            faster = [rows for rows in _TIMED_ROWS if rows > max(slower, default=0)]
            layer.group_from_rows = min([*faster, GROUPED_ROWS])
            self.choices["experts_grouped_from_rows"] = layer.group_from_rows
        return layer

    def convolution(self, filter: Filter) -> Convolution:
        return _PlainConvolution(filter)

    def cache(self, config: TrunkConfig) -> Cache:
        return PlainCache(config, self.dtype)

    def lanes(self, config: TrunkConfig, budget: int, largest_batch: int | None) -> Lanes:
        lanes = choose_lanes(config, self.dtype, budget, largest_batch, self._expert_times)
        self.choices["chunks_in_a_lane"] = lanes.cost.lane_sequences or 1
        return lanes

    def _load(self, matrix: Matrix, dtype: mx.Dtype | None = None) -> Matrix:
        parts: dict = {
            name: part if part.dtype == mx.uint32 else part.astype(dtype or self.dtype)
            for name, part in matrix.parts().items()
        }
        mx.eval(parts)
        return replace(matrix, **parts)


class _PlainHeadRotation:
    """All heads pass through the same kernels, so keys and values stay side by side for one write.

    A head without a scale is turned by no angle, and takes none of its normalised self.
    """

    def __init__(self, scales: mx.array, heads: int, eps: float) -> None:
        self._eps, self._is_turned = eps, (mx.arange(heads) < len(scales))[:, None, None]
        self._signs = self._is_turned * mx.array([[-1.0], [1.0]])
        self._normed_share = mx.pad(scales.astype(mx.float32), (0, heads - len(scales)))[:, None]
        self._raw_share = 1.0 - self._is_turned[..., 0]
        mx.eval(self._is_turned, self._signs, self._normed_share, self._raw_share)

    def __call__(self, x: mx.array, cosines: mx.array, sines: mx.array) -> mx.array:
        heads, half = len(self._signs), cosines.shape[-1]
        halves = x[:, : heads * 2 * half].reshape(len(x), heads, 2, half)
        kept = mx.where(self._is_turned, cosines[:, None, None], 1)
        turned = halves * kept + halves[:, :, ::-1] * (sines[:, None, None] * self._signs)
        turned = turned.reshape(len(x), heads, -1)
        # A rotation keeps lengths, so the norm may come after it.
        factors = _inverse_rms(turned, self._eps) * self._normed_share + self._raw_share
        return (turned * factors).astype(x.dtype)


def _inverse_rms(x: mx.array, eps: float) -> mx.array:
    return mx.rsqrt((x[..., None, :] @ x[..., None]).squeeze(-1) / x.shape[-1] + eps)


class _PlainFeedForward:
    def __init__(self, up_gate: Matrix, down: Matrix) -> None:
        self._up_gate, self._down = up_gate, down
        self.group_from_rows = GROUPED_ROWS
        """From so many rows up, they are sorted by expert and padded to GROUPED_ROWS."""

    def __call__(self, x: mx.array, experts: mx.array | None = None) -> mx.array:
        if experts is None:
            return _product(self._down, _gated(_product(self._up_gate, x)))
        return (self._singly if experts.size < self.group_from_rows else self._grouped)(x, experts)

    def time(self, dtype: mx.Dtype) -> ExpertTimes:
        """Time both ways on this device, for each of several numbers of rows."""
        (count, width, _), random, times = self._down.weight.shape, np.random.default_rng(0), []
        for rows in _TIMED_ROWS:
            x = mx.array(random.standard_normal((rows, width), np.float32)).astype(dtype)
            experts = mx.array(random.integers(0, count, (rows, 1), np.uint32))
            ways = self._grouped, self._singly
            times.append([rows, *(best_seconds(partial(way, x, experts)) for way in ways)])
        return times

    def _singly(self, x: mx.array, experts: mx.array) -> mx.array:
        return self._gathered(x[:, None, None], experts, is_sorted=False).squeeze(-2)

    def _grouped(self, x: mx.array, experts: mx.array) -> mx.array:
        rows, chosen = experts.shape
        order = mx.argsort(experts.flatten())
        if len(order) < GROUPED_ROWS:
            # The last row is repeated, so the padding reads no further expert.
            order = order[mx.array(np.minimum(np.arange(GROUPED_ROWS), len(order) - 1))]
        inputs = x[order if chosen == 1 else order // chosen]
        y = self._gathered(inputs[:, None], experts.flatten()[order], is_sorted=True)
        # Every row is overwritten, so the sorted input serves as the buffer.
        inputs[order] = y.squeeze(1)
        return inputs[: experts.size].reshape(rows, chosen, -1)

    def _gathered(self, x: mx.array, experts: mx.array, is_sorted: bool) -> mx.array:
        hidden = _gated(_gathered_product(self._up_gate, x, experts, is_sorted))
        return _gathered_product(self._down, hidden, experts, is_sorted)


class _PlainConvolution:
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

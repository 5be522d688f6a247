"""Each backend's hot operations against NumPy, at sizes that the tiny checkpoint never reaches."""

import math
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines.zonos2.backends.interface import Filter
from zbook.engines.zonos2.weights import Matrix

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def matrix_and_values(shape, bits):
    weight = mx.array(normal(*shape) / shape[-1] ** 0.5).astype(mx.bfloat16)
    if bits == 16:
        return Matrix(weight), np.array(weight.astype(mx.float32))
    words, scales, offsets = mx.quantize(weight, 64, bits)
    values = mx.dequantize(words, scales.astype(mx.float32), offsets.astype(mx.float32), 64, bits)
    return Matrix(words, scales, offsets, 64), np.array(values)


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(np.array(actual) - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_linear_layers_of_any_row_count(backend, bits):
    matrix, values = matrix_and_values((150, 320), bits)
    linear = backend.linear(matrix)
    for rows in (*range(1, 15), 70):
        x = normal(rows, 320)
        assert relative_error(linear(backend.xp.array(x)), x @ values.T) < 0.01
    assert not np.array(linear(backend.xp.zeros((2, 320)))).any()


@pytest.mark.parametrize(("rows", "chosen"), [(1, 1), (5, 2), (64, 1), (40, 2)])
@pytest.mark.parametrize("bits", [4, 16])
def test_experts_sorted_or_not(backend, rows, chosen, bits):
    up_gate, up_gate_values = matrix_and_values((6, 256, 192), bits)
    down, down_values = matrix_and_values((6, 192, 128), bits)
    x, experts = normal(rows, 192), random.integers(0, 5, (rows, chosen), np.uint32)
    up, gate = np.split(np.einsum("tkod,td->tko", up_gate_values[experts], x), 2, axis=-1)
    expected = np.einsum("tkod,tkd->tko", down_values[experts], up * gate / (1 + np.exp(-gate)))
    actual = backend.feed_forward(up_gate, down)(*map(backend.xp.array, (x, experts)))
    assert relative_error(actual, expected) < 0.02


def test_attention_across_blocks_at_the_full_head_size(backend, config):
    cache = backend.cache(replace(config, n_layers=2, head_dim=128, n_heads=8, n_kv_heads=2))
    lengths, expected = [600, 2, 257], []
    stored = normal(3, 600, 2, 2, 128)
    queries = 3 * normal(3, 8, 128)
    for slot, length in enumerate(lengths):
        span = cache.prefill(slot, range(length - 1))
        span.store(1, backend.xp.array(stored[slot, : length - 1]))
        k, v = stored[slot, :length].repeat(4, axis=2).swapaxes(0, 1)
        weights = np.exp(np.einsum("hd,phd->hp", queries[slot], k) / 128**0.5)
        expected.append(np.einsum("hp,phd->hd", weights / weights.sum(1, keepdims=True), v))
    last = np.arange(3), np.array(lengths) - 1
    span = cache.step(last[1].tolist())
    span.store(1, backend.xp.array(stored[last]))
    assert relative_error(span.attend(1, backend.xp.array(queries)), np.array(expected)) < 0.01


@pytest.mark.parametrize("length", [1, 37, 500])
@pytest.mark.parametrize(("taps", "dilation"), [(1, 1), (7, 1), (7, 3), (7, 9)])
def test_convolutions_with_snake_and_residual(backend, length, taps, dilation):
    weight, bias, alpha = normal(96, taps, 96) / 20, normal(96), normal(96) * 3
    x, residual, padding = normal(length, 96), normal(length, 96), dilation * (taps // 2)
    active = np.pad(x + np.sin(alpha * x) ** 2 / alpha, ((padding, padding), (0, 0)))
    shifted = [active[tap * dilation :][:length] @ weight[:, tap].T for tap in range(taps)]
    filter = Filter(mx.array(weight), mx.array(bias), dilation, padding, mx.array(alpha))
    actual = backend.convolution(filter)(mx.array(x), mx.array(residual))
    assert relative_error(actual, sum(shifted) + bias + residual) < 2e-5


def test_erf(backend):
    x = np.linspace(-6, 6, 1001, dtype=np.float32)
    assert (
        np.abs(np.array(backend.erf(backend.xp.array(x))) - [math.erf(n) for n in x]).max() < 5e-6
    )

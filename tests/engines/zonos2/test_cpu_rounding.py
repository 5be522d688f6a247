"""What the CPU's 8-bit cache and 16-bit codec may cost in accuracy."""

from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines.options import EngineOptions
from zbook.engines.zonos2 import model
from zbook.engines.zonos2.backends import choose_backend
from zbook.engines.zonos2.backends.interface import Filter
from zbook.engines.zonos2.bench import synthetic
from zbook.engines.zonos2.checkpoint import open_checkpoint
from zbook.engines.zonos2.engine import open_engine
from zbook.engines.zonos2.weights import Matrix

pytestmark = pytest.mark.usefixtures("cpu")
ROWS, HEADS, SIZE, WIDTH = 600, 4, 128, 256


def error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def exact_attention(queries, keys_values):
    scores = np.einsum("thd,pd->htp", queries, keys_values[:, 0, 0]) / SIZE**0.5
    weights = np.exp(scores - scores.max(-1, keepdims=True)) * np.tri(ROWS)
    return (weights / weights.sum(-1, keepdims=True) @ keys_values[:, 1, 0]).swapaxes(0, 1)


def cached_attention(config, tier, queries, keys_values, stops=(ROWS,)):
    config = replace(config, n_layers=1, head_dim=SIZE, n_heads=HEADS, n_kv_heads=1)
    cache, parts = choose_backend(False, tier).cache(config), []
    for start, stop in zip((0, *stops), stops, strict=False):
        span = cache.step([start]) if stop == start + 1 else cache.prefill(0, range(start, stop))
        span.store(0, keys_values[start:stop])
        parts.append(span.attend(0, queries[start:stop]))
    return np.concatenate(parts)


def as_int8(weight):
    packed = mx.quantize(mx.array(weight).astype(mx.bfloat16), 64, 8)
    words, scales, offsets = packed[0], *(each.astype(mx.float32) for each in packed[1:])
    return np.array(mx.dequantize(words, scales, offsets, 64, 8))


@pytest.mark.parametrize("large", ["none", "keys", "values", "both"])
def test_the_8_bit_cache_adds_less_error_than_8_bit_weights_do(config, large):
    random = np.random.default_rng(0)
    x = random.standard_normal((ROWS, WIDTH), np.float32)
    weight = random.standard_normal((HEADS + 2, SIZE, WIDTH), np.float32) / WIDTH**0.5
    weight[-2, [3, 40, 101]] *= 30 if large in ("keys", "both") else 1
    weight[-1, [7, 64, 90]] *= 30 if large in ("values", "both") else 1
    stored = np.array(mx.array(weight).astype(mx.bfloat16).astype(mx.float32))

    def project(weight):
        heads = np.einsum("hdw,tw->thd", weight, x)
        return heads[:, :HEADS], heads[:, HEADS:, None]

    exact, quantised = project(stored), project(as_int8(stored))
    expected, with_weights = exact_attention(*exact), exact_attention(*quantised)
    # Each channel counts alike, or the large ones would hide what happens to the others.
    sizes = expected.std(axis=(0, 1))
    from_weights = error(with_weights / sizes, expected / sizes)
    from_cache = error(cached_attention(config, "int8", *quantised) / sizes, with_weights / sizes)
    assert from_cache < from_weights


@pytest.mark.parametrize("tier", ["int4", "bf16"])
def test_attention_is_the_same_however_the_rows_arrive(config, tier):
    random = np.random.default_rng(0)
    queries = random.standard_normal((ROWS, HEADS, SIZE), np.float32)
    inputs = queries, random.standard_normal((ROWS, 2, 1, SIZE), np.float32)
    whole = cached_attention(config, tier, *inputs)
    assert error(whole, exact_attention(*inputs)) < {"int4": 0.01, "bf16": 0.004}[tier]
    for stops in (20, 128, 129, 400, ROWS), (250, *range(251, ROWS + 1)):
        assert np.array_equal(cached_attention(config, tier, *inputs, stops), whole)


def test_only_quantised_tiers_have_an_8_bit_cache(tier):
    engine = open_engine("zonos2", EngineOptions(model_dir=str(tier.folder)))
    assert engine.model.backend.choices["cache_bits"] == (16 if tier.name == "bf16" else 8)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_weights_and_inputs_overflow_no_sum(cpu, bits, sign):
    ones = mx.ones((32, 2), mx.bfloat16)
    for code in 0, 2**bits - 1:
        words = mx.full((32, 4 * bits), 0xFFFFFFFF if code else 0, mx.uint32)
        product = cpu.linear(Matrix(words, ones, ones, 64))(np.full((3, 128), sign, np.float32))
        assert product == pytest.approx(np.full((3, 32), sign * 128 * (code + 1)), rel=0.01)


@pytest.mark.parametrize(("taps", "dilation"), [(1, 1), (2, 1), (7, 1), (7, 9)])
@pytest.mark.parametrize("kind", ["noise", "equal", "one channel"])
def test_16_bit_filters_stay_55_db_under_the_signal(cpu, taps, dilation, kind):
    random = np.random.default_rng(0)
    weight, x = (
        random.standard_normal((50, taps, 192), "f"),
        random.standard_normal((301, 192), "f"),
    )
    if kind == "equal":
        weight[:], x[:] = 1, -1
    elif kind == "one channel":
        weight[..., 1:], x[:, 1:] = 0, 0
    filter = Filter(mx.array(weight), mx.zeros(50), dilation, dilation * (taps // 2))
    exact, rounded = (cpu.convolution(replace(filter, may_round=each))(x) for each in (False, True))
    assert error(rounded, exact) < 10 ** (-55 / 20)


@pytest.fixture(scope="module")
def full_codec(tmp_path_factory, tiny_model):
    folder, tiny = tmp_path_factory.mktemp("codec"), open_checkpoint(tiny_model)
    synthetic.write_checkpoint(folder, tiny.config, None, synthetic.CODEC, tiny.speaker)
    return open_checkpoint(folder)


def test_the_full_size_codec_is_rounded_only_if_its_error_is_small(cpu, full_codec, monkeypatch):
    if not cpu.rounds_filters:
        pytest.skip("this processor has no fast 16-bit products")
    assert 0 < model.codec_error(full_codec, cpu) < 10 ** (-45 / 20)
    monkeypatch.setattr(model, "codec_error", lambda *_: 0.01)
    assert model.Model(full_codec, cpu).codec_bits == 32

"""What makes the MLX path fast on a GPU, checked by counting where it cannot be timed."""

import gc
import math
import shutil
from dataclasses import replace
from itertools import islice

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines.options import Sampling
from zbook.engines.zonos2 import memory
from zbook.engines.zonos2.backends import plain, plain_cache, plain_lanes
from zbook.engines.zonos2.backends.plain import PlainBackend
from zbook.engines.zonos2.bench import synthetic
from zbook.engines.zonos2.bench.graph import step_nodes
from zbook.engines.zonos2.prompt import Conditioning, build_prompt
from zbook.engines.zonos2.scheduler import Scheduler
from zbook.engines.zonos2.sequence import Sequence
from zbook.engines.zonos2.weights import Matrix

GIB = 1 << 30


@pytest.mark.skipif(not shutil.which("g++"), reason="MLX fuses for a CPU only where there is g++")
def test_a_step_of_64_chunks_has_few_nodes():
    nodes = step_nodes(synthetic.TRUNK, synthetic.QUANTIZATIONS["int4"])
    assert nodes.total() <= 1200
    assert nodes["QuantizedMatmul"] == 2 * 28 + 2 * 4 + 1
    assert nodes["GatherQMM"] == 2 * 24
    assert nodes["Concatenate"] <= 2


def endless(model, alice, slots, steps):
    def next_sequence():
        prompt = build_prompt(model.config, "Hello.", Conditioning())
        sequence = Sequence(model.config, prompt, alice, seed=0, expected_steps=1, max_steps=steps)
        sequence.ignores_end = True
        return sequence

    batch = model.new_batch(Sampling())
    return batch, Scheduler(batch, model.backend.lanes(model.config, 10**8, slots)).run(
        next_sequence
    )


def test_a_step_writes_the_cache_in_place_and_waits_once(int4, alice, monkeypatch):
    batch, steps = endless(int4.model(), alice, slots=3, steps=100)

    def addresses():
        mx.synchronize()
        return [np.asarray(layer).ctypes.data for layer in batch.cache.arrays()]

    list(islice(steps, 5))
    before = addresses()
    monkeypatch.setattr(mx, "eval", lambda *_: pytest.fail("a second wait for the device"))
    for _ in islice(steps, 5):
        assert addresses() == before


def test_nothing_piles_up_from_step_to_step(int4, alice):
    _, steps = endless(int4.model(), alice, slots=2, steps=20)
    gc.collect()
    held = []
    for _ in islice(steps, 220):
        mx.synchronize()
        held.append(mx.get_active_memory())
    assert max(held[-55:]) <= max(held[55:110])


@pytest.mark.parametrize(
    ("installed", "working_set", "tier", "least", "most"),
    [(16, 2 / 3, "int4", 12, 20), (32, 2 / 3, "int8", 48, 60), (64, 3 / 4, "int8", 128, 200)],
)
def test_macs_keep_room_for_the_desktop(monkeypatch, installed, working_set, tier, least, most):
    device = {
        "memory_size": installed * GIB,
        "max_recommended_working_set_size": int(installed * GIB * working_set),
    }
    monkeypatch.setattr(mx, "device_info", lambda: device)
    monkeypatch.setattr(memory, "has_gpu", lambda: True)
    assert memory.default_tier() == tier
    assert memory.usable_bytes() <= (installed - 5) * GIB
    room = memory.usable_bytes() - memory.TIER_BYTES[tier] - memory.WORKSPACE_BYTES
    cost = PlainBackend(mx.bfloat16).lanes(synthetic.TRUNK, room, None).cost
    assert cost.bytes_for([4068] * least) <= room < cost.bytes_for([4068] * most)


def attention_shapes(monkeypatch, model, alice, slots):
    shapes, attention = set(), mx.fast.scaled_dot_product_attention

    def note(queries, keys, values, scale, mask):
        if not isinstance(mask, str):
            shapes.add((*queries.shape[::2], keys.shape[2], mask.dtype))
        return attention(queries, keys, values, scale=scale, mask=mask)

    monkeypatch.setattr(mx.fast, "scaled_dot_product_attention", note)
    list(islice(endless(model, alice, slots, steps=100)[1], 3 * slots))
    return shapes


def test_a_lane_has_no_more_queries_than_metal_fuses(int4, alice, monkeypatch):
    assert PlainBackend(mx.bfloat16).lanes(synthetic.TRUNK, 10**10, None).cost.lane_sequences == 8
    shapes = attention_shapes(monkeypatch, int4.model(), alice, slots=10)
    assert max(queries for _, queries, _, _ in shapes) == 8
    assert {(keys % 256, mask) for _, _, keys, mask in shapes} == {(0, mx.bool_)}


def test_cuda_never_gets_a_single_masked_query(int4, alice, monkeypatch):
    monkeypatch.setattr(plain_cache, "has_gpu", lambda: True)
    monkeypatch.setattr(mx.metal, "is_available", lambda: False)
    assert {shape[1] for shape in attention_shapes(monkeypatch, int4.model(), alice, 1)} == {2}


@pytest.mark.parametrize("seed", range(3))
def test_sequences_that_share_lanes_see_only_their_own_keys(config, seed):
    random, stored = np.random.default_rng(seed), []
    cache = PlainBackend(mx.float32).cache(replace(config, n_layers=1))
    shape = 2, config.n_kv_heads, config.head_dim
    for step in range(90):
        if stored and random.random() < 0.1:
            cache.remove(slot := int(random.integers(len(stored))))
            stored[slot] = stored[-1]
            stored.pop()
            if step % 2:
                cache.trim()
        if not stored or (len(stored) < 7 and random.random() < 0.2):
            stored.append(random.standard_normal((random.integers(1, 200), *shape), np.float32))
            span = cache.prefill(len(stored) - 1, range(len(stored[-1])), int(random.integers(3)))
            span.store(0, mx.array(stored[-1]))
        new = random.standard_normal((len(stored), *shape), np.float32)
        queries = random.standard_normal((len(stored), config.n_heads, shape[-1]), np.float32)
        span = cache.step([len(each) for each in stored])
        span.store(0, mx.array(new))
        stored = [np.concatenate([old, row[None]]) for old, row in zip(stored, new, strict=True)]
        for own, query, found in zip(
            stored, queries, span.attend(0, mx.array(queries)), strict=True
        ):
            keys, values = own.repeat(config.n_heads // config.n_kv_heads, axis=2).swapaxes(0, 1)
            weights = np.exp(np.einsum("hd,phd->hp", query, keys) / shape[-1] ** 0.5)
            expected = np.einsum("hp,phd->hd", weights / weights.sum(1, keepdims=True), values)
            assert np.abs(np.array(found) - expected).max() < 1e-4


@pytest.mark.parametrize(("rows", "chosen"), [(23, 1), (24, 1), (63, 1), (13, 2)])
def test_the_device_is_timed_once_and_padding_changes_no_result(monkeypatch, rows, chosen):
    random, timed = np.random.default_rng(0), []
    up_gate, down = (
        Matrix(*mx.quantize(mx.array(random.standard_normal(shape, np.float32)), 64, 8), 64)
        for shape in ((16, 128, 64), (16, 64, 64))
    )
    x = mx.array(random.standard_normal((rows, 64), np.float32) / 8)
    experts = mx.array(random.integers(0, 16, (rows, chosen), np.uint32))
    expected = PlainBackend(mx.float32).feed_forward(up_gate, down)(x, experts)

    def seconds(work):
        timed.append(plain_seconds(work))
        return 20 if work.func.__name__ == "_grouped" else len(work.args[0])

    plain_seconds, gathered, sizes = plain.best_seconds, plain._gathered_product, []
    monkeypatch.setattr(plain, "has_gpu", lambda: True)
    monkeypatch.setattr(plain, "best_seconds", seconds)
    PlainBackend(mx.float32).feed_forward(up_gate, down)
    measurements, backend = len(timed), PlainBackend(mx.float32)
    layer = backend.feed_forward(up_gate, down)
    assert len(timed) == measurements > 0
    assert backend.choices == {"experts_grouped_from_rows": 24}
    monkeypatch.setattr(
        plain, "_gathered_product", lambda *a: sizes.append(a[2].size) or gathered(*a)
    )
    assert np.abs(np.array(layer(x, experts) - expected)).max() < 1e-4
    assert set(sizes) == {23 if rows == 23 else 64}


def test_the_codec_has_few_shapes_for_takes_of_any_length(int4, monkeypatch):
    codec, shapes = int4.model().codec, set()

    def decode(frames, start, stop):
        shapes.add((len(frames), start, stop))
        return mx.array(frames[start:stop, 0].repeat(codec.config.frame_samples))

    monkeypatch.setattr(codec, "_decode", decode)
    for length in range(60, 500):
        windows = list(codec.windows(np.arange(length)[:, None]))
        assert np.concatenate(windows)[:: codec.config.frame_samples].tolist() == [*range(length)]
    assert len(shapes) <= 9


@pytest.mark.parametrize(
    ("seconds_a_key", "gigabytes", "expected"),
    [
        (lambda sharing: 1e-9, 7, 8),
        (lambda sharing: 1e-9 * sharing, 7, 4),
        (lambda sharing: 1e-7 * sharing, 7, 1),
        (lambda sharing: 1e-9 * sharing, 40, 1),
        (lambda sharing: 1e-9 if sharing < 8 else math.inf, 7, 4),
    ],
    ids=["sharing is free", "cheap", "dear", "ample memory", "too many threads"],
)
def test_lanes_are_shared_as_far_as_that_pays(monkeypatch, seconds_a_key, gigabytes, expected):
    def seconds(config, dtype, cost):
        return cost.lane_positions * seconds_a_key(cost.lane_sequences)

    monkeypatch.setattr(plain_lanes, "_time_attention", seconds)
    experts = [[rows, 0.0018, rows * 0.00009] for rows in (8, 32, 64, 128)]
    lanes = plain_lanes.choose_lanes(synthetic.TRUNK, mx.bfloat16, gigabytes * 10**9, None, experts)
    assert lanes.cost.lane_sequences == expected
    assert lanes.length >= synthetic.TRUNK.max_seqlen + lanes.cost.extra_positions


def test_a_layout_that_the_device_refuses_is_passed_over(config, monkeypatch):
    attention = mx.fast.scaled_dot_product_attention

    def refuse_many(queries, *rest, **settings):
        if queries.shape[2] > 2:
            raise RuntimeError("Maximum threads per threadgroup is 256 but requested 512")
        return attention(queries, *rest, **settings)

    monkeypatch.setattr(mx.fast, "scaled_dot_product_attention", refuse_many)
    lanes = plain_lanes.choose_lanes(config, mx.float32, 3 * 10**8, None, [[8, 100.0, 100.0]])
    assert lanes.cost.lane_sequences == 2

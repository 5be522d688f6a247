"""What makes the MLX path fast on a GPU, checked by counting where it cannot be timed."""

import gc
import shutil
from itertools import islice

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines.options import Sampling
from zbook.engines.zonos2 import memory
from zbook.engines.zonos2.backends.plain import PlainBackend
from zbook.engines.zonos2.bench import synthetic
from zbook.engines.zonos2.bench.graph import step_nodes
from zbook.engines.zonos2.prompt import Conditioning, build_prompt
from zbook.engines.zonos2.scheduler import Scheduler
from zbook.engines.zonos2.sequence import Sequence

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
    return batch, Scheduler(batch, 10**12, slots).run(next_sequence)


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
    cache = PlainBackend(mx.bfloat16).cache(synthetic.TRUNK)
    assert cache.bytes_for([4068] * least) <= room < cache.bytes_for([4068] * most)

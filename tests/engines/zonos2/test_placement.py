"""How the scheduler fills the cache's memory, counted without a model."""

from itertools import islice

import numpy as np
import pytest

from zbook.engines.zonos2 import scheduler
from zbook.engines.zonos2.backends import plain_cache
from zbook.engines.zonos2.bench.simulation import SimulatedBatch, SimulatedSequence
from zbook.engines.zonos2.placement import CacheCost, Growth, Lanes

ONE_LANE, SHARED_LANES = CacheCost(1, 241), CacheCost(1, plain_cache.PAGE - 1, 8, 14_336)


def book(chunks, least=3446, slowness=1, noise=0, seed=0):
    random = np.random.default_rng(seed)
    expected = random.integers(least, 3447, chunks)
    true = expected * slowness * random.uniform(1 - noise, 1 + noise, chunks)
    return [
        SimulatedSequence(range(e * 18 // 100), e, max(9, int(t)), 2 * e + 344)
        for e, t in zip(expected.tolist(), true, strict=True)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_no_lane_ever_overflows_and_every_chunk_ends(seed):
    random, cost = np.random.default_rng(seed), (ONE_LANE, SHARED_LANES)[seed % 2]
    lanes = Lanes(cost, int(random.integers(9_000, 60_000)), int(random.integers(2, 40)))
    chunks = book(30, least=50, slowness=random.uniform(0.7, 1.4), noise=0.3, seed=seed)
    assert lanes.count * lanes.length <= lanes.budget
    for slots in SimulatedBatch().run(lanes, chunks):
        assert len(slots) <= lanes.largest_batch
        for lane in {slot.lane for slot in slots}:
            lengths = [slot.position for slot in slots if slot.lane == lane]
            assert lane < lanes.count and len(lengths) <= (cost.lane_sequences or 40)
            assert cost.bytes_for(lengths) <= lanes.length
    assert all(chunk.steps == chunk.true_steps for chunk in chunks)


@pytest.mark.parametrize("cost", [ONE_LANE, SHARED_LANES])
def test_chunks_of_one_length_are_staggered(cost):
    sizes = [len(slots) for slots in SimulatedBatch().run(Lanes(cost, 45_000), book(90))]
    ending_together = 45_000 // (4066 + cost.extra_positions)
    assert np.mean(sizes[7000:-7000]) > 1.3 * ending_together


def test_a_slow_voice_is_soon_planned_for(monkeypatch):
    def rows_prefilled_again():
        batch, chunks = SimulatedBatch(), book(90, least=2000, slowness=1.3, noise=0.05)
        list(batch.run(Lanes(ONE_LANE, 45_000), chunks))
        return batch.prefilled_rows - sum(len(chunk.prompt) for chunk in chunks)

    learning = rows_prefilled_again()
    monkeypatch.setattr(scheduler, "_LATEST_WEIGHT", 0)
    assert learning < rows_prefilled_again() / 3


def test_the_peak_counts_only_those_that_are_still_there():
    lanes, new = Lanes(CacheCost(1, 0), 1000), Growth(100, 200)
    assert lanes.place([(0, Growth(850, 10))], new) == 0
    assert lanes.place([(0, Growth(850, 30))], new) is None


def test_a_chunk_that_is_larger_than_the_memory_runs_alone():
    sizes = [len(slots) for slots in SimulatedBatch().run(Lanes(SHARED_LANES, 100), book(2))]
    assert max(sizes) == 1


@pytest.mark.parametrize(("chunks", "largest_batch"), [(16, None), (64, 16)])
def test_chunks_are_not_staggered_where_all_fit_together(chunks, largest_batch):
    steps = SimulatedBatch().run(Lanes(ONE_LANE, 85_000, largest_batch), book(chunks))
    assert [len(slots) for slots in islice(steps, 16)] == [*range(1, 17)]


def test_one_take_that_ends_at_once_does_not_overfill_the_batch():
    batch, chunks = SimulatedBatch(), book(40)
    chunks[0].true_steps = 20
    list(batch.run(Lanes(ONE_LANE, 45_000), chunks))
    assert batch.prefilled_rows < 1.3 * sum(len(chunk.prompt) for chunk in chunks)

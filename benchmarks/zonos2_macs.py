"""Count the mean batch and the bytes read for each frame, on simulated Macs.

    python benchmarks/zonos2_macs.py BOOK

zbook's own planner cuts the book, its memory plan sizes the cache and its scheduler fills the
batch, without a model. Each chunk ends within a tenth of its estimate, and routing is even. These
are counts, not timings.

"Before" is the plan of 0.2.0: a row of the cache for each chunk, as long as the longest, 1.7 GB of
workspace, and experts that are grouped only from 64 rows up. A Mac now times itself to choose its
lanes and its padding, so each layout is counted without padding and with the expected one.
Attention is counted as reading its whole rectangle, since Metal loads masked keys too.
"""

import sys
from collections import Counter
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import mlx.core as mx
import numpy as np
import psutil

import zbook
from zbook.engines.zonos2 import layout, memory
from zbook.engines.zonos2.backends.interface import round_up
from zbook.engines.zonos2.backends.plain import GROUPED_ROWS
from zbook.engines.zonos2.backends.plain_lanes import LAYOUTS, cache_cost
from zbook.engines.zonos2.bench.simulation import SimulatedBatch, SimulatedSequence
from zbook.engines.zonos2.bench.synthetic import CODEC, QUANTIZATIONS, TRUNK
from zbook.engines.zonos2.placement import CacheCost, Lanes
from zbook.engines.zonos2.prompt import Conditioning, build_prompt

GIB = 1 << 30
WORKING_SET_SHARES = {16: 2 / 3, 24: 2 / 3, 32: 2 / 3, 64: 3 / 4}
WIRED_BYTES, EARLIER_WORKSPACE_BYTES = 2_200_000_000, 1_700_000_000
PADDED_FROM_ROWS = {"int4": 32, "int8": 24}
POSITION_BYTES = TRUNK.n_layers * 2 * TRUNK.n_kv_heads * TRUNK.head_dim * 2


class Rectangle(Lanes):
    """This admits a chunk only if all could reach the longest one's end together."""

    def holds(self, lane, lengths):
        rows = len(lengths) if len(lengths) < 4 else round_up(len(lengths), 4)
        return rows <= 1 or rows * round_up(max(lengths), 256) * POSITION_BYTES <= self.budget

    def place(self, running, new, staggers=True):
        return 0 if self.holds(0, [sum(new), *(sum(growth) for _, growth in running)]) else None


def plan_for(gigabytes):
    """Return the default tier of such a Mac, and the bytes that it has beside the weights."""
    device = {
        "memory_size": gigabytes * GIB,
        "max_recommended_working_set_size": int(gigabytes * GIB * WORKING_SET_SHARES[gigabytes]),
    }
    with (
        patch.object(mx, "device_info", lambda: device),
        patch.object(memory, "has_gpu", lambda: True),
        patch.object(psutil, "virtual_memory", lambda: SimpleNamespace(wired=WIRED_BYTES)),
    ):
        tier = memory.default_tier()
        return tier, memory.usable_bytes() - memory.TIER_BYTES[tier]


def simulate(chunks, lanes, positions_read):
    """Return how many steps had each batch size, and the cached positions that all steps read."""
    random, sequences, sizes, positions = np.random.default_rng(0), [], Counter(), 0
    for chunk in chunks:
        prompt = range(len(build_prompt(TRUNK, chunk.spoken, Conditioning())))
        steps = round(chunk.seconds * CODEC.frame_rate)
        true_steps = round(steps * random.uniform(0.9, 1.1)) + TRUNK.n_codebooks
        sequences.append(SimulatedSequence(prompt, steps, true_steps, 2 * true_steps))
    for slots in SimulatedBatch().run(lanes, sequences):
        sizes[len(slots)] += 1
        positions += positions_read(slots)
    return sizes, positions


def rows_by_longest(slots):
    return len(slots) * max((slot.position for slot in slots), default=0)


def lanes_in_use(lanes, slots):
    """Return the positions of every lane up to the last in use, as if each were full."""
    return max((slot.lane + 1 for slot in slots), default=0) * lanes.length


def weight_bytes(tier, rows, grouped_from):
    """Return the bytes of weights that one step of so many rows reads."""
    total, experts = 0, TRUNK.moe_n_experts
    for name, (shape, _, is_packed) in layout.trunk_layout(TRUNK, QUANTIZATIONS[tier]).items():
        times = 0 if "embed" in name or name.startswith("speaker") else 1
        if ".experts." in name:
            pairs = rows * TRUNK.experts_per_position(int(name.split(".")[1]))
            times = 1 - (1 - 1 / experts) ** pairs if pairs >= grouped_from else pairs / experts
        total += times * np.prod(shape) * (4 if is_packed else 2)
    return total


def per_frame(tier, run, grouped_from=GROUPED_ROWS):
    """Return the mean batch, and the megabytes read for each frame."""
    sizes, positions = run
    frames = sum(rows * steps for rows, steps in sizes.items())
    weights = sum(n * weight_bytes(tier, rows, grouped_from) for rows, n in sizes.items() if rows)
    return frames / sizes.total(), (weights + positions * POSITION_BYTES) / frames / 1e6


def main(book):
    plan = zbook.plan(book, chars_per_second=15)
    chunks = [chunk for chapter in plan.chapters for chunk in chapter.chunks]
    print("GB, tier, chunks in a lane: mean batch; MB a frame without padding; with padding")
    for gigabytes in WORKING_SET_SHARES:
        tier, free = plan_for(gigabytes)
        rectangle = Rectangle(CacheCost(POSITION_BYTES, 0), free - EARLIER_WORKSPACE_BYTES)
        earlier = simulate(chunks, rectangle, rows_by_longest)
        old_batch, old = per_frame(tier, earlier)
        print(f"{gigabytes}, {tier}, before: {old_batch:.1f}; {old:.0f}")
        for sharing in LAYOUTS:
            lanes = Lanes(cache_cost(TRUNK, mx.bfloat16, sharing), free - memory.WORKSPACE_BYTES)
            read = partial(lanes_in_use, lanes) if sharing > 1 else rows_by_longest
            run = simulate(chunks, lanes, read)
            batch, new = per_frame(tier, run)
            _, padded = per_frame(tier, run, PADDED_FROM_ROWS[tier])
            print(
                f"{gigabytes}, {tier}, {sharing}: {batch:.1f} ({batch / old_batch:.2f}); "
                f"{new:.0f} ({new / old:.2f}); {padded:.0f} ({padded / old:.2f})"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

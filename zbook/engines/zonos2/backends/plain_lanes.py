"""Choose how many sequences share a lane of a GPU's cache, by timing the device.

Longer lanes are filled more evenly, so a larger batch shares each reading of the experts. But on
Metal every query loads all of its lane's keys, masked or not, so they make attention dearer.
"""

import math
from dataclasses import replace
from functools import partial

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2.backends.plain_cache import PAGE, PlainCache
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.placement import SHORTEST_LANE, CacheCost, Lanes
from zbook.engines.zonos2.tuning import best_seconds, remembered

LAYOUTS = {1: 4096, 2: SHORTEST_LANE, 4: 8960, 8: 14_336}
"""These are the positions that a lane uses, by the most sequences that share it."""
# Metal's fused kernel takes at most 32 queries for each key, counting every head that shares it.
_MOST_QUERIES_A_KEY = 32
_USUAL_PROMPT, _USUAL_STEPS, _USUAL_FILL, _TIMED_LANES = 560, 2900, 0.85, 6

ExpertTimes = list[list[float]]
"""Each entry is a number of rows, and one layer's seconds for them grouped and singly."""


def cache_cost(config: TrunkConfig, dtype: mx.Dtype, sharing: int) -> CacheCost:
    layer_bytes = 2 * config.n_kv_heads * config.head_dim * dtype.size
    most = max(1, _MOST_QUERIES_A_KEY * config.n_kv_heads // config.n_heads)
    # One layer exists twice while the arrays grow.
    position_bytes = (config.n_layers + 1) * layer_bytes
    return CacheCost(position_bytes, PAGE - 1, min(sharing, most), LAYOUTS[sharing])


def choose_lanes(
    config: TrunkConfig, dtype: mx.Dtype, budget: int, largest: int | None, experts: ExpertTimes
) -> Lanes:
    """Return the layout that should take least time for a frame, or untimed, the fullest."""
    layouts = [Lanes(cache_cost(config, dtype, sharing), budget, largest) for sharing in LAYOUTS]
    if not experts:
        return layouts[-1]
    return min(layouts, key=partial(_frame_seconds, config, dtype, experts))


def _frame_seconds(
    config: TrunkConfig, dtype: mx.Dtype, experts: ExpertTimes, lanes: Lanes
) -> float:
    """Estimate what attention and the experts cost for one frame, in a long book."""
    cost, sharing = lanes.cost, lanes.cost.lane_sequences or 1
    # At the peak of evenly staggered sequences, each is half grown, and half of one comes on top.
    fitting = (lanes.length - _USUAL_STEPS / 2) / (_USUAL_PROMPT + _USUAL_STEPS / 2)
    in_lane = max(1, min(_USUAL_FILL * fitting, sharing))
    batch = min(lanes.count * in_lane, lanes.largest_batch)
    heads = f"{config.n_heads} by {config.n_kv_heads} heads of {config.head_dim} in {dtype}"
    question = f"seconds to attend over {cost.lane_positions} keys with {sharing} times {heads}"
    lane_seconds = remembered(question, partial(_time_attention, config, dtype, cost))
    lanes_used = min(lanes.count * max(lanes.length, 1) / cost.lane_positions, batch)
    rows, seconds = [each[0] for each in experts], [min(each[1:]) for each in experts]
    expert_seconds = len(config.moe_layers) * float(np.interp(batch, rows, seconds))
    return (config.n_layers * lanes_used * lane_seconds + expert_seconds) / batch


def _time_attention(config: TrunkConfig, dtype: mx.Dtype, cost: CacheCost) -> float:
    """Return one layer's seconds for a full lane, or infinity if the device cannot run it."""
    cache, sharing = PlainCache(replace(config, n_layers=1), dtype), cost.lane_sequences or 1
    slots, length = _TIMED_LANES * sharing, cost.lane_positions // sharing - PAGE
    for slot in range(slots):
        cache.prefill(slot, range(length), slot // sharing)
    span = cache.step([length] * slots)
    queries = mx.ones((slots, config.n_heads, config.head_dim), dtype)
    try:
        return best_seconds(lambda: span.attend(0, queries)) / _TIMED_LANES
    except RuntimeError as error:
        # Some of Apple's chips allow this kernel fewer threads than so many queries need.
        if "threads per threadgroup" not in str(error):
            raise
        return math.inf

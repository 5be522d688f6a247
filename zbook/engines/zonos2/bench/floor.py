"""Work out the best speed that any one-chunk-at-a-time runtime could reach on this machine."""

import math
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean

import mlx.core as mx
import numpy as np

from zbook.engines.zonos2 import layout
from zbook.engines.zonos2.backends import uses_cpu_kernels
from zbook.engines.zonos2.checkpoint import Checkpoint

# This is far more than a processor caches, and it fits into the workspace beside a full batch.
_READ_BYTES = 1 << 29

Work = Callable[[], float]
"""This returns the bytes read or the operations done."""


class Machine:
    """This measures the machine's limits between timed parts, as a shared one's speed drifts."""

    def __init__(self) -> None:
        self._reads: list[float] = []
        self._multiplies: list[float] = []

    @property
    def read_bytes_per_second(self) -> float:
        return fmean(self._reads)

    @property
    def float32_per_second(self) -> float:
        return fmean(self._multiplies)

    def probe(self) -> None:
        """Measure the best of several tries in every way at hand, so the floor is a hard one."""
        reads, multiplies = _cpu_work() if uses_cpu_kernels() else _mlx_work()
        self._reads.append(max(map(_rate, reads)))
        self._multiplies.append(max(map(_rate, multiplies)))


def _cpu_work() -> tuple[list[Work], list[Work]]:
    from zbook.engines.zonos2.backends.cpu import limits

    data, square = np.ones(_READ_BYTES // 4, np.float32), np.ones((1536, 1536), np.float32)
    reads: list[Work] = [partial(limits.read, data, streams) for streams in (1, 2, 4, 8)]
    return reads, [limits.multiply, lambda: 2 * len(square) * (square @ square).size]


def _mlx_work() -> tuple[list[Work], list[Work]]:
    block, matrix = mx.ones(_READ_BYTES // 4), mx.ones((4096, 4096))

    def read() -> int:
        mx.eval(block.sum())
        return block.nbytes

    def multiply() -> int:
        mx.eval(matrix @ matrix)
        return 2 * len(matrix) ** 3

    return [read], [multiply]


def _rate(work: Work) -> float:
    rates = []
    for _ in range(3):
        start = time.perf_counter()
        rates.append(work() / (time.perf_counter() - start))
    return max(rates)


def floor_rtf(checkpoint: Checkpoint, machine: Machine, prompt_rows: int, frames: int) -> float:
    """Return the least work for a second of speech, if each frame reads its own weights."""
    operations = codec_operations(checkpoint) + 2 * _weights(checkpoint) * prompt_rows / frames
    seconds = (
        frame_bytes(checkpoint, prompt_rows + frames // 2) / machine.read_bytes_per_second
        + operations / machine.float32_per_second
    )
    return checkpoint.codec.frame_rate * seconds


def frame_bytes(checkpoint: Checkpoint, positions: int) -> float:
    config = checkpoint.config
    cache = positions * config.n_layers * config.n_kv_heads * config.head_dim * 2 * 2
    return cache + sum(
        math.prod(shape) * _share_read(checkpoint, name) * (4 if is_packed else 2)
        for name, (shape, _, is_packed) in layout.trunk_layout(
            config, checkpoint.quantization
        ).items()
    )


def codec_operations(checkpoint: Checkpoint) -> float:
    ratios, total = checkpoint.codec.upsampling_ratios, 0
    for name, (shape, *_) in layout.codec_layout(checkpoint.codec).items():
        if name.startswith("decoder.") and name.endswith(".weight"):
            upsamplings = len(ratios) if name.startswith("decoder.conv2") else 0
            if ".block." in name:
                upsamplings = int(name.split(".")[2]) + ("res_unit" in name)
            total += 2 * math.prod(shape) * math.prod(ratios[:upsamplings])
    return total


def _weights(checkpoint: Checkpoint) -> float:
    tensors = layout.trunk_layout(checkpoint.config, None).items()
    return sum(math.prod(stored.shape) * _share_read(checkpoint, name) for name, stored in tensors)


def _share_read(checkpoint: Checkpoint, name: str) -> float:
    if ".experts." in name:
        config = checkpoint.config
        return config.experts_per_position(int(name.split(".")[1])) / config.moe_n_experts
    return 0 if "embed" in name or name.startswith("speaker") else 1

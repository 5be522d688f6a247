"""Count the operations in one plain-MLX decoding step, without computing it."""

import io
import re
from collections import Counter
from dataclasses import replace

import mlx.core as mx
import numpy as np

from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends.plain import PlainBackend
from zbook.engines.zonos2.batch import Batch
from zbook.engines.zonos2.config import Quantization, TrunkConfig
from zbook.engines.zonos2.layout import trunk_layout
from zbook.engines.zonos2.memory import has_gpu
from zbook.engines.zonos2.prompt import Conditioning, Rows, build_prompt
from zbook.engines.zonos2.sequence import Sequence
from zbook.engines.zonos2.trunk import Trunk
from zbook.engines.zonos2.weights import TrunkWeights

BATCH, _LANES = 64, 13
_VIEWS = "Reshape Broadcast Transpose ExpandDims Squeeze Slice Flatten Unflatten"


class _UnfilledBatch(Batch):
    def prefill(self, sequence: Sequence, rows: Rows, positions: range, lane: int) -> None:
        self.cache.prefill(len(self.slots), positions, lane)


def step_nodes(config: TrunkConfig, quantization: Quantization | None) -> Counter[str]:
    """Count the nodes for a ragged batch of 64, on a narrow model, as width adds none."""
    config = replace(config, dim=64, intermediate_size=64, head_dim=64)
    tensors = {
        name: mx.zeros(shape, mx.uint32 if is_packed else mx.bfloat16)
        for name, (shape, _, is_packed) in trunk_layout(config, quantization).items()
    }
    backend = PlainBackend(mx.bfloat16)
    trunk = Trunk(config, TrunkWeights(tensors, quantization), backend)
    batch = _UnfilledBatch(trunk, backend, Sampling())
    speaker = np.zeros(config.speaker_lda_dim, np.float32)
    for slot in range(BATCH):
        prompt = build_prompt(config, "a" * slot, Conditioning())
        sequence = Sequence(config, prompt, speaker, seed=0, expected_steps=1, max_steps=1)
        list(batch.add(sequence, lane=slot % _LANES))
    mx.eval(batch.carried(), batch.cache.arrays())

    graph = io.StringIO()
    mx.enable_compile()
    try:
        mx.export_to_dot(graph, batch.build_step().codes, *batch.carried())
    finally:
        if not has_gpu():
            mx.disable_compile()
    nodes = re.findall(r'label ="(\w+)"', graph.getvalue())
    return Counter(node for node in nodes if node not in _VIEWS.split())

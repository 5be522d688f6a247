"""Compare the fast path with `--exact` on the same inputs, for `zbook doctor`.

The exact model makes one pass, a layer at a time, so it needs little memory. The fast model then
runs twice. Once each layer gets the exact inputs, which shows a small mistake that later layers
would blur. Once it runs freely, which shows errors that add up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from zbook.engines.interface import Request
from zbook.engines.options import Sampling
from zbook.engines.zonos2.backends import choose_backend
from zbook.engines.zonos2.backends.interface import Backend, Cache, Span, Tensor
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.config import TrunkConfig
from zbook.engines.zonos2.device import on_device
from zbook.engines.zonos2.engine import Zonos2
from zbook.engines.zonos2.memory import GB, has_gpu
from zbook.engines.zonos2.prompt import Rows
from zbook.engines.zonos2.sampler import Sampler
from zbook.engines.zonos2.trunk import Trunk
from zbook.engines.zonos2.weights import TrunkWeights, load_tensors
from zbook.voices.voice import Voice

SMALL_BATCH, LARGE_BATCH = 2, 64
"""Metal changes its kernels between these sizes."""
# On a CPU, plain MLX takes seconds for each row of a full-size model.
_ROWS, _ROWS_IF_SLOW = 64, 10
_CODEC_FRAMES = 12
_CACHE_LENGTHS = (4200, 3, 255, 326)
"""Metal changes its attention kernel at 4,096 positions."""
# The most that each error may be, as a share of the exact value's size.
_LIMITS = {
    "layers": 0.04,
    "worst row": 0.25,
    "other experts": 0.2,
    "logits": 0.1,
    "attention": 0.02,
    "sampler": 0.001,
    "codec": 10 ** (-45 / 20),
}

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Difference:
    where: str
    """This names the batch, and is empty for a part that has none."""
    what: str
    error: float

    @property
    def is_allowed(self) -> bool:
        return self.error <= _LIMITS[self.what]


@dataclass
class _Pass:
    """This holds what one pass through the trunk computed, by layer and then by row."""

    states: list[Floats] = field(default_factory=list)
    """These are the input of each layer, and the output of the last."""
    keys_values: list[Floats] = field(default_factory=list)
    attended: list[Floats] = field(default_factory=list)
    experts: dict[int, np.ndarray] = field(default_factory=dict)
    logits: Floats = field(default_factory=lambda: np.zeros(0, np.float32))


@dataclass
class _RecordedSpan:
    span: Span
    record: _Pass

    def store(self, layer: int, keys_values: Tensor) -> None:
        self.record.keys_values.append(_floats(keys_values))
        self.span.store(layer, keys_values)

    def attend(self, layer: int, queries: Tensor) -> Tensor:
        attended = self.span.attend(layer, queries)
        self.record.attended.append(_floats(attended))
        return attended


def compare_arithmetic(engine: Zonos2, voice: Voice, text: str) -> list[Difference]:
    """Return the fast path's errors. Call it before the engine loads, to hold one model only."""
    checkpoint, exact = engine.checkpoint, choose_backend(exact=True)
    config, random = checkpoint.config, np.random.default_rng(0)
    count = _ROWS if has_gpu() or checkpoint.weight_bytes < GB else _ROWS_IF_SLOW
    sequence = engine.sequence(Request("", text, voice, 0, 1))
    codes = random.integers(0, config.codebook_size, (count, config.n_codebooks), np.int32)
    speech = np.pad(codes[: count // 2], ((0, 0), (0, 1)), constant_values=config.text_vocab)
    rows = np.concatenate([sequence.prompt[: count // 2], speech])
    frames = random.integers(0, config.codebook_size, (_CODEC_FRAMES, config.n_codebooks))
    with on_device():
        speaker = sequence.speaker
        trunk = Trunk(config, TrunkWeights.of(checkpoint), exact, one_pass=True)
        expected = _run(trunk, exact, exact.cache(config), rows, range(len(rows)), speaker)
        sound = _decode(Codec(checkpoint.codec, load_tensors(checkpoint.codec_file), exact), frames)
        del trunk
        model = engine.model
        batches = sorted({SMALL_BATCH, min(LARGE_BATCH, engine.lanes().capacity(len(rows)))})
        steps = [[len(rows) - 1 - n % (len(rows) - 1) for n in range(size)] for size in batches]
        differences = []
        for positions in range(len(rows)), *steps:
            differences += _compare_trunk(
                model.trunk, model.backend, rows, positions, speaker, expected
            )
        parts = {
            "attention": [_attend(config, each) for each in (model.backend, exact)],
            "sampler": [_chances(config, each, expected.logits) for each in (model.backend, exact)],
            "codec": [_decode(model.codec, frames), sound],
        }
    return differences + [
        Difference("", what, float(_errors(*both).max())) for what, both in parts.items()
    ]


def _compare_trunk(
    trunk: Trunk,
    backend: Backend,
    rows: Rows,
    positions: Sequence[int],
    speaker: Floats | None,
    expected: _Pass,
) -> list[Difference]:
    """Return the trunk's errors for a prompt (a range) or for one step of a batch (a list)."""
    cache, at = backend.cache(trunk.config), np.array(positions)
    if not isinstance(positions, range):
        speaker = None
        for slot, position in enumerate(positions):
            _fill(backend, cache, slot, [layer[:position] for layer in expected.keys_values])
    forced = _run(
        trunk, backend, cache, rows, positions, speaker, [each[at] for each in expected.states]
    )
    free = _run(trunk, backend, cache, rows, positions, speaker)
    errors, is_rerouted = [], [np.zeros(1, bool)]
    for layer, attended in enumerate(forced.attended):
        before, after = (expected.states[each][at] for each in (layer, layer + 1))
        changed = _errors(forced.states[layer + 1] - before, after - before)
        if layer in forced.experts:
            # A near tie between two experts may fall either way, and is no mistake.
            is_rerouted.append((forced.experts[layer] != expected.experts[layer][at]).any(axis=1))
            changed = np.where(is_rerouted[-1], 0, changed)
        errors += [changed, _errors(attended, expected.attended[layer][at])]
    found = {
        "layers": np.median(errors, axis=1).max(),
        "worst row": np.max(errors),
        "other experts": np.concatenate(is_rerouted).mean(),
        # A row that was rerouted differs all the way up, so the better half is judged.
        "logits": np.quantile(_errors(free.logits, expected.logits[at]), 0.5, method="lower"),
    }
    where = "prompt" if isinstance(positions, range) else f"batch of {len(positions)}"
    return [Difference(where, what, float(error)) for what, error in found.items()]


def _run(
    trunk: Trunk,
    backend: Backend,
    cache: Cache,
    rows: Rows,
    positions: Sequence[int],
    speaker: Floats | None,
    inputs: list[Floats] | None = None,
) -> _Pass:
    """Run the trunk once and record it. With `inputs`, each layer is given those instead."""
    record = _Pass()

    def between_layers(layer: int, x: Tensor) -> Tensor:
        record.states.append(_floats(x))
        return x if inputs is None else backend.xp.array(inputs[layer])

    span = cache.prefill(0, positions) if isinstance(positions, range) else cache.step(positions)
    ids = rows[list(positions)]
    hidden, routes = trunk(ids, positions, _RecordedSpan(span, record), speaker, between_layers)
    chosen = (np.sort(np.array(route.experts), axis=1) for route in routes)
    record.experts = dict(zip(trunk.config.moe_layers, chosen, strict=True))
    record.logits = _floats(trunk.logits(hidden))
    return record


def _fill(backend: Backend, cache: Cache, slot: int, layers: list[Floats]) -> None:
    lane = slot // backend.choices.get("chunks_in_a_lane", 1)
    span = cache.prefill(slot, range(len(layers[0])), lane)
    for layer, keys_values in enumerate(layers):
        span.store(layer, backend.xp.asarray(keys_values, backend.dtype))
    mx.eval(cache.arrays())


def _attend(config: TrunkConfig, backend: Backend) -> Floats:
    """Attend over long caches of unequal lengths, after one sequence has left the batch."""
    random, lengths = np.random.default_rng(0), list(_CACHE_LENGTHS)
    cache, shape = backend.cache(replace(config, n_layers=1)), (2, config.n_kv_heads)
    for slot, length in enumerate(lengths):
        _fill(
            backend,
            cache,
            slot,
            [random.standard_normal((length, *shape, config.head_dim), np.float32)],
        )
    cache.remove(1)
    lengths[1] = lengths.pop()
    new, queries = (
        backend.xp.array(random.standard_normal((len(lengths), *heads, config.head_dim), "f"))
        for heads in (shape, [config.n_heads])
    )
    span = cache.step(lengths)
    span.store(0, new.astype(backend.dtype))
    return _floats(span.attend(0, queries.astype(backend.dtype)))


def _chances(config: TrunkConfig, backend: Backend, logits: Floats) -> Floats:
    # With no lower limit, top-k decides which codes are left.
    return _floats(Sampler(config, Sampling(min_p=0), backend).weights(backend.xp.array(logits)))


def _decode(codec: Codec, frames: np.ndarray) -> Floats:
    return np.concatenate([_floats(window) for window in codec.windows(frames)])[None]


def _errors(found: Floats, expected: Floats) -> Floats:
    """Return the size of each row's error, as a share of its expected size."""
    error, size = (
        np.linalg.norm(each.reshape(len(each), -1), axis=1) for each in (found - expected, expected)
    )
    return (error / np.maximum(size, 1e-20)).astype(np.float32)


def _floats(array: Tensor) -> Floats:
    return np.array(mx.asarray(array, mx.float32))

"""Time the parts of a 40 s chunk for `zbook bench`, through the code that a render runs."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import Any

import mlx.core as mx
import numpy as np

from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2.batch import Batch, Step
from zbook.engines.zonos2.bench.floor import Machine, floor_rtf
from zbook.engines.zonos2.bench.graph import step_nodes
from zbook.engines.zonos2.bench.simulation import SimulatedBatch, SimulatedSequence
from zbook.engines.zonos2.bench.synthetic import synthetic_checkpoint
from zbook.engines.zonos2.checkpoint import settle_tier
from zbook.engines.zonos2.codec import WINDOW_FRAMES
from zbook.engines.zonos2.device import on_device
from zbook.engines.zonos2.engine import Zonos2, open_engine
from zbook.engines.zonos2.memory import GB, peak_bytes
from zbook.engines.zonos2.prompt import Rows
from zbook.engines.zonos2.sequence import Sequence
from zbook.errors import UsageError
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

CHUNK_SECONDS, CHUNK_CHARS = 40, 600
_ROUNDS, _STEPS_A_ROUND, _TIMED_PROMPTS, _TIMED_WINDOWS = 6, 6, 3, 8
# The mix of ages has settled after so many chunks' time, and is watched for so many more.
_SETTLING, _WATCHED, _STEPS_BETWEEN_LOOKS = 2, 3, 37
_TEXT = "The tide went out at dusk, and Mara walked the quay to count her father's boats. "

Ages = list[tuple[int, int]]
"""These are the steps so far and the lane of each sequence in a batch."""


@dataclass(frozen=True)
class Timing:
    parts: dict[str, float]
    """These are each part's seconds of work for a second of speech."""
    batch: int
    routes: list[np.ndarray]

    @property
    def rtf(self) -> float:
        return sum(self.parts.values())


class _FilledBatch(Batch):
    """This fills the cache with random numbers, as getting there by decoding would take an hour."""

    last_step: Step

    def prefill(self, sequence: Sequence, rows: Rows, positions: range, lane: int) -> None:
        config, span = self._trunk.config, self.cache.prefill(len(self.slots), positions, lane)
        shape = (len(positions), 2, config.n_kv_heads, config.head_dim)
        noise = np.random.default_rng(positions.start).standard_normal(shape, np.float32)
        for layer in range(config.n_layers):
            span.store(layer, self._xp.asarray(noise, self._backend.dtype))
        mx.eval(self.cache.arrays())

    def queue_step(self) -> Step:
        self.last_step = super().queue_step()
        return self.last_step


def run_bench(options: EngineOptions, synthetic: bool) -> dict[str, Any]:
    if synthetic:
        if options.model_dir:
            raise UsageError("Give --synthetic or --model-dir, not both.")
        folder = synthetic_checkpoint(str(settle_tier(options).quant))
        options = replace(options, model_dir=str(folder))
    engine = open_engine("zonos2", options)
    checkpoint = engine.checkpoint
    log.info("Timing %s.", engine.description)
    machine = Machine()
    nodes = step_nodes(checkpoint.config, checkpoint.quantization).total()
    mx.reset_peak_memory()
    start = time.perf_counter()
    _ = engine.model
    load_seconds = time.perf_counter() - start
    timing, chunk = time_chunk(engine, _ROUNDS, machine.probe), _chunk(engine, seed=0)
    report = {
        "engine": engine.description,
        "rtf": timing.rtf,
        "floor_rtf": floor_rtf(checkpoint, machine, len(chunk.prompt), chunk.expected_steps),
        **timing.parts,
        "batch": timing.batch,
        "peak_gb": peak_bytes() / GB,
        "graph_nodes_per_step": nodes,
        **_routing(timing.routes, checkpoint.config.moe_n_experts),
        **engine.model.backend.choices,
        "codec_bits": engine.model.codec_bits,
        "load_seconds": load_seconds,
        "read_gb_per_second": machine.read_bytes_per_second / GB,
        "float32_gflops": machine.float32_per_second / GB,
    }
    return {key: round(v, 4) if isinstance(v, float) else v for key, v in report.items()}


def time_chunk(
    engine: Zonos2, rounds: int, before_round: Callable[[], None] = lambda: None
) -> Timing:
    """Time the prompt, the steps and the codec of a 40 s chunk, in the batch of a long book."""
    _ = engine.model  # A GPU chooses its lanes by what it times while it loads.
    chunk = _chunk(engine, seed=0)
    frames, (usual, fullest) = chunk.expected_steps, _usual_and_fullest(engine, chunk)
    with on_device(), closing(engine.new_batch(_FilledBatch)) as batch:
        # The codec's and a prompt's activations come on top of the cache at its largest.
        list(islice(_steps_from(engine, batch, fullest[:-1]), 2))
        frame_seconds = _time_codec(engine, min(2 * rounds, _TIMED_WINDOWS))
        prompt_seconds = _time_prompts(engine, min(rounds, _TIMED_PROMPTS))
        steps = _steps_from(engine, batch, usual)
        row_seconds, routes = _time_steps(batch, steps, rounds, before_round)
    parts = {
        "prompt_rtf": prompt_seconds / CHUNK_SECONDS,
        "decode_rtf": row_seconds * frames / CHUNK_SECONDS,
        "codec_rtf": frame_seconds * frames / CHUNK_SECONDS,
    }
    return Timing(parts, len(usual), routes)


def _usual_and_fullest(engine: Zonos2, chunk: Sequence) -> tuple[Ages, Ages]:
    """Simulate a long book. Return the batch nearest to its mean, and its largest in memory."""
    prompt, frames = len(chunk.prompt), chunk.expected_steps
    book = (SimulatedSequence(range(prompt), frames, frames, 2 * frames) for _ in count())
    watched = _SETTLING * frames, (_SETTLING + _WATCHED) * frames, _STEPS_BETWEEN_LOOKS
    steps = islice(SimulatedBatch().run(engine.lanes(), book), *watched)
    batches = [[(slot.step, slot.lane) for slot in slots] for slots in steps if slots]
    sizes = np.array([(len(ages), sum(prompt + step for step, _ in ages)) for ages in batches])
    nearest = np.abs(sizes / sizes.mean(axis=0) - 1).sum(axis=1).argmin()
    return batches[nearest], batches[sizes[:, 1].argmax()]


def _chunk(engine: Zonos2, seed: int) -> Sequence:
    lda = np.random.default_rng(0).standard_normal(engine.checkpoint.config.speaker_lda_dim, "f")
    voice = Voice("zonos2", "random", Profile(lda).to_bytes())
    text = (_TEXT * CHUNK_CHARS)[seed : seed + CHUNK_CHARS]
    return engine.sequence(
        Request("", text, voice, seed, CHUNK_SECONDS), engine.checkpoint.config.max_seqlen
    )


def _time_prompts(engine: Zonos2, prompts: int) -> float:
    times = []
    for seed in range(1 + prompts):
        with closing(engine.new_batch()) as batch:
            start = time.perf_counter()
            list(batch.add(_chunk(engine, seed)))
            mx.synchronize()
            times.append(time.perf_counter() - start)
    return float(np.mean(times[1:]))


def _steps_from(engine: Zonos2, batch: Batch, ages: Ages) -> Iterator[object]:
    """Return the decoding steps of a batch that starts at these ages."""
    config, random = engine.checkpoint.config, np.random.default_rng(0)
    batch.close()
    for seed, (step, lane) in enumerate(ages):
        sequence = _chunk(engine, seed)
        sequence.ignores_end = True
        for codes in random.integers(0, config.codebook_size, (step, config.n_codebooks)).tolist():
            sequence.append(codes)
        list(batch.add(sequence, lane))
    return engine.scheduler(batch).run(lambda: None)


def _time_steps(
    batch: Batch, steps: Iterator[object], rounds: int, before_round: Callable[[], None]
) -> tuple[float, list[np.ndarray]]:
    """Return the seconds that a step takes for each of its rows, and the experts that it chose."""
    assert isinstance(batch, _FilledBatch)
    seconds, timed = 0.0, []
    for _ in range(rounds):
        mx.synchronize()
        before_round()
        next(steps)
        start = time.perf_counter()
        timed += [batch.last_step for _ in islice(steps, _STEPS_A_ROUND)]
        seconds += time.perf_counter() - start
    chosen = [np.array(route.experts).ravel() for step in timed for route in step.routes]
    return seconds / sum(len(step.sequences) for step in timed), chosen


def _time_codec(engine: Zonos2, count: int) -> float:
    codec = engine.checkpoint.codec
    shape = ((count + 2) * WINDOW_FRAMES, codec.n_codebooks)
    frames = np.random.default_rng(0).integers(0, codec.codebook_size, shape, np.int32)
    windows = engine.model.codec.windows(frames)
    mx.eval(next(windows))
    start = time.perf_counter()
    mx.eval(list(islice(windows, count)))
    return (time.perf_counter() - start) / (count * WINDOW_FRAMES)


def _routing(routes: list[np.ndarray], experts: int) -> dict[str, Any]:
    """Report how the rows spread over the experts, since crowding would flatter the timing."""
    used = [len(np.unique(chosen)) for chosen in routes] or [0]
    even = [experts * (1 - (1 - 1 / experts) ** len(chosen)) for chosen in routes] or [0]
    return {
        "experts": experts,
        "experts_used_per_layer": float(np.mean(used)),
        "experts_used_if_even": float(np.mean(even)),
    }

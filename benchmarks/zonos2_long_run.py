"""Memory over 100,000 decoding steps of the tiny checkpoint, on the MLX path that a GPU runs.

    python benchmarks/zonos2_long_run.py [STEPS]

Two slots decode chunks of unequal length and are refilled. The codec decodes the start of each.
"""

import sys
from itertools import count, islice
from pathlib import Path

import mlx.core as mx
import psutil

from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2.device import on_device
from zbook.engines.zonos2.engine import open_engine
from zbook.voices.profile import read_voice

DATA = Path(__file__).parents[1] / "tests" / "data"


def main(steps=100_000):
    engine = open_engine(
        "zonos2", EngineOptions(model_dir=str(DATA / "tiny-int4"), batch=2, exact=True)
    )
    mx.enable_compile()
    voice, seeds = read_voice(DATA / "golden" / "alice.zonos"), count()

    def next_sequence():
        seed = next(seeds)
        sequence = engine.sequence(Request("", "Go" + "o" * (seed % 9), voice, seed, seed % 5 / 20))
        sequence.ignores_end = True
        return sequence

    print("steps   resident MB   MLX peak MB")
    with on_device():
        run = engine.scheduler().run(next_sequence)
        for tenth in range(1, 11):
            mx.reset_peak_memory()
            for finished in islice(run, steps // 10):
                for sequence in finished:
                    mx.eval(list(engine.model.codec.windows(sequence.frames()[:8])))
            held, peak = psutil.Process().memory_info().rss / 1e6, mx.get_peak_memory() / 1e6
            print(f"{tenth * steps // 10:<7} {held:<13.1f} {peak:.1f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Kokoro's speed in zbook, beside the published graph on onnxruntime's own threads.

    python benchmarks/kokoro_speed.py [VOICE] [--chunks N]

Both speak the same sentences of the example book, with the same cores. Loading is not timed.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import zbook
from zbook import hub
from zbook.engines.interface import Request, Take
from zbook.engines.kokoro.engine import REPO, WEIGHTS, KokoroEngine
from zbook.engines.kokoro.spec import RATE
from zbook.engines.table import SPECS
from zbook.machine import usable_cores
from zbook.voices.voice import Voice

BOOK = Path(__file__).parent.parent / "examples" / "the-night-ferry.epub"


def in_zbook(engine: KokoroEngine, voice: Voice, texts: list[str]) -> float:
    waiting = (Request(str(n), text, voice, n, 1) for n, text in enumerate(texts))
    events = engine.speak(lambda: next(waiting, None))
    return sum(event.audio.seconds for event in events if isinstance(event, Take))


def one_by_one(engine: KokoroEngine, voice: Voice, texts: list[str]) -> float:
    samples = 0
    for text in texts:
        for _, synthesis in engine.sentences(text, voice):
            samples += len(synthesis(np.random.default_rng(0), None))
            samples += engine.pause_seconds * RATE
    return samples / RATE


def main() -> None:
    from onnxruntime import InferenceSession, SessionOptions

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voice", nargs="?", default="af_heart", help="a name or a .bin file")
    parser.add_argument("--chunks", type=int, default=5)
    arguments = parser.parse_args()
    voice = SPECS["kokoro"].voice("kokoro", arguments.voice)
    texts = [chunk.spoken for chapter in zbook.plan(BOOK).chapters for chunk in chapter.chunks]

    ours, plain = KokoroEngine(None), KokoroEngine(None)
    options = SessionOptions()
    options.intra_op_num_threads = usable_cores()
    weights = hub.download(REPO, [WEIGHTS]) / WEIGHTS
    plain._session = InferenceSession(weights, options)
    speeds = []
    for label, speak, engine in [("plain", one_by_one, plain), ("zbook", in_zbook, ours)]:
        speak(engine, voice, ["Ready."])
        start = time.perf_counter()
        seconds = speak(engine, voice, texts[: arguments.chunks])
        speeds.append(seconds / (time.perf_counter() - start))
        print(f"{label}: {seconds:.0f} s of speech at {speeds[-1]:.2f} times real time")
    print(f"ratio {speeds[1] / speeds[0]:.2f}, on {usable_cores()} cores")


if __name__ == "__main__":
    main()

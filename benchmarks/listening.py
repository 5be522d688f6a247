"""How fast takes are listened back to, by the number of takes at once and of threads for each.

    python benchmarks/listening.py [SIZE] [AT_ONCE] [THREADS]

The takes are the built-in voice's, of the example book's longest chunks.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import check_call

import zbook
from zbook.audio import read_audio
from zbook.machine import peak_process_bytes
from zbook.pipeline.check.hearing import Hearing
from zbook.pipeline.check.whisper import RATE, Whisper

EXAMPLE = next((Path(__file__).parents[1] / "examples").glob("*.epub"))
TAKES = 4


def main(size="small", at_once=1, threads=1):
    chunks = [chunk for chapter in zbook.plan(EXAMPLE).chapters for chunk in chapter.chunks]
    texts = sorted((chunk.spoken for chunk in chunks), key=len)[-TAKES:]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.wav") for number in range(TAKES)]
        for text, path in zip(texts, paths, strict=True):
            check_call([sys.executable, "-m", "zbook", "say", text, "-o", path])
        takes = [read_audio(path, RATE) for path in paths]
    before = peak_process_bytes()
    whisper = Whisper(size, "en", int(threads), int(at_once))
    start = time.perf_counter()
    with ThreadPoolExecutor(int(at_once)) as pool:
        list(pool.map(lambda a, t: Hearing(whisper.hear, a, t, "en").verdict(), takes, texts))
    speed = sum(take.seconds for take in takes) / (time.perf_counter() - start)
    print(f"{speed:.1f} times real time, in {(peak_process_bytes() - before) / 1e6:.0f} MB more")


if __name__ == "__main__":
    main(*sys.argv[1:])

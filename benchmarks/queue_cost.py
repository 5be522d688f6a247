"""What the queue costs for each chunk of a huge job, and how soon `zbook status` answers.

    python benchmarks/queue_cost.py [--chunks 10000 100000] [--takes N]

A real render runs on an engine that takes no time and gives half a second of sound for each
chunk. So the time between its first and last take is the worker's: the policy, the signal check,
the take's file, SQLite, and handing chapters to the encoder. Encoding itself is left out.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np

import zbook
from zbook.audio import Audio
from zbook.engines.interface import Take
from zbook.pipeline.export.cache import ChapterCache

RATE, SECONDS, CHUNKS_IN_A_CHAPTER = 16000, 0.5, 100


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


class InstantEngine:
    description, can_skip_words, capacity = "No engine", False, 64

    def __init__(self, takes):
        self._takes, self.times = takes, []
        steps = np.arange(round(RATE * SECONDS))
        levels = np.interp(steps / RATE * 10, range(6), [0.02, 0.3, 0.05, 0.2, 0.1, 0.02])
        self._audio = Audio((levels * np.sin(steps / 5)).astype(np.float32), RATE)

    def identity(self, voice):
        return "instant"

    def sample_rate(self, voice):
        return RATE

    def can_speak(self, text, seconds):
        return True

    def speak(self, next_request):
        under_way = deque()
        while True:
            while len(under_way) < self.capacity and (request := next_request()):
                under_way.append(request)
            if not under_way:
                return
            self.times.append(clocks())
            if len(under_way) == 1 or len(self.times) > self._takes:
                raise KeyboardInterrupt  # The book itself is not wanted.
            yield Take(under_way.popleft(), self._audio)


def write_book(path, chunks):
    letters = str.maketrans("0123456789", "bdfgklmnrs")
    with path.open("w") as file:
        for number in range(chunks):
            chapter, place = divmod(number, CHUNKS_IN_A_CHAPTER)
            words = f"We saw the a{f'{number:06}'.translate(letters)}."
            file.write(f"{words}\n\n" if place else f"# Chapter {chapter + 1}\n\n")


def timed(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "zbook", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def until_stopped(run, takes):
    """The seconds before the first take, and from each to the next: on the clock and the CPU."""
    engine, start = InstantEngine(takes), clocks()
    with (
        patch("zbook.engines.open_engine", return_value=engine),
        patch.object(ChapterCache, "_provide"),
        suppress(zbook.Interrupted),
    ):
        run()
    return engine.times[0] - start, np.diff(engine.times, axis=0)


def show(what, seconds):
    wall, cpu = seconds * 1000
    print(f"  {what}: {wall:.2f} ms a chunk ({cpu:.2f} on the CPU)", flush=True)


def measure(chunks, takes, folder):
    os.environ["ZBOOK_HOME"] = str(folder / "home")
    write_book(book := folder / "book.md", chunks)
    settings = {"language": "en", "chars_per_second": 30, "max_seconds": 1, "progress": id}
    before, gaps = until_stopped(lambda: zbook.render(book, output=folder, **settings), takes)
    (job,) = zbook.status()
    print(f"{job.chunks} chunks queued, {job.done} spoken")
    show("reading, planning and queueing", before / job.chunks)
    first, *_, last = np.array_split(gaps, 10)
    for what, part in [("worker", gaps), ("its first tenth", first), ("its last tenth", last)]:
        show(what, part.mean(axis=0))
    print(f"  zbook status: {statistics.median(timed('status') for _ in range(5)):.2f} s")
    show("resuming", until_stopped(zbook.resume, 0)[0] / job.chunks)
    print(f"  zbook clean: {timed('clean'):.1f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chunks", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--takes", type=int, default=10**9, help="stop after so many")
    arguments = parser.parse_args()
    for count in arguments.chunks:
        with tempfile.TemporaryDirectory() as name:
            measure(count, arguments.takes, Path(name))

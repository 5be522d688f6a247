"""How a Dask cluster on this machine scales, and how much its coordinator can take in.

    python benchmarks/cluster.py scaling
    python benchmarks/cluster.py coordinator [--export]

`scaling` speaks the same text with one and with two one-thread workers, four times each, in the
built-in voice. `coordinator` has workers that only wait and hand back 40 s of speech at 44.1 kHz.
Both time the speaking alone, from the first take to the last.
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import zbook
from zbook import engines
from zbook.audio import Audio, read_audio
from zbook.engines.interface import Request, Take
from zbook.jobs.write.background import BackgroundWriter
from zbook.machine import limit_cores
from zbook.voices.builtin import builtin_voice

STORY = Path(__file__).parent.parent / "examples" / "source" / "story.txt"
RATE, TAKE_SECONDS = 44100, 40


class WaitingEngine:
    description, can_skip_words, capacity = "a wait", False, 32

    def __init__(self, *_):
        self.speech = os.environ["BENCHMARK_SPEECH"]

    def identity(self, voice):
        return "waiting"

    def can_speak(self, text, seconds):
        return True

    def speak(self, next_request):
        audio, under_way = Audio(np.load(self.speech), RATE), deque()
        while True:
            while len(under_way) < self.capacity and (request := next_request()):
                under_way.append((time.monotonic() + 0.2, request))
            if not under_way:
                return
            due, request = under_way.popleft()
            time.sleep(max(0, due - time.monotonic()))
            yield Take(request, audio if request.seconds > 5 else Audio(audio.samples[:RATE], RATE))


def dask_setup(worker):
    """For `dask worker --preload`."""
    engines.open_engine = WaitingEngine


@contextmanager
def cluster(workers, *options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[*dask, "scheduler", "--port", str(port), *quiet]]
    commands += [
        [*dask, "worker", address, "--nthreads", "1", "--no-nanny", *quiet, *options]
    ] * workers
    processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def speed(book, address, home, **settings):
    """Times real time, and the share of one core that this process used."""
    os.environ["ZBOOK_HOME"] = str(home)
    moments = {}

    def note(now):
        moments.setdefault(now.made, (time.perf_counter(), time.process_time()))

    output = home / "a.m4b"
    zbook.render(book, language="en", output=output, cluster=address, progress=note, **settings)
    (first, began), *_, (last, ended) = [item for item in moments.items() if item[0]]
    seconds = ended[0] - began[0]
    return (last - first) / seconds, (ended[1] - began[1]) / seconds


def write_book(folder, chapters, paragraphs):
    text = "".join(
        f"Chapter {chapter}\n\n" + "".join(f"{each}\n\n" for each in paragraphs(chapter))
        for chapter in range(1, chapters + 1)
    )
    (folder / "book.txt").write_text(text)
    return folder / "book.txt"


def speak_bare(lines):
    """Times real time in one plain process with one thread, once the voice is loaded."""
    limit_cores(1)
    engine, voice = engines.open_engine("piper", zbook.EngineOptions()), builtin_voice("en")
    for texts in lines[:1], lines * 4:
        requests = (Request(str(n), text, voice, n, 1) for n, text in enumerate(texts))
        started, events = time.perf_counter(), engine.speak(partial(next, requests, None))
        made = sum(event.audio.seconds for event in events if isinstance(event, Take))
    return made / (time.perf_counter() - started)


def machine_scaling(lines):
    """What a second core adds with no Dask at all."""
    speeds = []
    for processes in 1, 2:
        with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
            speeds.append(sum(pool.map(speak_bare, [lines] * processes)))
    return speeds[1] / speeds[0]


def scaling(folder):
    lines = [line for line in STORY.read_text().splitlines() if len(line) > 40]
    book = write_book(folder, 16, lambda n: (f"Day {n}. {line}" for line in lines))
    # So that every worker has loaded the voice when the clock starts.
    warm = folder / "warm.txt"
    warm.write_text("\n\n".join(f"Chapter {n}\n\n{lines[n]}" for n in range(1, 8)))
    speeds = {1: [], 2: []}
    # In turns, since the speed of a shared machine drifts by more than the effect.
    for turn, workers in enumerate([1, 2, 2, 1] * 2):
        with cluster(workers) as address:
            speed(warm, address, folder / f"warm{turn}")
            speeds[workers].append(speed(book, address, folder / f"home{turn}")[0])
        print(f"{workers} workers: {speeds[workers][-1]:.1f}x real time", flush=True)
    ratio = sum(speeds[2]) / sum(speeds[1])
    print(f"ratio {ratio:.2f}; two plain processes: {machine_scaling(lines):.2f}")


def coordinator(folder):
    os.environ["ZBOOK_HOME"] = str(folder / "speech")
    zbook.say(STORY.read_text()[:1500], folder / "speech.wav", raw=True)
    np.save(folder / "speech", read_audio(folder / "speech.wav", RATE, TAKE_SECONDS).samples)
    os.environ["BENCHMARK_SPEECH"] = str(folder / "speech.npy")
    engines.open_engine = WaitingEngine
    words = "and the ferry went on across the water " * 14
    book = write_book(folder, 20, lambda c: (f"Hour {c}, bell {n}, {words}." for n in range(30)))
    with cluster(2, "--preload", __file__) as address:
        times, share = speed(book, address, folder / "home")
    print(f"{times:.0f}x real time, with {share:.2f} of a core in the coordinator")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["scaling", "coordinator"])
    parser.add_argument("--export", action="store_true", help="encode chapters meanwhile")
    asked = parser.parse_args()
    if not asked.export:
        BackgroundWriter.settled = BackgroundWriter.write = lambda *_: None
    with TemporaryDirectory() as folder:
        {"scaling": scaling, "coordinator": coordinator}[asked.what](Path(folder))


if __name__ == "__main__":
    main()

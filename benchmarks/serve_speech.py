"""The speech route of a real `zbook serve`, with the built-in voice: first audio, and crowds.

Usage: python benchmarks/serve_speech.py BOOK
"""

import io
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import httpx2
import psutil

import zbook
from zbook.api.stream import MOST_CHARS

ROUTE = "/v1/audio/speech"
TRIALS = 20
CROWD_CHARS = 200
# More than any format's header.
SOUND_BYTES = 2000


@contextmanager
def serving() -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    with TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        command = [sys.executable, "-m", "zbook", "serve", "--port", "0"]
        server = subprocess.Popen(command, stderr=log, env=os.environ | {"ZBOOK_HOME": home})
        try:
            while not (url := re.search(r"http://[^/]+(?=/)", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.05)
            limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
            with httpx2.Client(
                base_url=url[0], timeout=600, limits=limits, trust_env=False
            ) as http:
                yield http, psutil.Process(server.pid)
        finally:
            server.terminate()
            server.wait()


def first_audio_seconds(http: httpx2.Client, text: str) -> float:
    start = time.perf_counter()
    with http.stream("POST", ROUTE, json={"input": text}) as reply:
        next(reply.raise_for_status().iter_bytes(SOUND_BYTES))
        return time.perf_counter() - start


def wait_until_idle(server: psutil.Process) -> None:
    while server.cpu_percent(0.3) > 5:
        pass


def outcome(http: httpx2.Client, text: str) -> str:
    reply = http.post(ROUTE, json={"input": text})
    if reply.status_code != 200:
        return str(reply.status_code)
    with av.open(io.BytesIO(reply.content)) as file:
        return "audio" if sum(frame.samples for frame in file.decode(audio=0)) else "empty"


def crowd(http: httpx2.Client, server: psutil.Process, texts: list[str]) -> str:
    start, peak = time.perf_counter(), 0
    with ThreadPoolExecutor(len(texts)) as pool:
        asked = [pool.submit(outcome, http, text) for text in texts]
        while wait(asked, 0.02).not_done:
            peak = max(peak, server.memory_info().rss)
    outcomes = dict(Counter(each.result() for each in asked))
    return f"{outcomes} in {time.perf_counter() - start:.1f} s, peak {peak / 1e6:.0f} MB"


def excerpts(book: str, count: int, chars: int) -> list[str]:
    """From the starts of chunks spread evenly over the book."""
    chunks = [chunk.text for chapter in zbook.plan(book).chapters for chunk in chapter.chunks]
    starts = (len(chunks) * n // (count + 1) for n in range(count))
    return ["\n\n".join(chunks[start:])[:chars] for start in starts]


def main(book: str) -> None:
    long, short = excerpts(book, TRIALS, MOST_CHARS), excerpts(book, 500, CROWD_CHARS)
    with serving() as (http, server):
        waits = []
        for text in long:
            wait_until_idle(server)
            waits.append(first_audio_seconds(http, text))
        print(
            f"first audio of {MOST_CHARS} characters: first request {waits[0]:.2f} s, "
            f"median {statistics.median(waits):.2f} s, worst {max(waits):.2f} s"
        )
        print(f"at rest: {server.memory_info().rss / 1e6:.0f} MB", flush=True)
        for texts in short[0::10], short[5::10], short:
            print(f"{len(texts)} at once: {crowd(http, server, texts)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

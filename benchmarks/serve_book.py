"""How long `zbook serve` takes to open a book: while it is rendered, and when it is all spoken.

    python benchmarks/serve_book.py ../shared/books/war-and-peace.epub

To open a book is to fetch its job and a chapter that was not fetched before, as the page does.
The spoken job has generated takes without marks, so each must be decoded to time its sentences.
"""

import argparse
import os
import re
import subprocess
import sys
import time
import zlib
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import numpy as np

from zbook.audio import Audio, Flac
from zbook.jobs.addresses import take_key
from zbook.jobs.store.database import transaction
from zbook.jobs.store.jobs import State, TakeChoice
from zbook.jobs.store.workspace import open_workspace

RATE, ROUNDS = 44100, 15


@contextmanager
def running(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", "zbook", *arguments], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def generated(seconds):
    """Noise that rises and falls like speech, and compresses no better."""
    random = np.random.default_rng(seconds)
    levels = np.repeat(10 ** random.uniform(-3.5, -1, seconds * 5), RATE // 5)
    return Flac.encode(Audio((levels * random.normal(size=len(levels))).astype(np.float32), RATE))


def speak_all(job_id, folder):
    """Takes of one length are links to one file. One chunk in fifty is flagged."""
    checksums, rows, choices = {}, [], {}
    with open_workspace() as workspace:
        job = workspace.job(job_id)
        chunks = workspace.jobs.chunks(job)
        for stored in {each.content: each for each in chunks}.values():
            seconds, key = round(stored.chunk.seconds) + 1, take_key(stored.content, 99)
            if seconds not in checksums:
                (folder / str(seconds)).write_bytes(flac := generated(seconds).content)
                checksums[seconds] = zlib.crc32(flac)
            workspace.takes.path(key).parent.mkdir(parents=True, exist_ok=True)
            workspace.takes.path(key).hardlink_to(folder / str(seconds))
            rows.append((key, stored.content, seconds, checksums[seconds]))
            flagged = TakeChoice(State.FLAGGED, key, "words missing", stored.chunk.spoken[40:])
            choices[stored.content] = TakeChoice(State.DONE, key) if stored.number % 50 else flagged
        with transaction(workspace.connection):
            workspace.connection.executemany(
                "INSERT INTO takes VALUES (?,?,99,?,1,'[]',?,'[]')", rows
            )
        workspace.jobs.record(job, ((each.number, choices[each.content]) for each in chunks))


def measure(http, job_id, title):
    def milliseconds(*paths):
        started = time.perf_counter()
        for path in paths:
            http.get(path).raise_for_status()
        return (time.perf_counter() - started) * 1000

    url = f"/api/jobs/{job_id}"
    job = http.get(url).json()
    longest = max(job["chapters"], key=lambda chapter: chapter["chunks"])
    chapters = [longest, *job["chapters"][: ROUNDS - 1]]
    chunks = [flag["chunk"] for flag in job["flags"][:ROUNDS]] or range(1, ROUNDS + 1)
    print(f"{title}: {job['done']} of {job['chunks']} chunks in {len(job['chapters'])} chapters")
    for name, times in {
        "open": [milliseconds(url, f"{url}/chapters/{each['number']}") for each in chapters],
        "shelf": [milliseconds("/api/jobs") for _ in range(ROUNDS)],
        "job": [milliseconds(url) for _ in range(ROUNDS)],
        "chunk": [milliseconds(f"{url}/chunks/{number}") for number in chunks],
    }.items():
        print(f"  {name:6} median {median(times):4.0f} ms, worst {max(times):4.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("book", type=Path)
    book = parser.parse_args().book.resolve()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["ZBOOK_HOME"] = str(folder / "home")
        with running("serve", "--port", "0", stderr=subprocess.PIPE, text=True) as server:
            url = next(m[1] for line in server.stderr if (m := re.search(r"(http://[^/]+)/", line)))
            http = httpx2.Client(base_url=url, timeout=60, trust_env=False)
            with running("render", book, "--format", "opus", cwd=folder) as render:
                while not (jobs := http.get("/api/jobs").json()) or jobs[0]["done"] < 8:
                    assert render.poll() is None, "The render ended too soon."
                    time.sleep(0.5)
                measure(http, jobs[0]["job"], "While it is rendered")
            speak_all(jobs[0]["job"], folder)
            measure(http, jobs[0]["job"], "All spoken")


if __name__ == "__main__":
    main()

"""Kill renders at seeded random moments, and check that nothing is lost and every book is whole.

    python benchmarks/kills.py [--kills 200] [--seed 0] [--signal KILL|TERM|INT]

Half go to Piper and half to the tiny ZONOS2 checkpoint. Each book starts in an empty ZBOOK_HOME,
is killed several times, and is then left to finish. Any breach ends the run with an error.
"""

import argparse
import hashlib
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import av

DATA = Path(__file__).resolve().parents[1] / "tests" / "data"
PHASES = ("planning", "speaking", "export")
MARKERS = {"Ready": "planning", "Speaking": "speaking", "Writing": "export", "Wrote": "over"}
AIMS = ("planning", "speaking", "export") * 3
OPTIONS = {
    "piper": [],
    "zonos2": [
        *("--voice", DATA / "golden" / "alice.zonos", "--model-dir", DATA / "tiny-int4"),
        *("--no-check", "--batch", 3, "--max-new-tokens", 48),
    ],
}
# The imports come first, or most kills in planning would meet nothing but them.
LAUNCH = """
import sys, zbook.api.render, zbook.cli
if sys.argv.pop(1) == "zonos2":
    from zbook.engines.zonos2 import speaking
    speaking.SECONDS_BETWEEN_SAVES = 0.02
print("Ready", file=sys.stderr, flush=True)
zbook.cli.main(prog_name="zbook")
"""
NAMES = ("Ann", "Bob", "Cy", "Dee", "Eve", "Flo")
LINES = [f"{name} went home." for name in NAMES]
TEXT = "\n\n".join(["Chapter 1", *LINES[:3], "Chapter 2", *LINES[3:]])


class Book:
    def __init__(self, folder, engine):
        self.folder, self.engine = Path(tempfile.mkdtemp(dir=folder)), engine
        self.home, self.output = self.folder / "home", self.folder / "out" / "story.m4b"
        (self.folder / "story.txt").write_text(TEXT)
        self.takes, self.is_resumable, self.saved_codes = {}, False, 0

    def run(self, resume=False, aim=None, delay=0.0, number=signal.SIGKILL):
        """Gives the exit status, the messages, and when each phase began and the signal went."""
        render = ["render", "story.txt", "-o", self.output, "--language", "en"]
        render += ["--max-seconds", 1.5, *OPTIONS[self.engine]]
        if aim and self.output.exists() and not self.is_resumable:
            render.append("--force")  # Without it, a finished book is left as it is.
        process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                LAUNCH,
                self.engine,
                *map(str, ["resume"] if resume else render),
            ],
            cwd=self.folder,
            env=os.environ | {"ZBOOK_HOME": str(self.home)},
            stderr=subprocess.PIPE,
            text=True,
        )
        times, messages = {}, ""

        def send():
            times["signal"] = time.monotonic()
            process.send_signal(number)

        timer = threading.Timer(delay, send)
        with process:
            for line in process.stderr:
                messages += line
                if phase := MARKERS.get(line.partition(" ")[0].strip()):
                    times[phase] = time.monotonic()
                    if phase == aim:
                        timer.start()
                    elif phase == "over":
                        timer.cancel()
        timer.cancel()
        return process.returncode, messages, times | {"end": time.monotonic()}

    def sound(self):
        with av.open(self.output) as book:
            digest = hashlib.sha256()
            for frame in book.decode(audio=0):
                digest.update(frame.to_ndarray().tobytes())
            return digest.hexdigest(), [(c["start"], c["end"]) for c in book.chapters()]

    def check(self, whole):
        if self.output.exists():
            require(self.sound() == whole, f"{self.output} is not the whole book")
        # On a copy, so that it is zbook that has to recover the database.
        with tempfile.TemporaryDirectory() as copy:
            for file in self.home.glob("zbook.db*"):
                shutil.copy(file, copy)
            with closing(sqlite3.connect(Path(copy, "zbook.db"))) as db:
                soundness = db.execute("PRAGMA integrity_check").fetchall()
                require(soundness == [("ok",)], f"the database is damaged: {soundness}")
                require(not db.execute("PRAGMA foreign_key_check").fetchall(), "a row dangles")
                if db.execute("PRAGMA user_version").fetchone() != (0,):
                    self._check_takes(db)
                else:
                    require(not self.takes, "the database was lost")

    def _check_takes(self, db):
        takes = {}
        for key, checksum in db.execute("SELECT key, checksum FROM takes WHERE checksum NOT NULL"):
            path = self.home / "takes" / key[:2] / f"{key}.flac"
            require(zlib.crc32(path.read_bytes()) == checksum, f"{path} is damaged")
            takes[key] = checksum, path.stat().st_mtime_ns
        require(self.takes.items() <= takes.items(), "a finished take was lost or spoken again")
        self.takes = takes
        self.is_resumable = bool(db.execute("SELECT 1 FROM exports WHERE is_stale").fetchone())
        self.saved_codes = db.execute("SELECT count(*) FROM unfinished").fetchone()[0]

    def finish(self, whole):
        status, messages, _ = self.run(resume=self.is_resumable)
        require(status == 0 and self.output.exists(), f"it did not resume:\n{messages}")
        self.check(whole)
        left = list(self.folder.rglob(".zbook-*"))
        require(not left, f"scratch files were left: {left}")
        shutil.rmtree(self.folder)


def require(condition, breach):
    if not condition:
        raise AssertionError(breach)


def spans(times):
    """How long each phase that ended lasted."""
    begun = [phase for phase in MARKERS.values() if phase in times]
    return {phase: times[then] - times[phase] for phase, then in pairwise(begun)}


def check_stop(status, messages, phase):
    require(status == 130 and "Traceback" not in messages, f"status {status}:\n{messages}")
    require(phase == "planning" or "zbook resume" in messages, f"no way on:\n{messages}")


def torment(engine, kills, seed, number=signal.SIGKILL):
    """Counts where the signals landed. Also gives the longest time that one took to work."""
    chance, counts, slowest = random.Random(f"{engine} {seed}"), Counter(), 0.0
    with tempfile.TemporaryDirectory() as folder:
        if engine == "zonos2":
            # The process that compiles the CPU kernels rounds otherwise than those that load them.
            Book(folder, engine).run()
        unbroken = Book(folder, engine)
        status, messages, times = unbroken.run()
        require(status == 0, messages)
        whole, usual = unbroken.sound(), spans(times)
        while counts["kills"] < kills:
            book, lengths = Book(folder, engine), dict(usual)
            for aim in sorted(AIMS[: kills - counts["kills"]], key=PHASES.index):
                resume = chance.random() < 0.7 and book.is_resumable
                delay = chance.random() * lengths[aim]
                status, messages, times = book.run(resume, aim, delay, number)
                # What is left of a phase is shorter than all of it.
                lengths |= {phase: span for phase, span in spans(times).items() if phase == aim}
                book.check(whole)
                if "over" in times:
                    continue
                require("signal" in times, f"it failed by itself:\n{messages}")
                phase = [phase for phase in PHASES if phase in times][-1]
                if number != signal.SIGKILL:
                    check_stop(status, messages, phase)
                slowest = max(slowest, times["end"] - times["signal"])
                counts.update(["kills", phase, *["with saved codes"] * bool(book.saved_codes)])
            book.finish(whole)
            counts["books"] += 1
    return counts, slowest


def main(kills, seed, name):
    shares = dict(zip(OPTIONS, (kills // 2, kills - kills // 2), strict=True))
    number = signal.Signals[f"SIG{name}"]
    # A shell has its background commands ignore Ctrl-C, and they would hand that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor() as pool:
        runs = {
            engine: pool.submit(torment, engine, n, seed, number) for engine, n in shares.items()
        }
        for engine, run in runs.items():
            counts, slowest = run.result()
            names = ("kills", *PHASES, "with saved codes", "books")
            print(engine, *(f"{name} {counts[name]}" for name in names), sep=", ", end="")
            print(f", slowest stop {slowest:.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--signal", dest="name", choices=["KILL", "TERM", "INT"], default="KILL")
    main(**vars(parser.parse_args()))

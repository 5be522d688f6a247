"""Export a job of generated takes: memory, chapter marks, loudness, and speed beside ffmpeg.

    python benchmarks/export.py --hours 2 --chapters 12 --peer
    python benchmarks/export.py --hours 30 --chapters 400

The takes are real speech of the built-in voice, at levels that differ by 12 dB. Each chapter opens
with a chirp, which is looked for in the decoded book. Needs ffmpeg and ffprobe.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import zbook
from zbook.api.prepare.choices import Choices
from zbook.api.prepare.planner import Planner
from zbook.audio import Audio, read_audio
from zbook.jobs.store.jobs import State, TakeChoice
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.book import Break, Chunk
from zbook.pipeline.master.settings import Gaps
from zbook.pipeline.master.stitch import trim
from zbook.pipeline.read.read_book import text_as_book

STORY = Path(__file__).parent.parent / "examples" / "source" / "story.txt"
TAKE_SECONDS, VARIANTS, DECODED_RATE = 36, 48, 8000


def chirp(rate):
    seconds = np.arange(round(0.3 * rate)) / rate
    return (0.2 * np.sin(2 * np.pi * (400 + 3000 * seconds) * seconds)).astype(np.float32)


def make_job(folder, hours, chapters, rate):
    """Chunks share a few dozen takes, in an order that makes every chapter different."""
    zbook.say(STORY.read_text()[:2500], folder / "speech.wav", raw=True)
    speech, random = read_audio(folder / "speech.wav", rate).samples, np.random.default_rng(0)
    takes = {"Chirp.": chirp(rate)}
    for variant in range(VARIANTS):
        start = random.integers(len(speech) - TAKE_SECONDS * rate)
        sound = trim(Audio(speech[start : start + TAKE_SECONDS * rate], rate)).samples
        takes[f"Take {variant}."] = sound * 10 ** (-12 * (variant % 4) / 3 / 20)
    each = math.ceil(hours * 3600 / chapters / (TAKE_SECONDS + 0.3))
    titles, chunks = {number: f"Chapter {number}" for number in range(1, chapters + 1)}, []
    for number in titles:
        # Some chapters are all loud, some all quiet, and the others mixed.
        pool = {0: range(0, VARIANTS, 4), 1: range(3, VARIANTS, 4)}.get(number % 4, range(VARIANTS))
        texts = ["Chirp.", *(f"Take {variant}." for variant in random.choice(pool, each))]
        chunks += [(number, Chunk(text, text, TAKE_SECONDS, Break.CHUNK)) for text in texts]
    with open_workspace() as workspace:
        queue, store = workspace.jobs, workspace.takes
        planner, choices = Planner(workspace), Choices({"check": False})
        job = planner.job("generated", planner.plan(text_as_book("Words.", "en"), choices), choices)
        queue.save(job)
        queue.save_chapters(job, titles)
        queue.save_chunks(job, chunks, before=None)
        keys = {
            text: store.add(job.content_of(text, None), 0, Audio(samples, rate), True, ()).key
            for text, samples in takes.items()
        }
        chosen = [keys[chunk.text] for _, chunk in chunks]
        queue.record(job, enumerate((TakeChoice(State.DONE, key) for key in chosen), 1))
        return [store.path(key) for key in chosen]


def timed(*command):
    """Its output, its seconds and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    megabytes = usage.ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    return output, time.perf_counter() - started, megabytes


def chapter_marks(path):
    command = ["ffprobe", "-v", "error", "-show_chapters", "-of", "json", path]
    chapters = json.loads(subprocess.check_output(command))["chapters"]
    return [(float(chapter["start_time"]), float(chapter["end_time"])) for chapter in chapters]


def mark_errors(path):
    """Decoded from the start and never sought, so that times are counted in samples."""
    command = ["ffmpeg", "-v", "error", "-i", path, "-ar", str(DECODED_RATE), "-f", "f32le", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as decoder:
        position = 0
        for start, _ in chapter_marks(path):
            first = max(0, round((start - 1) * DECODED_RATE))
            decoder.stdout.read(4 * (first - position))
            near = np.frombuffer(decoder.stdout.read(4 * 3 * DECODED_RATE), np.float32)
            position = first + len(near)
            found = (first + np.correlate(near, chirp(DECODED_RATE)).argmax()) / DECODED_RATE
            yield found - start - Gaps().lead_in_ms / 1000
        decoder.kill()


def loudness(path, start=0.0, end=1e6):
    span = ["-ss", str(start), "-to", str(end), "-i", path]
    meter = ["-vn", "-af", "ebur128=peak=true:framelog=verbose", "-f", "null", "-"]
    log = subprocess.run(["ffmpeg", *span, *meter], capture_output=True, text=True).stderr
    return [float(re.findall(rf"{name}:\s+(\S+)", log)[-1]) for name in ("I", "Peak")]


def race_ffmpeg(folder, takes, rate):
    """Its input is joined beforehand, and that is not timed."""
    (folder / "list").write_text("".join(f"file '{take}'\n" for take in takes))
    ffmpeg, joined = ["ffmpeg", "-v", "error"], folder / "joined.wav"
    subprocess.run(
        [*ffmpeg, "-f", "concat", "-safe", "0", "-i", folder / "list", joined], check=True
    )
    mastering = ["-af", "loudnorm=I=-18:TP=-3", "-ar", str(rate), "-c:a", "aac", "-b:a", "64k"]
    return timed(*ffmpeg, "-i", joined, *mastering, folder / "peer.m4b")[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--hours", type=float, default=2)
    parser.add_argument("--chapters", type=int, default=12)
    parser.add_argument("--rate", type=int, default=44100)
    parser.add_argument("--format", default="m4b")
    parser.add_argument("--peer", action="store_true", help="also ffmpeg's time, and loudness")
    asked = parser.parse_args()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        os.environ["ZBOOK_HOME"] = str(folder / "home")
        # Apart, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            takes = pool.submit(make_job, folder, asked.hours, asked.chapters, asked.rate).result()
        command = [sys.executable, "-m", "zbook", "export", "--json"]
        output, seconds, megabytes = timed(*command, "-o", folder / f"book.{asked.format}")
        (result,) = json.loads(output)
        files = [path for path in result["files"] if path.endswith(asked.format)]
        print(f"{result['audio_seconds'] / 3600:.2f} h in {len(files)} files, {megabytes:.0f} MB")
        print(f"{seconds:.1f} s, {result['audio_seconds'] / seconds:.0f}x real time", flush=True)
        if asked.peer:
            print(f"{race_ffmpeg(folder, takes, asked.rate) / seconds:.2f}x as fast as ffmpeg")
            print("book: {} LUFS, true peak {} dB".format(*loudness(files[0])))
            chapters = [loudness(files[0], *span)[0] for span in chapter_marks(files[0])]
            print(f"chapters: {min(chapters)} to {max(chapters)} LUFS")
        errors = [abs(error) for path in files for error in mark_errors(path)]
        print(f"{len(errors)} marks, the worst {max(errors) * 1000:.1f} ms from its audio")


if __name__ == "__main__":
    main()

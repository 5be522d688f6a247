"""A whole `zbook render` with the built-in voice, beside Piper's own command writing a bare WAV.

    python benchmarks/piper_render.py BOOK [--chapters 1-2]

Both get the same voice and the words that zbook speaks, and both are timed as whole commands.
The render starts in an empty ZBOOK_HOME, and also reads, plans, checks and encodes the book.
`zbook --help` and `zbook status` are then timed in that home, as the median of five runs.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import soundfile

import zbook
from zbook.engines.piper.engine import fetch_voice
from zbook.machine import usable_cores
from zbook.voices.builtin import builtin_voice


def timed(module, *arguments):
    """The seconds that a command takes, on the clock and on all cores, and what it prints."""
    before, start = os.times(), time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-m", module, *map(str, arguments)])
    wall, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system
    return wall, cpu - before.children_user - before.children_system, printed


def main(book, chapters):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(ZBOOK_HOME=str(folder / "home"), ORT_DISABLE_TELEMETRY="1")
        plan = zbook.plan(book, chapters=chapters)
        voice = fetch_voice(builtin_voice(plan.metadata.language).name)
        words = "\n".join(chunk.spoken for chapter in plan.chapters for chunk in chapter.chunks)
        text, wav = folder / "book.txt", folder / "book.wav"
        text.write_text(words, encoding="utf-8")

        theirs, their_cpu, _ = timed("piper", "-m", voice, "-i", text, "-f", wav)
        selection = ["--chapters", chapters] if chapters else []
        output = ["-o", folder / "a.m4b", "--json"]
        ours, our_cpu, printed = timed("zbook", "render", book, *selection, *output)
        (result,) = json.loads(printed)
        print(f"{len(words)} characters, {voice.stem}, {usable_cores()} cores")
        print(f"piper: {theirs:.1f} s for {soundfile.info(wav).duration:.0f} s of WAV")
        print(f"zbook: {ours:.1f} s for {result['audio_seconds']:.0f} s of m4b, with its gaps")
        print(f"zbook / piper: {ours / theirs:.3f}")
        # Far fewer busy cores than the machine has means that other work disturbed the run.
        print(f"busy cores: piper {their_cpu / theirs:.2f}, zbook {our_cpu / ours:.2f}")
        for command in ("--help", "status"):
            seconds = statistics.median(timed("zbook", command)[0] for _ in range(5))
            print(f"zbook {command}: {seconds:.3f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("book", type=Path)
    parser.add_argument("--chapters", help="as for `zbook render`; by default the whole book")
    main(**vars(parser.parse_args()))

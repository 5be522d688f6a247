"""A real render of a real book's chunks, beside what `zbook bench` predicts.

    ZBOOK_MEMORY_GB=10 python benchmarks/zonos2_render.py BOOK CHAPTERS [--dialogue] [--bench RTF]

The full-size random int4 checkpoint never ends a chunk, so each is given the code that ends it
within a tenth of its estimate. Its noise would fail every check, so the checks are off. The time is
that of the whole command, with start-up, loading and export.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from zbook.engines.zonos2.bench.synthetic import synthetic_checkpoint
from zbook.voices.profile import Profile

ZBOOK = """
from zbook.cli import main
from zbook.engines.zonos2.sequence import Sequence

append = Sequence.append

def append_or_end(self, codes):
    if self.steps == round(self.expected_steps * (0.9 + 0.2 * self.draws[0, 0])):
        codes[0] = self._config.eoa_id
    append(self, codes)

Sequence.append = append_or_end
main()
"""


def zbook(*arguments, home):
    command = [sys.executable, "-c", ZBOOK, *map(str, arguments), "--json"]
    environment = os.environ | {"ZBOOK_HOME": str(home)}
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("book", type=Path)
    parser.add_argument("chapters")
    parser.add_argument("--dialogue", action="store_true", help="give the dialogue its own voice")
    parser.add_argument("--bench", type=float, help="the rtf of a run of bench, to save another")
    asked, random = parser.parse_args(), np.random.default_rng(0)
    model = ["--model-dir", synthetic_checkpoint("int4")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = [*model, "--chapters", asked.chapters, "--no-check", "-o", folder / "a.m4b"]
        for flag in ["voice", "dialogue-voice"][: 1 + asked.dialogue]:
            voice = folder / f"{flag}.zonos"
            voice.write_bytes(Profile(random.standard_normal(1024, np.float32)).to_bytes())
            options += [f"--{flag}", voice]
        start = time.perf_counter()
        zbook("render", asked.book, *options, home=folder)
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        takes = [soundfile.info(path).duration for path in folder.glob("takes/*/*.flac")]
        predicted = asked.bench or zbook("bench", *model, home=folder)["rtf"]
    rtf = seconds / sum(takes)
    print(
        f"{len(takes)} takes of {min(takes):.1f} to {max(takes):.1f} s, {sum(takes):.0f} s in all"
    )
    print(f"render rtf {rtf:.3f} in {peak:.2f} GB, bench rtf {predicted:.3f}")
    print(f"render / bench: {rtf / predicted:.3f}")


if __name__ == "__main__":
    main()

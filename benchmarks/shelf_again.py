"""How long a shelf that has not changed takes to run again.

    python benchmarks/shelf_again.py [--books 500] [--words 2000] [--against CHECKOUT]

Each shelf is rendered once and then again, by a real `zbook.render` in a new process. The engine
takes no time and gives half a second of sound for each chunk, so the audiobooks are far shorter
than real ones, which flatters a release that writes them again. `--against` also times the code
in another checkout.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RENDER = """
import zbook, zbook.engines
from queue_cost import InstantEngine, Take

class Engine(InstantEngine):
    def speak(self, next_request):
        return (Take(request, self._audio) for request in iter(next_request, None))

zbook.engines.open_engine = lambda name, options: Engine(takes=0)
zbook.render("shelf", output="library", language="en", check=False)
"""
SYLLABLES = ["ba", "ren", "to", "mil", "sa", "dor", "ve", "lin", "ko", "nu"]


def write_shelf(folder, books, words):
    dice = random.Random(0)

    def paragraph():
        made = ("".join(dice.choices(SYLLABLES, k=dice.randint(1, 3))) for _ in range(50))
        return " ".join(made).capitalize() + "."

    folder.mkdir()
    for number in range(books):
        chapters = ("\n\n".join(paragraph() for _ in range(words // 200)) for _ in range(4))
        text = "".join(f"Chapter {n}\n\n{chapter}\n\n" for n, chapter in enumerate(chapters, 1))
        (folder / f"book {number}.txt").write_text(text)


def time_again(checkout, books, words):
    """Return the seconds of the second run, and how many audiobooks it wrote."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_shelf(folder / "shelf", books, words)
        paths = os.pathsep.join([str(checkout), str(Path(__file__).resolve().parent)])
        environment = os.environ | {"ZBOOK_HOME": f"{folder}/home", "PYTHONPATH": paths}

        def run():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", RENDER], cwd=folder, env=environment, check=True)
            seconds = time.perf_counter() - start
            return seconds, {(p, p.stat().st_mtime_ns) for p in folder.glob("library/*/*/*.m4b")}

        (_, before), (seconds, after) = run(), run()
        assert len(after) == books
        return seconds, len(after - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--books", type=int, default=500)
    parser.add_argument("--words", type=int, default=2000)
    parser.add_argument("--against", type=Path)
    asked = parser.parse_args()
    own, written = time_again(Path(__file__).resolve().parent.parent, asked.books, asked.words)
    print(f"This checkout: {own:.1f} s, {written} audiobooks written")
    if asked.against:
        other, written = time_again(asked.against.resolve(), asked.books, asked.words)
        print(f"The other: {other:.1f} s, {written} audiobooks written. Ratio: {own / other:.3f}")


if __name__ == "__main__":
    main()

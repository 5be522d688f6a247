"""The cost of planning a book, against pysbd alone and at ten times the text.

python benchmarks/planning.py BOOK
"""

import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import zbook
from zbook.pipeline.book import PARAGRAPH_BREAK, Book, Chapter, Metadata, Paragraph
from zbook.pipeline.plan.planning import plan_book

SAMPLE_CHARS = 40_000


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def shapes(paragraphs: list[str], chars: int) -> dict[str, list[str]]:
    sample = "\n".join(paragraphs)[:SAMPLE_CHARS].strip().split("\n") * (chars // SAMPLE_CHARS)
    sums = (f"On May 3, {1100 + n % 900}, No. {n} paid ${n * 37:,}.50." for n in range(chars // 40))
    return {
        "paragraphs": sample,
        "one line": [" ".join(sample)],
        "numbers": [" ".join(sums)],
        "one number": ["7" * (chars // 8)],
    }


def planning_seconds(paragraphs: list[str]) -> float:
    book = Book(Metadata("", None, "en"), [Chapter("", [Paragraph(p) for p in paragraphs])], [])
    return seconds(partial(plan_book, book, chars_per_second=15))


def main(path: Path) -> None:
    start = time.process_time()
    plan = zbook.plan(path)
    ours = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    paragraphs = "".join(
        chunk.text + (" " if chunk.break_after == "chunk" else PARAGRAPH_BREAK)
        for chapter in plan.chapters
        for chunk in chapter.chunks
    ).split(PARAGRAPH_BREAK)
    small, large = (shapes(paragraphs, n * SAMPLE_CHARS) for n in (1, 10))
    for shape in small:
        # Each in a process of its own, so that neither finds its numbers spelled out already.
        with get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            less, more = pool.map(planning_seconds, [small[shape], large[shape]], chunksize=1)
        ratio = more / less
        print(f"ten times the text, {shape}: {ratio:.1f} times the time", flush=True)

    from pysbd import Segmenter

    segment = Segmenter("en").segment
    alone = seconds(lambda: [segment(paragraph) for paragraph in paragraphs])
    print(f"plan {ours:.1f} s, pysbd {alone:.1f} s, ratio {ours / alone:.2f}, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Chooses half a minute of a book to speak, so that the user can judge its voices."""

from dataclasses import replace
from statistics import median

from zbook.api.prepare.choices import Choices
from zbook.api.prepare.planner import PacedPlan, Planner
from zbook.jobs.job import Job
from zbook.pipeline.book import Book, Break, Chunk
from zbook.pipeline.master.settings import Gaps

SECONDS = 30
LONGEST_CHUNK_SECONDS = 10
"""Short chunks come nearer to half a minute, and an engine speaks them side by side."""
_ENOUGH_CHARS = 1000


def plan_sample(
    planner: Planner, book: Book, choices: Choices, earlier: Job | None, chapters: str | None
) -> PacedPlan:
    """Plan a sample from the start of `chapters`, or else from the first full-length chapter."""
    if chapters is None:
        chapters = _opening_chapters(book)
    paced = planner.plan(book, choices, earlier, chapters)
    chunks = _excerpt([chunk for chapter in paced.plan.chapters for chunk in chapter.chunks])
    chapter = replace(paced.plan.chapters[0], chunks=chunks)
    return replace(paced, plan=replace(paced.plan, chapters=[chapter]))


def _opening_chapters(book: Book) -> str:
    """Return the range of chapters to sample. It has several if they are as short as poems."""
    sizes = [sum(len(each.text) for each in chapter.paragraphs) for chapter in book.chapters]
    usual = median(sizes)
    first = last = next(number for number, size in enumerate(sizes, 1) if size >= usual)
    while last < len(sizes) and sum(sizes[first - 1 : last]) < _ENOUGH_CHARS:
        last += 1
    return f"{first}-{last}"


def _excerpt(chunks: list[Chunk]) -> list[Chunk]:
    """Return half a minute of chunks, from just before a second voice comes in if one does."""
    change = next((n for n, chunk in enumerate(chunks) if chunk.voice != chunks[0].voice), 0)
    last_start, left = len(chunks), 0.0
    while last_start and left < SECONDS:
        last_start -= 1
        left += chunks[last_start].seconds
    chosen, seconds = [], 0.0
    for chunk in chunks[min(max(change - 1, 0), last_start) :]:
        if seconds + chunk.seconds / 2 > SECONDS:
            break
        chosen.append(chunk)
        seconds += chunk.seconds + Gaps().after(chunk.break_after) / 1000
    return [*chosen[:-1], replace(chosen[-1], break_after=Break.CHAPTER, pause_ms=None)]

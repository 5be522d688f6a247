"""Shows what a render would read, and how long that would last."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from zbook.api import StrPath, absolute
from zbook.api.prepare.choices import Choices, GivenEngineOptions, as_list, given_values
from zbook.api.prepare.draft import Command, Draft, say_what_is_kept
from zbook.api.prepare.option_names import BOOK, TEXT, check_keywords
from zbook.api.prepare.planner import Planner
from zbook.api.prepare.scripts import with_voice_names, write_script
from zbook.jobs.revise import warn_of_lost
from zbook.jobs.store.workspace import read_workspace
from zbook.pipeline.book import Metadata, Plan, PlannedChapter, Skipped
from zbook.pipeline.plan.planning import selected_chapters


@dataclass(frozen=True)
class TimedChapter(PlannedChapter):
    seconds: float
    """This is its expected length in the audiobook, with its gaps and at the book's speed."""
    first_chunk: int
    """This is the number that `review` and `retake` have for its first chunk."""


@dataclass(frozen=True)
class TimedPlan:
    metadata: Metadata
    chapters: list[TimedChapter]
    skipped: list[Skipped]


def plan(
    book: StrPath,
    *,
    chapters: str | None = None,
    options: GivenEngineOptions = None,
    reset: bool = False,
    forget: Collection[str] = (),
    script: StrPath | None = None,
    force: bool = False,
    **keywords: Any,
) -> TimedPlan:
    """Return what `render` would read, in which chunks, and what it would skip.

    It needs no model and changes no job. `keywords` are the other options of `zbook plan`, such
    as `lexicon`. With `script`, it also writes the text there, as Markdown to edit and render.
    """
    check_keywords("plan", keywords, TEXT, BOOK)
    command = Command(given=given_values(options, **keywords), reset=reset, forget=as_list(forget))
    with read_workspace() as workspace:
        draft = Draft(Path(book), command, Planner(workspace))
        say_what_is_kept([draft])
        paced = draft.paced
    numbers = selected_chapters(chapters, len(paced.plan.chapters))
    timed = [c for c in _timed(paced.plan, draft.choices) if numbers is None or c.number in numbers]
    warn_of_lost(paced.lost)
    if script is not None:
        selected = [paced.book.chapters[each.number - 1] for each in timed]
        text = with_voice_names(replace(paced.book, chapters=selected), absolute(script))
        write_script(text, absolute(script), force)
    return TimedPlan(paced.plan.metadata, timed, paced.plan.skipped)


def _timed(plan: Plan, choices: Choices) -> Iterator[TimedChapter]:
    (gaps, mastering), first_chunk = choices.output_options.gaps_and_mastering(), 1
    for chapter in plan.chapters:
        silence = sum(gaps.silence_ms(c.spoken, c.break_after, c.pause_ms) for c in chapter.chunks)
        seconds = (sum(c.seconds for c in chapter.chunks) + silence / 1000) / mastering.speed
        yield TimedChapter(**vars(chapter), seconds=round(seconds, 2), first_chunk=first_chunk)
        first_chunk += len(chapter.chunks)

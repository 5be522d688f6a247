"""Keep what a user decided about a job's chunks when they are planned anew.

A correction stays in `edits` as it was typed, and every new plan gets it from there. So no plan
that is tried in between can spoil it.
"""

import logging
import sqlite3
from dataclasses import replace
from typing import NamedTuple

from zbook.jobs.job import Job
from zbook.jobs.results import excerpt
from zbook.pipeline.book import Chunk, PlannedChapter
from zbook.pipeline.lexicon import Lexicon

log = logging.getLogger(__name__)


class _Row(NamedTuple):
    rowid: int
    planned: str
    written: str
    text: str | None
    spoken: str
    first_attempt: int
    accepted_take: str | None
    in_chapter: int | None
    """None for credits."""
    fits: bool


def with_corrections(
    connection: sqlite3.Connection,
    job: Job,
    chapters: list[PlannedChapter],
    lexicon: Lexicon | None,
    *,
    are_credits: bool,
) -> list[PlannedChapter]:
    """The chapters to store. `lexicon` is theirs, with the job's pronunciations."""
    query = f"""SELECT {", ".join(_Row._fields)} FROM edits
                WHERE job = ? AND spoken IS NOT NULL AND (in_chapter IS NULL) = ? ORDER BY rowid"""
    rows = [_Row(*row) for row in connection.execute(query, [job.id, are_credits])]
    connection.executemany(
        "DELETE FROM edits WHERE rowid = ?", [(row.rowid,) for row in rows if row.text is None]
    )
    if corrections := [row for row in rows if row.text is not None]:
        chapters = _replay(connection, job, chapters, lexicon, corrections)
    _hand_over_takes(connection, job, chapters, rows)
    return chapters


def _replay(
    connection: sqlite3.Connection,
    job: Job,
    chapters: list[PlannedChapter],
    lexicon: Lexicon | None,
    corrections: list[_Row],
) -> list[PlannedChapter]:
    from zbook.pipeline.corrections import CorrectedPlan
    from zbook.pipeline.respelling import spelled_out

    def rewrite(chunk: Chunk, text: str) -> Chunk:
        spoken = spelled_out(text, job.metadata.language, lexicon)
        return replace(chunk, text=text, spoken=spoken, seconds=job.seconds_of(spoken))

    plan, numbers = CorrectedPlan(chapters, rewrite), {chapter.number for chapter in chapters}

    def may_be_anywhere(row: _Row) -> bool:
        return job.settings.whole_book or row.in_chapter is None

    def is_read(row: _Row) -> bool:
        return may_be_anywhere(row) or row.in_chapter in numbers

    def is_placed(row: _Row) -> bool:
        text, chapter = row.text or "", row.in_chapter or 0
        found = plan.note(row.planned, text, chapter)
        if not is_read(row):
            return found is not None
        # The second finds a correction that has been made in the book itself.
        for words in row.written, text:
            if found is None:
                found = plan.correct(words, text, chapter, or_elsewhere=may_be_anywhere(row))
        if found is not None:
            query = "UPDATE edits SET fits = 1, in_chapter = ? WHERE rowid = ?"
            connection.execute(query, [None if row.in_chapter is None else found, row.rowid])
        return found is not None

    # One may build on another that a retake has since made the later of the two.
    while len(left := [row for row in corrections if not is_placed(row)]) < len(corrections):
        corrections = left
    for row in corrections:
        if row.fits and is_read(row):
            connection.execute("UPDATE edits SET fits = 0 WHERE rowid = ?", [row.rowid])
            log.warning("A correction no longer fits, and is not used: %s", excerpt(row.text or ""))
    return plan.chapters()


def _hand_over_takes(
    connection: sqlite3.Connection, job: Job, chapters: list[PlannedChapter], rows: list[_Row]
) -> None:
    """Where a plan says what an edit did, the retakes and the choice among them still hold."""
    planned = {chunk.spoken for chapter in chapters for chunk in chapter.chunks}
    connection.executemany(
        """INSERT OR REPLACE INTO edits (job, planned, first_attempt, accepted_take)
           SELECT :job, :spoken, :first_attempt, :accepted_take WHERE NOT EXISTS (
               SELECT 1 FROM edits WHERE job = :job AND planned = :spoken
               AND (spoken IS NOT NULL OR rowid > :rowid))""",
        (
            row._asdict() | {"job": job.id}
            for row in rows
            if row.text is None or row.spoken in planned
        ),
    )

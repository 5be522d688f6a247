"""Keep a job's corrections with their words when its chunks are replaced."""

import logging
import sqlite3
from collections import defaultdict

from zbook.jobs.job import Job
from zbook.jobs.results import excerpt
from zbook.pipeline.book import PlannedChapter

log = logging.getLogger(__name__)


def carry_corrections(
    connection: sqlite3.Connection, job: Job, chapters: list[PlannedChapter], *, may_be_recut: bool
) -> None:
    """Call it while the earlier chunks are still stored. A correction with no place is kept."""
    chunks = [chunk for chapter in chapters for chunk in chapter.chunks]
    planned_now = {chunk.spoken for chunk in chunks}
    rows = connection.execute(
        """SELECT written, planned, text, spoken, first_attempt, accepted_take FROM edits
           WHERE job = ? AND spoken IS NOT NULL AND written IS NOT NULL ORDER BY rowid DESC""",
        [job.id],
    ).fetchall()
    if not (homeless := [row for row in rows if row[1] not in planned_now]):
        return
    from zbook.pipeline.corrections import Corrector, Wording

    earlier = connection.execute("SELECT spoken FROM chunks WHERE job = ?", [job.id])
    # A chunk that was there already, or has a correction, is another passage with like words.
    taken = {spoken for (spoken,) in earlier} | {row[1] for row in rows}
    corrector = Corrector(chunks, job.metadata.language)
    first_attempts, accepted = defaultdict[int, int](int), {}
    for written, planned, text, spoken, first_attempt, accepted_take in homeless:
        runs = corrector.find_whole(written)
        if may_be_recut and not runs:
            runs = corrector.find_recut(written)
        for run in runs:
            is_free = not any(chunks[stretch.chunk].spoken in taken for stretch in run)
            before, after = Wording(written, planned), Wording(text or written, spoken)
            if is_free and corrector.correct(run, before, after):
                accepted[spoken] = accepted_take
                for index, *_ in run:
                    first_attempts[index] = max(first_attempts[index], first_attempt)
                forget = "DELETE FROM edits WHERE job = ? AND planned = ?"
                connection.execute(forget, [job.id, planned])
    for index, (text, spoken) in corrector.corrected():
        chunk = chunks[index]
        # Where the plan now says what a correction did, the choice among its takes still holds.
        if (text, spoken) == (chunk.text, chunk.spoken) and spoken not in accepted:
            continue
        edit = None if text == chunk.text else text, spoken, first_attempts[index]
        connection.execute(
            "INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?, ?, ?, ?)",
            [job.id, chunk.spoken, *edit, accepted.get(spoken), chunk.text],
        )


def warn_of_lost_corrections(
    connection: sqlite3.Connection, job: Job, chapters: list[PlannedChapter]
) -> None:
    """Call it after `carry_corrections`, and before the earlier chunks go."""
    planned_now = {chunk.spoken for chapter in chapters for chunk in chapter.chunks}
    numbers = {chapter.number for chapter in chapters}
    rows = connection.execute(
        """SELECT DISTINCT chapter, planned, edits.text, edits.spoken FROM chunks
           JOIN chapters ON chapters.job = chunks.job AND number = chapter
           JOIN edits ON edits.job = chunks.job AND planned = chunks.spoken
           WHERE chunks.job = ? AND edits.spoken IS NOT NULL ORDER BY position""",
        [job.id],
    )
    for chapter, planned, text, spoken in rows:
        is_read = job.settings.whole_book or chapter in numbers
        if is_read and planned_now.isdisjoint([planned, spoken]):
            log.warning(
                "A correction in chapter %d no longer fits the book, and is not used: %s",
                chapter,
                excerpt(text or spoken),
            )

"""Opening and closing credits: chunks of a job that lie outside its chapters."""

from zbook.jobs.job import Job
from zbook.jobs.queue import Queue
from zbook.pipeline.book import Break, Chunk, Paragraph, PlannedChapter
from zbook.pipeline.export import acx
from zbook.pipeline.spoken.speller import spoken_form

# The number after a selection is another chapter's, which may share the folder.
_AFTER_ANY_SELECTION = 999


def with_credits(job: Job, chapters: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """The numbers and titles of what is exported."""
    if not job.settings.target.preset:
        return chapters
    closing = max(chapters[-1][0] + 1, 0 if job.settings.whole_book else _AFTER_ANY_SELECTION)
    return [(0, "Opening credits"), *chapters, (closing, "Closing credits")]


def queue_credits(queue: Queue, job: Job) -> None:
    """If the job's preset has any. They are then spoken, checked and retaken like other chunks."""
    if job.settings.target.preset:
        opening, *_, closing = with_credits(job, queue.chapters(job))
        texts = zip((opening, closing), acx.credits(job.metadata), strict=True)
        queue.append(job, [PlannedChapter(*place, [_chunk(job, text)]) for place, text in texts])


def _chunk(job: Job, text: str) -> Chunk:
    text = " ".join(text.split())
    spoken = spoken_form(Paragraph(text), job.metadata.language).spoken
    return Chunk(text, spoken, len(spoken) / job.settings.chars_per_second, Break.CHAPTER)

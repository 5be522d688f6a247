"""Opening and closing credits: chunks of a job that lie outside its chapters."""

from zbook.jobs.job import Job
from zbook.jobs.queue import Queue
from zbook.pipeline.book import Break, Chunk, Metadata, PlannedChapter
from zbook.pipeline.export import acx
from zbook.pipeline.export.target import with_credits
from zbook.pipeline.lexicon import Lexicon
from zbook.pipeline.respelling import spelled_out


def exported_chapters(queue: Queue, job: Job) -> list[tuple[int, str]]:
    return with_credits(job.settings.target, queue.chapters(job), job.settings.whole_book)


def credit_readings(metadata: Metadata, lexicon: Lexicon) -> list[tuple[str, str]]:
    """The entries that the credits need, since a job does not keep its lexicon."""
    opening, _ = acx.credits(metadata)
    return [(opening[at.start : at.end], at.words) for at in lexicon.readings(opening)]


def queue_credits(queue: Queue, job: Job) -> None:
    """If the job's preset has any. They are then spoken, checked and retaken like other chunks."""
    if job.settings.target.preset:
        opening, *_, closing = exported_chapters(queue, job)
        texts = zip((opening, closing), acx.credits(job.metadata), strict=True)
        lexicon = Lexicon(job.settings.credit_readings).overruled_by(job.settings.pronunciations)
        extras = [PlannedChapter(*place, [_chunk(job, text, lexicon)]) for place, text in texts]
        queue.append(job, extras, lexicon)


def _chunk(job: Job, text: str, lexicon: Lexicon) -> Chunk:
    text = " ".join(text.split())
    spoken = spelled_out(text, job.metadata.language, lexicon)
    return Chunk(text, spoken, job.seconds_of(spoken), Break.CHAPTER)

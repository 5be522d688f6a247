"""Make the opening and closing credits, which are chunks outside a job's chapters."""

from zbook.jobs.job import Job
from zbook.jobs.store.exports import Export
from zbook.jobs.store.files import Upkeep
from zbook.pipeline.book import Break, Chunk
from zbook.pipeline.export import acx
from zbook.pipeline.spoken.speller import spelled_out


def written_credits(job: Job, export: Export) -> list[str]:
    """Return an export's opening and closing words, if its preset has any."""
    if not export.target.preset:
        return []
    about = acx.credits(export.tags, job.metadata.language)
    return [" ".join(text.split()) for text in about]


def credit_texts(job: Job, export: Export, last_chapter: int) -> list[tuple[int, str]]:
    """Return (chapter number, corrected text) for an export's opening and closing credits."""
    corrected = {c.written: c.replacement for c in job.corrections if c.kind == "credits"}
    texts = (corrected.get(text, text) for text in written_credits(job, export))
    return list(zip((0, last_chapter + 1), texts, strict=False))


def credit_chunks(job: Job, exports: list[Export], last_chapter: int) -> list[tuple[int, Chunk]]:
    """Return the credits of all exports. They are spoken, checked and retaken like other chunks."""
    kept = (each for each in exports if each.upkeep is not Upkeep.NONE)
    texts = dict.fromkeys(pair for each in kept for pair in credit_texts(job, each, last_chapter))
    return [
        (chapter, Chunk(text, spoken, job.seconds_of(spoken), Break.CHAPTER))
        for chapter, text in texts
        for spoken in [spelled_out(text, job.metadata.language, job.lexicon)]
    ]

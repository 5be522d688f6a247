from zbook.api import StrPath
from zbook.api.prepare.revision import revising
from zbook.errors import UsageError
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.revise import pronounced
from zbook.pipeline.spoken.lexicon import Lexicon, typed_entry


def pronounce(
    written: str,
    spoken: str,
    job: str | None = None,
    *,
    batch: int | None = None,
    model_dir: StrPath | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Say a word another way in every chunk that has it, and write the book anew.

    The word is matched like an entry of a lexicon. The written text does not change.
    """
    written, spoken = typed_entry(f"{written} = {spoken}")
    lexicon = Lexicon([(written, spoken)])
    with revising(job, force, progress, batch, model_dir) as revision:
        chunks = revision.workspace.jobs.chunks(revision.job)
        if not any(any(lexicon.readings(stored.chunk.text)) for stored in chunks):
            raise UsageError(
                f"No chunk of job {revision.job.id} has {written!r}. "
                "Check its spelling and capitals."
            )
        return revision.finish_text(*pronounced(revision.job, revision.body, written, spoken))

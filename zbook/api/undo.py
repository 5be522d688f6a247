from collections.abc import Iterable

from zbook.api.prepare.revision import revising
from zbook.errors import UsageError
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.revise import undone


def undo(
    numbers: Iterable[int],
    job: str | None = None,
    *,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Take back corrections or pronunciations by their numbers, and write the book anew."""
    if not (chosen := set(numbers)):
        raise UsageError("Name at least one correction. `zbook corrections` gives their numbers.")
    with revising(job, force, progress) as revision:
        return revision.finish_text(*undone(revision.job, revision.body, chosen))

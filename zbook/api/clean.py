from collections.abc import Callable, Iterable

from zbook.errors import UsageError
from zbook.jobs.cleanup import Cleaning, Space, clean_home
from zbook.jobs.store.database import DiskFull, connect
from zbook.jobs.store.status import find_job, named_job
from zbook.jobs.store.workspace import Workspace
from zbook.storage import home


def clean(
    remove: str | Iterable[str] = (),
    *,
    free_takes: str | Iterable[str] = (),
    old_takes: bool = False,
    models: bool = False,
    dry_run: bool = False,
    confirm: Callable[[str], bool] = lambda job: False,
) -> list[Space]:
    """Delete files that can be rebuilt without speaking, and return the earlier disk usage.

    The jobs in `remove` are deleted, and the finished jobs in `free_takes` lose their takes. Name
    each by its whole id or its book's path, or by the start of its id if `confirm` agrees.
    `old_takes` frees the takes of earlier voices and wordings, and `models` frees converted Whisper
    models and random checkpoints. Audiobooks, voices and paces stay. `dry_run` changes nothing.
    """
    groups = [[names] if isinstance(names, str) else list(names) for names in (remove, free_takes)]
    if not any(groups) and not home().exists():
        return []

    def run(*, alone: bool) -> list[Space]:
        with connect(alone=alone) as connection:
            workspace = Workspace.of(connection)
            jobs = ([_job(workspace, name, dry_run, confirm) for name in names] for names in groups)
            asked = Cleaning(next(jobs), next(jobs), old_takes, models)
            return clean_home(workspace, asked, dry_run=dry_run)

    try:
        return run(alone=False)
    except DiskFull:
        return run(alone=True)


def _job(workspace: Workspace, name: str, dry_run: bool, confirm: Callable[[str], bool]) -> str:
    job = find_job(workspace.connection, name)
    if dry_run or named_job(workspace.connection, name) or confirm(job):
        return job
    raise UsageError(
        f"Nothing was deleted. That needs a job's whole id or its book's path, and {name!r} is "
        f"only the start of {job}."
    )

"""What this machine is doing, and what it can do."""

from typing import TYPE_CHECKING, Any

from zbook.jobs.database import connect, database_path
from zbook.jobs.status import JobStatus, find_job, job_statuses

if TYPE_CHECKING:
    from zbook.api.choices import GivenEngineOptions


def status(job: str | None = None) -> list[JobStatus]:
    """One job, or all of them with the latest first."""
    if job is None and not database_path().exists():
        return []
    with connect() as connection:
        return job_statuses(connection, None if job is None else find_job(connection, job))


def bench(options: GivenEngineOptions = None, *, synthetic: bool = False) -> dict[str, Any]:
    """Measure ZONOS2 here, on the real weights or on a random checkpoint of their size."""
    from zbook.api.choices import Choices, given_values
    from zbook.engines.zonos2.bench import run_bench

    return run_bench(Choices(given_values(options)).engine_options, synthetic)

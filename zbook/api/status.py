from zbook.jobs.store.database import connect, database_path
from zbook.jobs.store.status import JobStatus, find_job, job_statuses


def status(job: str | None = None) -> list[JobStatus]:
    """Return the status of one job, or of all jobs with the latest first."""
    if job is None and not database_path().exists():
        return []
    with connect() as connection:
        return job_statuses(connection, None if job is None else find_job(connection, job))

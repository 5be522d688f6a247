"""Open all the stores of one home together."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.store.database import connect, connect_to_read
from zbook.jobs.store.exports import Exports
from zbook.jobs.store.jobs import JobStore
from zbook.jobs.store.paces import Paces
from zbook.jobs.store.takes import TakeStore
from zbook.storage import home, remove_abandoned_scratch


@dataclass(frozen=True)
class Workspace:
    connection: sqlite3.Connection
    jobs: JobStore
    takes: TakeStore
    paces: Paces
    exports: Exports

    @classmethod
    def of(cls, connection: sqlite3.Connection, folder: Path | None = None) -> Workspace:
        store = TakeStore(connection, folder or home())
        return cls(connection, JobStore(connection), store, Paces(connection), Exports(connection))

    def job(self, job_id: str) -> Job:
        if (job := self.jobs.load(job_id)) is None:
            raise ZbookError(f"Job {job_id} was removed just now.")
        return job


@contextmanager
def open_workspace(folder: Path | None = None) -> Iterator[Workspace]:
    with connect(folder) as connection:
        remove_abandoned_scratch()
        yield Workspace.of(connection, folder)


@contextmanager
def read_workspace() -> Iterator[Workspace]:
    """Open the stores only to read them, which works even if the home is read-only."""
    with connect_to_read() as connection:
        yield Workspace.of(connection)

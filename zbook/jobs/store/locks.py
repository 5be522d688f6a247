"""Lock jobs with file locks, which the system frees when their process dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO

from zbook.errors import ZbookError
from zbook.storage import home


def _open(name: str) -> IO[str]:
    folder = home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return (folder / name).open("a")


def _try(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def lock_job(job_id: str) -> Iterator[None]:
    with _open(job_id) as file:
        # `is_running` holds the lock for an instant, so one refusal proves nothing.
        for _ in range(10):
            if _try(file, fcntl.LOCK_EX):
                yield
                return
            time.sleep(0.02)
    raise ZbookError(f"Another zbook is working on job {job_id}. Wait for it, or stop it.")


def is_running(job_id: str) -> bool:
    with _open(job_id) as file:
        return not _try(file, fcntl.LOCK_SH)


@contextmanager
def wait_for_lock(name: str) -> Iterator[None]:
    with _open(name) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def lock_cleaning() -> AbstractContextManager[None]:
    """Return a lock that keeps `zbook clean` from running while a job's chunks are replaced."""
    return wait_for_lock("cleaning")


def wait_for_cleaning() -> None:
    """Wait for a running `clean`, which may be deleting takes that this run would count on."""
    with lock_cleaning():
        pass

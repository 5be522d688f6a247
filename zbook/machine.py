"""What this machine offers."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_CORES_GRANTED = "_ZBOOK_CORES"


def usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(cores, int(os.environ.get(_CORES_GRANTED, cores)))


def limit_cores(cores: int) -> None:
    """For a process that shares its machine, such as one of several workers."""
    os.environ[_CORES_GRANTED] = str(cores)


@contextmanager
def staying_awake() -> Iterator[None]:
    """Keep a Mac from falling asleep. Its screen may still go dark."""
    program = shutil.which("caffeinate") if platform.system() == "Darwin" else None
    if program is None:
        yield
        return
    # With -w it ends when this process does, even after a kill.
    command = [program, "-i", "-s", "-w", str(os.getpid())]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as caffeinate:
        try:
            yield
        finally:
            caffeinate.terminate()

"""Reports on this machine and process, and sets the process's limits."""

import hashlib
import os
import platform
import resource
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from ipaddress import ip_address
from pathlib import Path

from zbook.errors import UsageError, ZbookError

_CORES_GRANTED = "_ZBOOK_CORES"
_FILES_OF_A_RUN = 256


@cache
def code_version() -> str:
    """Return zbook's version with a digest of its code, as many commits share a number."""
    from importlib import metadata

    digest, package = hashlib.sha256(), Path(__file__).parent
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.toml")]):
        digest.update(path.read_bytes())
    return f"{metadata.version('zbook')}+{digest.hexdigest()[:8]}"


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine. It asks no resolver, whose answers can change."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def usable_cores() -> int:
    cores = os.process_cpu_count() or 1
    return min(cores, int(os.environ.get(_CORES_GRANTED, cores)))


def stated_memory_bytes() -> int:
    """Return the memory that ZBOOK_MEMORY_GB allows, or 0 if it is not set."""
    stated = os.environ.get("ZBOOK_MEMORY_GB") or "0"
    try:
        return int(float(stated) * 10**9)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"ZBOOK_MEMORY_GB is {stated!r}; give a number such as 10.") from error


def peak_process_bytes() -> int:
    unit = 1 if platform.system() == "Darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def limit_cores(cores: int) -> None:
    """Cap `usable_cores` for a process that shares its machine, such as one of several workers."""
    os.environ[_CORES_GRANTED] = str(cores)


def allow_open_files(locks: int) -> None:
    """Raise the limit on open files to fit a lock for each job. A Mac's default is 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = locks + _FILES_OF_A_RUN
    if hard != resource.RLIM_INFINITY:
        wanted = min(wanted, hard)
    if wanted < locks + _FILES_OF_A_RUN // 4:
        raise ZbookError(
            f"{locks} books need more than the {hard} open files that this system allows. "
            "Take fewer at a time, or raise `ulimit -Hn`."
        )
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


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

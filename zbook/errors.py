import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata


class ZbookError(Exception):
    """An expected failure. Its message is one line that names the cause and what to do."""

    def __init__(self, message: str, *, without_flags: str | None = None) -> None:
        super().__init__(message)
        self.without_flags = without_flags or message
        """The message for the web page, which has controls where a command has flags."""


class UsageError(ZbookError):
    """The user gave an option an invalid value, or gave options that conflict."""


@contextmanager
def needing_extra(extra: str | None, what: str) -> Iterator[None]:
    """Turn a failed import of an optional extra into an error that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        package = str(error.name).partition(".")[0]
        raise ZbookError(f"{what} needs the package {package}. {_advice(extra)}") from error


def _advice(extra: str) -> str:
    """Say how to add an extra's libraries to the Python that is running.

    The command names the libraries and never zbook, whose name on PyPI belongs to someone else.
    It works in an environment that uv made too, because sqlite-utils depends on pip.
    """
    try:
        requirements = metadata.requires("zbook") or []
    except metadata.PackageNotFoundError:
        requirements = []
    ending = f"; extra == '{extra}'"
    wanted = [each.removesuffix(ending) for each in requirements if each.endswith(ending)]
    if not wanted:
        return f"In zbook's folder, run: uv tool install -p 3.14 '.[{extra}]'"
    command = shlex.join([sys.executable, "-m", "pip", "install", *wanted])
    return f"To add the extra {extra}, run: {command}"

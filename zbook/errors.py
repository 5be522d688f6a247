from collections.abc import Iterator
from contextlib import contextmanager


class ZbookError(Exception):
    """An expected failure. Its message is one line that names the cause and what to do."""


class UsageError(ZbookError):
    """Options that are wrong in themselves or do not fit together."""


@contextmanager
def needing_extra(extra: str | None, what: str) -> Iterator[None]:
    """Around the imports of an optional extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        package = str(error.name).partition(".")[0]
        raise ZbookError(
            f"{what} needs the package {package}. In zbook's folder, run: pip install '.[{extra}]'"
        ) from error

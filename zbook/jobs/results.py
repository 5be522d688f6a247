"""What a run gives back, and how it ends when it cannot finish."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from zbook.errors import ZbookError

if TYPE_CHECKING:
    from zbook.pipeline.export.acx import AcxReport


def excerpt(text: str, length: int = 70) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[:length]}…"


@dataclass(frozen=True)
class ChunkReport:
    chunk: int
    """The number that `retake` takes."""
    chapter: int
    seconds: float | None
    """From the start of the chapter. None while a chunk before it has no take."""
    fault: str | None
    text: str
    heard: str | None
    """None if the take was not listened to."""
    takes: list[Path]
    take: int | None
    """Which of `takes` the book has, from 1."""


@dataclass(frozen=True)
class Spoken:
    """What one run did for one job."""

    chunks: frozenset[int] = frozenset()
    """The numbers of those that it spoke."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    job: str
    output: Path
    """The audiobook, or the folder of its chapters or volumes."""
    chunks: int
    rendered: int
    """Chunks spoken in this run."""
    reused: int
    flagged: int
    audio_seconds: float
    flagged_chunks: list[ChunkReport]
    notes: list[str]
    """How the checks or the files had to differ from the usual."""
    files: list[Path]
    """The audio in its order, then any subtitles and playlist."""
    acx: list[AcxReport] = field(default_factory=list)
    written: bool = True
    """False if the files were up to date, and were left as they are."""


class Unfinished(ZbookError):
    """Some books were not written. `jobs` can be resumed; `results` are the books that were."""

    def __init__(self, message: str, jobs: list[str], results: list[Result]) -> None:
        super().__init__(message)
        self.jobs = jobs
        self.results = results


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. `jobs` can be resumed."""

    def __init__(self, jobs: list[str]) -> None:
        super().__init__()
        self.jobs = jobs

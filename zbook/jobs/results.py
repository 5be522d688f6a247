"""These are the results of a run, and the errors of one that cannot finish."""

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
    """`retake` takes this number."""
    chapter: int
    seconds: float | None
    """It starts so far into its chapter. This is None while an earlier chunk has no take."""
    fault: str | None
    text: str
    heard: str | None
    """This is None if Whisper did not listen to the take."""
    takes: list[Path]
    take: int | None
    """The book uses this one of `takes`, counted from 1."""


@dataclass(frozen=True)
class Spoken:
    """Records which chunks of a job one run spoke, with any notes for the user."""

    chunks: frozenset[int] = frozenset()
    """These are the numbers of the chunks that it spoke."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    job: str
    output: Path
    """This is the audiobook, or the folder of its chapters or volumes."""
    chunks: int
    rendered: int
    """So many chunks were spoken in this run."""
    reused: int
    flagged: int
    audio_seconds: float
    flagged_chunks: list[ChunkReport]
    notes: list[str]
    """These say how the checks or the files had to differ from the usual."""
    files: list[Path]
    """The audio files come in their order, and then any subtitles and playlist."""
    acx: list[AcxReport] = field(default_factory=list)
    written: bool = True
    """This is False if the files were up to date, and were left as they are."""


class Unfinished(ZbookError):
    """Some books were not written. `jobs` can be resumed; `results` are the books that were."""

    def __init__(self, message: str, jobs: list[str], results: list[Result]) -> None:
        super().__init__(message)
        self.jobs = jobs
        self.results = results


class Interrupted(KeyboardInterrupt):
    """The user stopped a run with Ctrl-C. Its `jobs` can be resumed."""

    def __init__(self, jobs: list[str]) -> None:
        super().__init__()
        self.jobs = jobs

from dataclasses import dataclass

from zbook.jobs.revise import as_pieces, body_of
from zbook.jobs.store.status import named_or_latest, note_shown
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.plan.corrections import BookText, undoing


@dataclass(frozen=True)
class CorrectionReport:
    number: int
    """`undo` takes this number."""
    kind: str
    """It is "text", "credits" or "pronunciation"."""
    written: str
    replacement: str
    chunk: int | None
    used: bool
    """It is false while the book does not contain the written words."""


def corrections(job: str | None = None) -> list[CorrectionReport]:
    """Return the corrections and pronunciations of a job, by default the latest."""
    with open_workspace() as workspace:
        saved = workspace.job(named_or_latest(workspace.connection, job))
        note_shown(workspace.connection, [saved.id])
        text = BookText(as_pieces(body_of(workspace, saved)))
    chunks = {n: text.index_at(at.start) + 1 for n, at in undoing(saved.corrections).items()}
    return [
        CorrectionReport(
            c.number, c.kind, c.written, c.replacement, chunks.get(c.number), c.is_used
        )
        for c in saved.corrections
    ]

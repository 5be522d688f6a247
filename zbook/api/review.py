from zbook.jobs.results import ChunkReport
from zbook.jobs.review import report_chunks
from zbook.jobs.store.jobs import State
from zbook.jobs.store.status import named_or_latest, note_shown
from zbook.jobs.store.workspace import open_workspace


def review(job: str | None = None, *, everything: bool = False) -> list[ChunkReport]:
    """Return the flagged chunks of a job, by default the latest, or all its chunks."""
    with open_workspace() as workspace:
        saved = workspace.job(named_or_latest(workspace.connection, job))
        note_shown(workspace.connection, [saved.id])
        return report_chunks(
            workspace,
            saved,
            workspace.jobs.chosen_chunks(saved),
            workspace.exports.own(saved).edition,
            lambda stored: everything or stored.choice.state is State.FLAGGED,
        )

"""Decide which exports one run writes for a job, and so which chunks it must speak."""

import logging
from dataclasses import dataclass, replace

from zbook.errors import ZbookError
from zbook.jobs.job import Job
from zbook.jobs.store.exports import Export
from zbook.jobs.store.files import FileState, Upkeep
from zbook.jobs.store.jobs import StoredChunk
from zbook.jobs.store.outputs import Outputs, place_of
from zbook.jobs.store.workspace import Workspace
from zbook.jobs.write.export import check_exports, exported_chunks, needs_writing, reserve

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    job: Job
    exports: list[Export]
    """The first gives the run's result. With none, all chunks are spoken and nothing is written."""
    is_done: bool = False
    """If so, the files are known to be current, and not even the takes are looked at."""

    def chunks(self, workspace: Workspace) -> list[StoredChunk]:
        titles, chunks = workspace.jobs.chapters(self.job), workspace.jobs.chunks(self.job)
        own = (exported_chunks(self.job, each, titles, chunks)[1] for each in self.exports)
        numbers = {stored.number for each in own for stored in each}
        return [stored for stored in chunks if stored.number in numbers or not self.exports]


def work_for(
    workspace: Workspace,
    job: Job,
    first: Export | None = None,
    *,
    force: bool,
    is_quick: bool = False,
) -> Work:
    """Return which exports to write: `first` (by default the main one) and any stale others.

    A selection of chapters is written alone. It fails now if `first` could not be written later.
    With `is_quick`, a job whose files are current is done, even if it has lost takes.
    """
    exports, titles = check_exports(workspace, job), workspace.jobs.chapters(job)
    own = next((each for each in exports if first and each.key == first.key), exports[0])
    is_alone = first is not None and first.chapters is not None
    others = [each for each in exports if each.key != own.key and each.is_due and not is_alone]
    is_current = not others and not force and not own.is_stale
    is_quick = is_quick and (job.is_freed or not needs_writing(own))
    if is_current and (is_quick or (job.is_freed and own.state is not FileState.MISSING)):
        return Work(job, [own], is_done=True)
    if force or needs_writing(own):
        reserve(workspace, job.id, own, titles, force=force)
    return Work(job, [own, *(each for each in others if _can_renew(workspace, job, each, titles))])


def placed(workspace: Workspace, job: Job, export: Export, *, force: bool) -> Export:
    """Merge in what was written at an export's path before. Raise if chapters would be lost."""
    earlier, others = workspace.exports.at(job, export), workspace.exports.of(job)
    if earlier is None:
        target = export.target
        folders = {(each.target.path, each.target.format) for each in others if each.target.split}
        shares = any(path == target.path and kind != target.format for path, kind in folders)
        alike = [each.target for each in others if place_of(each.target) == place_of(target)]
        is_named = alike[0].names_playlist if alike else shares and target.split
        export = replace(export, target=replace(target, names_playlist=is_named))
        has_file = Outputs(workspace.connection, job.id, target, force=False).has_files()
        shrinks = has_file and export.chapters is not None
    else:
        target = replace(export.target, names_playlist=earlier.target.names_playlist)
        export = replace(export, target=target, written=earlier.written)
        shrinks = earlier.state is not FileState.MISSING and not export.covers(earlier)
    if shrinks and not force and not export.target.split:
        raise ZbookError(
            f"{export.target.path} has chapters that this would leave out. "
            "Choose another output, or replace it with --force."
        )
    return export


def _can_renew(workspace: Workspace, job: Job, export: Export, titles: dict[int, str]) -> bool:
    """Return whether a stale export can be rewritten. If not, stop keeping it up to date."""
    try:
        if any(map(export.has, titles)):
            reserve(workspace, job.id, export, titles, force=False)
            return True
    except ZbookError as error:
        log.warning("An earlier export is stale, and is no longer renewed. %s", error)
    workspace.exports.save(job, replace(export, upkeep=Upkeep.NONE))
    return False

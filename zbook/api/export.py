"""Writes a job's stored takes again, in another format or with another sound."""

from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from zbook import engines
from zbook.api import StrPath
from zbook.api.prepare.choices import Choices, Values, given_values
from zbook.api.prepare.option_names import FILES, SOUND, check_keywords
from zbook.api.prepare.output_options import TagChanges
from zbook.errors import UsageError, ZbookError
from zbook.jobs.job import Job
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result, Spoken
from zbook.jobs.revise import renew_credits, require_takes, with_whole_lexicon
from zbook.jobs.run import speak_jobs
from zbook.jobs.speak.machines import ThisMachine
from zbook.jobs.store.exports import Export
from zbook.jobs.store.files import Upkeep
from zbook.jobs.store.jobs import State
from zbook.jobs.store.locks import is_running, lock_job
from zbook.jobs.store.status import named_or_latest, note_shown
from zbook.jobs.store.workspace import Workspace, open_workspace
from zbook.jobs.write.export import check_exports, open_cache, publish, reserve, write_export
from zbook.jobs.write.work import Work, placed


def export(
    job: str | None = None,
    *,
    output: StrPath,
    gaps: Mapping[str, int] | None = None,
    tags: TagChanges | None = None,
    partial: bool = False,
    force: bool = False,
    progress: OnProgress | None = None,
    **keywords: Any,
) -> list[Result]:
    """Write every spoken chapter of a job, by default the latest, in another format or sound.

    `keywords` are the other options of `zbook export`, such as `format` and `loudness`. The file
    keeps them whenever it is written again. With `partial`, only the finished chapters are
    written, which works even while the job is running.
    """
    check_keywords("export", keywords, FILES, SOUND)
    given = given_values(None, gaps, tags, output=output, **keywords)
    Choices(given).check()
    if partial and given.get("preset"):
        raise UsageError("--preset acx is for a finished book, so it does not go with --partial.")
    with open_workspace() as workspace:
        job_id = named_or_latest(workspace.connection, job)
        is_shared = partial and is_running(job_id)
        with nullcontext() if is_shared else lock_job(job_id):
            saved = workspace.job(job_id)
            require_takes(saved)
            chapters, notes = _spoken_chapters(workspace, saved, partial)
            wanted = replace(_export_with(workspace, saved, given), chapters=chapters)
            write = _write_partial if is_shared or (partial and notes) else _write
            result = write(workspace, saved, wanted, force, progress)
            note_shown(workspace.connection, [job_id] if result.flagged else [])
            return [replace(result, notes=[*notes, *result.notes])]


def _export_with(workspace: Workspace, job: Job, given: Values) -> Export:
    """Build an export from `given` options, over an earlier export's or else the job's own."""
    asked, own = Choices(given).output_options, Choices(job.choices).output_options
    target = asked.target(asked.change_tags(job.metadata))
    base = Export(target, *own.gaps_and_mastering(), job.metadata, upkeep=Upkeep.RENEWED)
    if earlier := workspace.exports.at(job, base):
        upkeep = Upkeep.RENEWED if earlier.upkeep is Upkeep.NONE else earlier.upkeep
        # Subtitles are renewed anyway, but edited ones are replaced only if they are asked for.
        kept = replace(earlier.target, path=target.path, subtitles=None)
        base = replace(earlier, target=kept, upkeep=upkeep)
    changes = {k: v for k, v in given.items() if k not in ("output", "format", "split")}
    return replace(
        base,
        target=asked.change_target(base.target),
        gaps=asked.change_sound(base.gaps),
        mastering=asked.change_sound(base.mastering),
        tags=asked.change_tags(base.tags),
        changes=base.changes | changes,
        is_stale=True,
    )


def _spoken_chapters(
    workspace: Workspace, job: Job, partial: bool
) -> tuple[list[int] | None, list[str]]:
    """Return the numbers of finished chapters (None for all), and a note naming the rest."""
    titles = workspace.jobs.chapters(job)
    lacking = (State.PENDING, State.FAILED) if partial else (State.PENDING,)
    chunks = workspace.jobs.chunks(job)
    unfinished = {each.chapter for each in chunks if each.choice.state in lacking} & titles.keys()
    due = [each for each in workspace.exports.of(job) if each.is_due]
    if not partial and any(each.has(number) for each in due for number in unfinished):
        raise ZbookError(
            f"Some chunks are not spoken yet. Run `zbook resume {job.id}`, "
            "or export the finished chapters with --partial."
        )
    if not (finished := sorted(titles.keys() - unfinished)):
        raise ZbookError("No chapter is finished yet. `zbook status` shows the progress.")
    if not unfinished:
        return None if job.has_all_chapters else finished, []
    starts = sorted(number for number in unfinished if number - 1 not in unfinished)
    ends = sorted(number for number in unfinished if number + 1 not in unfinished)
    runs = (f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))
    return finished, [f"Not spoken yet, and so left out: chapter {', '.join(runs)}."]


def _write(
    workspace: Workspace, job: Job, wanted: Export, force: bool, progress: OnProgress | None
) -> Result:
    export, spoken = placed(workspace, job, wanted, force=force), Spoken()
    reserve(workspace, job.id, export, workspace.jobs.chapters(job), force=force)
    workspace.exports.save(job, export)
    workspace.jobs.save(job)
    if export.target.preset:
        job = renew_credits(workspace, with_whole_lexicon(workspace, job))
        machine = ThisMachine(engines.open_engine)
        ((_, spoken),) = speak_jobs(workspace, [Work(job, [export])], machine, progress)
    with closing(open_cache()) as cache:
        result = publish(workspace, job, export, spoken, cache, force=force, progress=progress)
    if export.target.preset:
        check_exports(workspace, job)  # New credits mark all files as stale, though none has them.
    return result


def _write_partial(
    workspace: Workspace, job: Job, wanted: Export, force: bool, progress: OnProgress | None
) -> Result:
    """Write the finished chapters once. The job may be running in another process."""
    wanted = replace(wanted, target=replace(wanted.target, preset=None), upkeep=Upkeep.NONE)
    export = placed(workspace, job, wanted, force=force)
    earlier = workspace.exports.at(job, replace(export, chapters=None))
    if earlier and earlier.upkeep is not Upkeep.NONE:
        workspace.exports.outdate(job, earlier)
    with closing(open_cache()) as cache:
        result, written = write_export(
            workspace, job, export, Spoken(), cache, force, progress, is_partial=True
        )
    if not export.target.split and (earlier is None or earlier.upkeep is Upkeep.NONE):
        workspace.exports.save(job, replace(export, written=written))
    return result

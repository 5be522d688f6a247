"""Write a job's stored takes anew."""

from contextlib import closing, nullcontext
from dataclasses import replace

from zbook import engines
from zbook.api import StrPath
from zbook.api.editions import GapChanges, TagChanges, Wishes
from zbook.api.resuming import load_job, named_or_latest
from zbook.errors import UsageError, ZbookError
from zbook.jobs.credits import queue_credits
from zbook.jobs.job import Job
from zbook.jobs.locks import lock_job
from zbook.jobs.progress import OnProgress
from zbook.jobs.publish import open_cache, publish, reserve
from zbook.jobs.queue import State
from zbook.jobs.results import Result, Spoken
from zbook.jobs.run import speak_jobs
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.book import Metadata


def export(
    job: str | None = None,
    *,
    output: StrPath,
    format: str | None = None,
    split: bool = False,
    bitrate: int | None = None,
    preset: str | None = None,
    subtitles: str | None = None,
    gaps: GapChanges | None = None,
    loudness: float | None = None,
    speed: float | None = None,
    tags: TagChanges | None = None,
    partial: bool = False,
    force: bool = False,
    progress: OnProgress | None = None,
) -> list[Result]:
    """Write a spoken job, by default the latest, in another format or with another sound.

    With `partial`, write the chapters that are finished, even while the job is running.
    """
    wishes = Wishes(output, format, split, bitrate, preset, subtitles, gaps, loudness, speed, tags)
    if partial and preset:
        raise UsageError("--preset acx is for a finished book, so it does not go with --partial.")
    with open_workspace() as workspace:
        job_id = named_or_latest(workspace, job)
        with nullcontext() if partial else lock_job(job_id), closing(open_cache()) as cache:
            saved = load_job(workspace, job_id)
            metadata = wishes.change_tags(saved.metadata)
            changed = _as_wished(saved, wishes, metadata)
            if not partial:
                _require_spoken(workspace, saved)
            spoken = _speak_credits(workspace, changed, force, progress) if preset else Spoken()
            result = publish(
                workspace,
                changed,
                spoken,
                cache,
                force=force,
                partial=partial,
                progress=progress,
                tags=metadata,
            )
            if not partial:
                workspace.queue.update(saved, finished=True)
            return [result]


def _as_wished(job: Job, wishes: Wishes, metadata: Metadata) -> Job:
    """The job keeps the language that it was spoken in, since checks and word times go by it."""
    settings = replace(
        job.settings,
        target=wishes.target(metadata),
        gaps=wishes.change_gaps(job.settings.gaps),
        mastering=wishes.change_mastering(job.settings.mastering),
    )
    return replace(
        job, metadata=replace(metadata, language=job.metadata.language), settings=settings
    )


def _require_spoken(workspace: Workspace, job: Job) -> None:
    chapters = dict(workspace.queue.chapters(job))
    chunks = (queued for queued in workspace.queue.chunks(job) if queued.chapter in chapters)
    if any(queued.choice.state is State.PENDING for queued in chunks):
        raise ZbookError(
            f"Some chunks are not spoken yet. Run `zbook resume {job.id}`, "
            "or export the finished chapters with --partial."
        )


def _speak_credits(
    workspace: Workspace, job: Job, force: bool, progress: OnProgress | None
) -> Spoken:
    reserve(workspace, job, force=force)
    queue_credits(workspace.queue, job)
    ((_, spoken),) = speak_jobs(workspace, [job], engines.open_engine, progress)
    return spoken

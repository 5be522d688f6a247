"""One short text to one audio file."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from zbook.api import StrPath, absolute
from zbook.api.drafts import Draft
from zbook.api.narrator import Casting
from zbook.api.planning import PacedPlan, Planner
from zbook.audio import Audio
from zbook.engines.interface import Progress, Request, Take
from zbook.engines.options import EngineOptions
from zbook.errors import UsageError, ZbookError
from zbook.jobs.database import connect
from zbook.jobs.job import Job
from zbook.jobs.outputs import Outputs
from zbook.jobs.progress import Meter, OnProgress
from zbook.jobs.publish import audio_chapters, result_of
from zbook.jobs.results import Result, Spoken
from zbook.jobs.run import introduce, speak_jobs
from zbook.jobs.takes import content_key, seed_for, take_key
from zbook.jobs.workspace import Workspace, open_workspace
from zbook.pipeline.book import Book, Chapter, Metadata, Paragraph, Plan
from zbook.pipeline.export import Target, clip_format, write_audio
from zbook.pipeline.master import Mastering, master
from zbook.pipeline.read.blocks import tidy
from zbook.pipeline.read.language import require_language
from zbook.pipeline.sentences import has_words
from zbook.pipeline.stitch import Gaps, measure
from zbook.storage import atomic_write

# What `say` wrote, `say` may replace. No job has this id.
_OWNER = "say"


def say(
    text: str,
    output: StrPath,
    *,
    voice: StrPath | None = None,
    language: str | None = None,
    lexicon: StrPath | None = None,
    chars_per_second: float | None = None,
    max_seconds: float = 40,
    options: EngineOptions | None = None,
    seed: int = 0,
    check: bool = True,
    listen: bool | None = None,
    raw: bool = False,
    force: bool = False,
    progress: OnProgress | None = None,
) -> Result:
    """Speak a text as a book would be spoken, and keep no job.

    With `raw`, the engine gets the text as it is, once, and its samples are written as they are.
    """
    path = absolute(output)
    target = Target(path, clip_format(path), split=False)
    planner = Planner(voice, options, lexicon, chars_per_second, max_seconds)
    paced = planner.plan(as_book(text, language or "en"))
    with _clip(target, force, exact=raw) as write:
        casting = Casting(voice, options)
        job = scratch_job(paced, target, casting, seed, check, listen)
        if raw:
            audio, result = _speak_raw(text, job, casting, progress)
        else:
            audio, result = _speak_checked(paced.plan, job, casting, progress)
        write(audio)
    return result


def say_plan(
    plan: Plan, job: Job, casting: Casting, force: bool, progress: OnProgress | None
) -> Result:
    """Speak one short chapter to the job's target, and keep no job."""
    with _clip(job.settings.target, force) as write:
        audio, result = _speak_checked(plan, replace(job, id=_OWNER), casting, progress)
        write(audio)
    return result


@contextmanager
def _clip(target: Target, force: bool, exact: bool = False) -> Iterator[Callable[[Audio], None]]:
    """Reserve the file, and give what writes it."""
    path = target.path
    with connect() as connection, TemporaryDirectory(prefix="zbook-") as temporary:
        outputs = Outputs(connection, _OWNER, target, force=force)
        draft = Path(temporary, path.name)
        outputs.reserve([path])

        def write(audio: Audio) -> None:
            write_audio(draft, audio, exact=exact, kbps=target.bitrate)
            with atomic_write(path) as scratch:
                shutil.copyfile(draft, scratch)
                outputs.before_publish(path, scratch)

        yield write


def as_book(text: str, language: str) -> Book:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError("The text is not valid UTF-8. Check the terminal's encoding.") from None
    paragraphs = [Paragraph(words) for part in re.split(r"\n\s*\n", text) if (words := tidy(part))]
    paragraphs = [paragraph for paragraph in paragraphs if has_words(paragraph.text)]
    if not paragraphs:
        raise UsageError("There is nothing to say. Give some words.")
    return Book(Metadata("", None, require_language(language)), [Chapter("", paragraphs)], [])


def scratch_job(
    paced: PacedPlan,
    target: Target,
    casting: Casting,
    seed: int,
    check: bool,
    listen: bool | None = None,
) -> Job:
    draft = Draft(Path(_OWNER), paced, target, Gaps(chapter_ms=0), Mastering())
    return replace(draft.to_job(casting, seed, check, listen), id=_OWNER)


@contextmanager
def spoken_in_scratch(
    plan: Plan, job: Job, casting: Casting, progress: OnProgress | None
) -> Iterator[tuple[Workspace, Spoken]]:
    """Speak a job in a workspace of its own, which is gone afterwards."""
    with TemporaryDirectory(prefix="zbook-") as folder, open_workspace(Path(folder)) as workspace:
        workspace.queue.save(job, plan.chapters)
        ((_, spoken),) = speak_jobs(workspace, [job], casting.open_engine, progress)
        yield workspace, spoken


def _speak_checked(
    plan: Plan, job: Job, casting: Casting, progress: OnProgress | None
) -> tuple[Audio, Result]:
    with spoken_in_scratch(plan, job, casting, progress) as (workspace, spoken):
        chunks, gaps = workspace.queue.chunks(job), job.settings.gaps
        passages = audio_chapters(workspace, job, chunks)[0].passages
        rate, _ = measure(passages, gaps)
        blocks = master(passages, gaps, job.settings.mastering, rate)
        audio = Audio(np.concatenate(list(blocks)), rate)
        result = result_of(workspace, job, chunks, spoken, audio.seconds)
        return audio, replace(
            result, flagged_chunks=[replace(c, takes=[]) for c in result.flagged_chunks]
        )


def _speak_raw(
    text: str, job: Job, casting: Casting, progress: OnProgress | None
) -> tuple[Audio, Result]:
    settings = job.settings
    engine = casting.open_engine(job.voice.engine, settings.options)
    introduce(engine, [job])
    key = take_key(content_key(text, settings.identity, settings.seed), 0)
    planned = job.seconds_of(text)
    requests = iter([Request(key, text, job.voice, seed_for(key), planned)])
    meter, audio = Meter(planned, planned, progress), None
    meter.report()
    for event in engine.speak(lambda: next(requests, None)):
        if isinstance(event, Take):
            audio = event.audio
        elif isinstance(event, Progress) and key in event.seconds:
            meter.advance(key, event.seconds[key], planned)
            meter.report()
    if audio is None or not len(audio.samples):
        raise ZbookError("The engine gave no audio. Try another --seed or another text.")
    path = settings.target.path
    return audio, Result(job.id, path, 1, 1, 0, 0, round(audio.seconds, 3), [], [], [path])

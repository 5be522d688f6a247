"""Speaks one short text to one audio file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import Casting
from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values
from zbook.api.prepare.option_names import TAKES, TEXT, check_keywords
from zbook.api.prepare.planner import PacedPlan, Planner
from zbook.audio import Audio
from zbook.engines.interface import Progress, Request, Take
from zbook.errors import ZbookError
from zbook.jobs.addresses import seed_for, take_key
from zbook.jobs.chosen_takes import chosen_take
from zbook.jobs.job import Job
from zbook.jobs.progress import Meter, OnProgress
from zbook.jobs.results import Result, Spoken
from zbook.jobs.run import introduce, speak_jobs
from zbook.jobs.speak.machines import ThisMachine
from zbook.jobs.store.database import connect
from zbook.jobs.store.exports import Export, Written
from zbook.jobs.store.outputs import Outputs
from zbook.jobs.store.workspace import Workspace, open_workspace, read_workspace
from zbook.jobs.write.export import result_of
from zbook.jobs.write.work import Work
from zbook.pipeline.book import Plan
from zbook.pipeline.export.clip import clip_format, write_audio
from zbook.pipeline.export.target import Target
from zbook.pipeline.master import master
from zbook.pipeline.master.settings import Gaps, Mastering
from zbook.pipeline.master.stitch import measure
from zbook.pipeline.read.read_book import text_as_book
from zbook.storage import atomic_write

# No job has this id, so `say` replaces only the files that it wrote itself.
_OWNER = "say"


def say(
    text: str,
    output: StrPath,
    *,
    options: GivenEngineOptions = None,
    raw: bool = False,
    force: bool = False,
    progress: OnProgress | None = None,
    **keywords: Any,
) -> Result:
    """Speak a text as a book would be spoken, and keep no job.

    `keywords` are the other options of `zbook say`, such as `voice` and `seed`. With `raw`, the
    engine gets the text as it is, once, and its samples are written as they are.
    """
    check_keywords("say", keywords, TEXT, TAKES)
    path = absolute(output)
    target = Target(path, clip_format(path), split=False)
    book = text_as_book(text, keywords.pop("language", None) or "en")
    given = given_values(options, **keywords)
    choices = Choices.of(given).check().for_language(book.metadata.language)
    choices = choices.changed(dialogue_voice=None)
    with read_workspace() as workspace:
        planner = Planner(workspace)
        paced = planner.plan(book, choices)
    export = Export(target, Gaps(chapter_ms=0), Mastering(), book.metadata)
    return say_plan(planner, paced, choices, None, export, force, progress, text if raw else None)


def say_plan(
    planner: Planner,
    paced: PacedPlan,
    choices: Choices,
    earlier: Job | None,
    export: Export,
    force: bool,
    progress: OnProgress | None,
    raw_text: str | None = None,
) -> Result:
    """Speak a short plan into one audio file. `raw_text`, if given, is spoken instead."""
    path = export.target.path
    with connect() as connection, TemporaryDirectory(prefix="zbook-") as temporary:
        outputs = Outputs(connection, _OWNER, export.target, force=force)
        outputs.reserve([path])
        job, encoded = planner.job(_OWNER, paced, choices, earlier), Path(temporary, path.name)
        if raw_text:
            audio, result = _speak_raw(raw_text, job, path, planner.casting, progress)
        else:
            audio, result = _speak_checked(paced.plan, job, export, planner.casting, progress)
        write_audio(encoded, audio, exact=bool(raw_text), kbps=export.target.bitrate)
        with atomic_write(path) as scratch:
            shutil.copyfile(encoded, scratch)
            outputs.before_publish(path, scratch)
    return result


@contextmanager
def spoken_in_scratch(
    plan: Plan, job: Job, casting: Casting, progress: OnProgress | None
) -> Iterator[tuple[Workspace, Spoken]]:
    """Speak a job in a workspace of its own, which is gone afterwards."""
    with TemporaryDirectory(prefix="zbook-") as folder, open_workspace(Path(folder)) as workspace:
        workspace.jobs.save(job)
        workspace.jobs.save_chapters(job, {each.number: each.title for each in plan.chapters})
        chunks = [(each.number, chunk) for each in plan.chapters for chunk in each.chunks]
        workspace.jobs.save_chunks(job, chunks, before=None)
        machine = ThisMachine(casting.open_engine)
        ((_, spoken),) = speak_jobs(workspace, [Work(job, [])], machine, progress)
        yield workspace, spoken


def _speak_checked(
    plan: Plan, job: Job, export: Export, casting: Casting, progress: OnProgress | None
) -> tuple[Audio, Result]:
    with spoken_in_scratch(plan, job, casting, progress) as (workspace, spoken):
        chunks = workspace.jobs.chunks(job)
        takes = [chosen_take(workspace.takes, job, stored) for stored in chunks]
        rate, _ = measure(takes, export.gaps)
        blocks = master(takes, export.gaps, export.mastering, rate)
        audio, path = Audio(np.concatenate(list(blocks)), rate), os.fspath(export.target.path)
        export = replace(export, written=Written(path, [path], seconds=audio.seconds))
        result = result_of(workspace, job, export, chunks, spoken)
        return audio, replace(
            result, flagged_chunks=[replace(c, takes=[]) for c in result.flagged_chunks]
        )


def _speak_raw(
    text: str, job: Job, path: Path, casting: Casting, progress: OnProgress | None
) -> tuple[Audio, Result]:
    narrator = job.narrator
    engine = casting.open_engine(narrator.voice.engine, narrator.options)
    introduce(engine, [(job, narrator)])
    key, planned = take_key(job.content_of(text, None), 0), job.seconds_of(text)
    requests = iter([Request(key, text, narrator.voice, seed_for(key), planned)])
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
    return audio, Result(job.id, path, 1, 1, 0, 0, round(audio.seconds, 3), [], [], [path])

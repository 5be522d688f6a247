"""Show, measure or set the pace of a voice."""

from pathlib import Path

from zbook.api import StrPath
from zbook.api.narrator import Casting
from zbook.api.planning import PacedPlan, Planner
from zbook.api.speech import as_book, scratch_job, spoken_in_scratch
from zbook.engines.options import EngineOptions, check_range
from zbook.errors import UsageError, ZbookError
from zbook.jobs.database import connect
from zbook.jobs.paces import Pace, Paces, default_pace
from zbook.jobs.progress import OnProgress
from zbook.pipeline.export import Target
from zbook.pipeline.read.language import require_language
from zbook.voices.pace import measuring_passage


def tune(
    voice: StrPath,
    *,
    language: str = "en",
    chars_per_second: float | None = None,
    measure: bool = False,
    reset: bool = False,
    options: EngineOptions | None = None,
    progress: OnProgress | None = None,
) -> Pace:
    """The pace that later books will assume. If none is known yet, it is measured."""
    check_range("chars_per_sec", chars_per_second, 1, 100)
    if (chars_per_second is not None) + measure + reset > 1:
        raise UsageError("Give only one of --chars-per-sec, --measure and --reset.")
    language = require_language(language)
    planner = Planner(voice, options, chars_per_second=default_pace(language).chars_per_second)
    key = planner.pace_key(language)
    with connect() as connection:
        paces = Paces(connection)
        if chars_per_second is not None:
            paces.set(key, chars_per_second)
        elif reset:
            paces.forget(key)
        elif measure or paces.known(key) is None:
            paced = planner.plan(as_book(_passage(language), language))
            samples = _measure(paced, Casting(voice, options), progress)
            paces.forget(key)
            for sample in samples:
                paces.learn(key, *sample)
        return paces.known(key) or default_pace(language)


def _passage(language: str) -> str:
    passage = measuring_passage(language)
    if passage is None:
        raise ZbookError(
            f"zbook has no passage to measure {language!r} with. Render a chapter, from which it "
            "learns the pace, or set it with --chars-per-sec."
        )
    return passage


def _measure(
    paced: PacedPlan, casting: Casting, progress: OnProgress | None
) -> list[tuple[str, int, float]]:
    job = scratch_job(paced, Target(Path(), "wav", split=False), casting, seed=0, check=True)
    with spoken_in_scratch(paced.plan, job, casting, progress) as (workspace, _):
        paces = Paces(workspace.connection)
        if paces.known(job.settings.pace_key) is None:
            raise ZbookError(
                f"No take of {job.voice.name} passed its checks, so its pace is unchanged. "
                "Listen to it with `zbook say`."
            )
        return paces.samples(job.settings.pace_key)

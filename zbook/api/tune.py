from zbook.api import StrPath
from zbook.api.prepare.choices import Choices, GivenEngineOptions, given_values
from zbook.api.prepare.planner import Planner
from zbook.api.say import spoken_in_scratch
from zbook.engines.options import check_range
from zbook.errors import UsageError, ZbookError
from zbook.jobs.progress import OnProgress
from zbook.jobs.store.paces import Pace, default_pace, pace_key
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.read.language import require_language
from zbook.pipeline.read.read_book import text_as_book
from zbook.voices.pace import measuring_passage


def tune(
    voice: StrPath,
    *,
    language: str = "en",
    chars_per_second: float | None = None,
    measure: bool = False,
    reset: bool = False,
    options: GivenEngineOptions = None,
    progress: OnProgress | None = None,
) -> Pace:
    """Return a voice's speaking pace, which sizes chunks. Measure it if it is not yet known."""
    check_range("chars_per_sec", chars_per_second, 1, 100)
    if (chars_per_second is not None) + measure + reset > 1:
        raise UsageError("Give only one of --chars-per-sec, --measure and --reset.")
    language = require_language(language)
    choices = Choices.of(given_values(options, voice=voice)).check()
    pace = default_pace(language).chars_per_second
    choices = choices.changed(
        chars_per_second=pace, check=None, max_seconds=None, dialogue_voice=None
    )
    with open_workspace() as workspace:
        planner = Planner(workspace)
        paces, found = workspace.paces, planner.casting.voice(None, language, choices)
        key = pace_key(found, language, choices.engine_options)
        if chars_per_second is not None:
            paces.set(key, chars_per_second)
        elif reset:
            paces.forget(key)
        elif measure or paces.known(key) is None:
            samples = _measure(planner, language, choices, progress)
            paces.forget(key)
            for sample in samples:
                paces.learn(key, *sample)
        return paces.known(key) or default_pace(language)


def _measure(
    planner: Planner, language: str, choices: Choices, progress: OnProgress | None
) -> list[tuple[str, int, float]]:
    if (passage := measuring_passage(language)) is None:
        raise ZbookError(
            f"zbook has no passage to measure {language!r} with. Render a chapter, from which it "
            "learns the pace, or set it with --chars-per-sec."
        )
    paced = planner.plan(text_as_book(passage, language), choices)
    job = planner.job("tune", paced, choices)
    with spoken_in_scratch(paced.plan, job, planner.casting, progress) as (workspace, _):
        if workspace.paces.known(job.narrator.pace_key) is None:
            raise ZbookError(
                f"No take of {job.narrator.voice.name} passed its checks, so its pace is "
                "unchanged. Listen to it with `zbook say`."
            )
        return workspace.paces.samples(job.narrator.pace_key)

from dataclasses import replace

from zbook.api import StrPath, absolute
from zbook.api.prepare.cast import model_dir_owner
from zbook.jobs.job import CastVoice, Job
from zbook.jobs.run import require_same_model
from zbook.jobs.speak.machines import OpenEngine


def with_engine_options(
    job: Job, batch: int | None, model_dir: StrPath | None, open_engine: OpenEngine | None
) -> Job:
    """Return the job with these options. With `open_engine`, refuse a folder of another model."""
    owner = model_dir_owner([each.voice.engine for each in job.cast.values()])
    choices = job.choices | ({} if batch is None else {"batch": batch})
    if model_dir is not None and owner:
        choices |= {"model_dir": str(absolute(model_dir)), "model_engine": owner}

    def changed(cast: CastVoice) -> CastVoice:
        options = cast.options if batch is None else replace(cast.options, batch=batch)
        if model_dir is not None and cast.voice.engine == owner:
            options = replace(options, model_dir=str(absolute(model_dir)))
            if open_engine:
                require_same_model(open_engine(cast.voice.engine, options), job, cast)
        return replace(cast, options=options)

    return replace(job, choices=choices, cast={n: changed(each) for n, each in job.cast.items()})

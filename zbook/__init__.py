"""Turn a book into a chaptered audiobook on your own machine.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zbook.api.bench import bench as bench
    from zbook.api.clean import clean as clean
    from zbook.api.corrections import CorrectionReport as CorrectionReport
    from zbook.api.corrections import corrections as corrections
    from zbook.api.doctor import doctor as doctor
    from zbook.api.export import export as export
    from zbook.api.plan import plan as plan
    from zbook.api.pronounce import pronounce as pronounce
    from zbook.api.proof import contents as contents
    from zbook.api.proof import cover as cover
    from zbook.api.proof import proof_chapter as proof_chapter
    from zbook.api.proof import proof_chunk as proof_chunk
    from zbook.api.proof import summaries as summaries
    from zbook.api.proof import written_file as written_file
    from zbook.api.render import render as render
    from zbook.api.resume import resume as resume
    from zbook.api.retake import retake as retake
    from zbook.api.review import review as review
    from zbook.api.say import say as say
    from zbook.api.status import status as status
    from zbook.api.stream import Busy as Busy
    from zbook.api.stream import Speaker as Speaker
    from zbook.api.tune import tune as tune
    from zbook.api.undo import undo as undo
    from zbook.api.voices import VoiceInfo as VoiceInfo
    from zbook.api.voices import enroll as enroll
    from zbook.api.voices import list_voices as list_voices
    from zbook.api.voices import remove_voice as remove_voice
    from zbook.engines.options import EngineOptions as EngineOptions
    from zbook.engines.options import Sampling as Sampling
    from zbook.errors import UsageError as UsageError
    from zbook.errors import ZbookError as ZbookError
    from zbook.jobs.cleanup import Space as Space
    from zbook.jobs.progress import RunProgress as RunProgress
    from zbook.jobs.results import ChunkReport as ChunkReport
    from zbook.jobs.results import Interrupted as Interrupted
    from zbook.jobs.results import Result as Result
    from zbook.jobs.results import Unfinished as Unfinished
    from zbook.jobs.store.paces import Pace as Pace
    from zbook.jobs.store.status import JobStatus as JobStatus
else:
    _COMMANDS = (
        "bench", "clean", "doctor", "export", "plan", "pronounce", "render",
        "resume", "retake", "review", "say", "status", "tune", "undo",
    )  # fmt: skip
    _NAMES = {
        **{f"api.{name}": (name,) for name in _COMMANDS},
        "api.proof": (
            "contents", "cover", "proof_chapter", "proof_chunk", "summaries", "written_file",
        ),
        "api.corrections": ("CorrectionReport", "corrections"),
        "api.stream": ("Busy", "Speaker"),
        "api.voices": ("VoiceInfo", "enroll", "list_voices", "remove_voice"),
        "engines.options": ("EngineOptions", "Sampling"),
        "errors": ("UsageError", "ZbookError"),
        "jobs.cleanup": ("Space",),
        "jobs.store.paces": ("Pace",),
        "jobs.progress": ("RunProgress",),
        "jobs.results": ("ChunkReport", "Interrupted", "Result", "Unfinished"),
        "jobs.store.status": ("JobStatus",),
    }  # fmt: skip
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'zbook' has no attribute {name!r}")
        return getattr(import_module(f"zbook.{_MODULES[name]}"), name)

    def __dir__():
        return __all__

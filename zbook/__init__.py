"""Turn a book into a chaptered audiobook on your own machine.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zbook.api.books import render as render
    from zbook.api.cleaning import clean as clean
    from zbook.api.doctor import doctor as doctor
    from zbook.api.exporting import export as export
    from zbook.api.machine import bench as bench
    from zbook.api.machine import status as status
    from zbook.api.planning import plan as plan
    from zbook.api.proofing import contents as contents
    from zbook.api.proofing import cover as cover
    from zbook.api.proofing import proof_chapter as proof_chapter
    from zbook.api.proofing import proof_chunk as proof_chunk
    from zbook.api.proofing import summaries as summaries
    from zbook.api.proofing import written_file as written_file
    from zbook.api.resuming import resume as resume
    from zbook.api.reviewing import CorrectionReport as CorrectionReport
    from zbook.api.reviewing import corrections as corrections
    from zbook.api.reviewing import pronounce as pronounce
    from zbook.api.reviewing import retake as retake
    from zbook.api.reviewing import review as review
    from zbook.api.reviewing import undo as undo
    from zbook.api.speech import say as say
    from zbook.api.streaming import Busy as Busy
    from zbook.api.streaming import Speaker as Speaker
    from zbook.api.tuning import tune as tune
    from zbook.api.voices import VoiceInfo as VoiceInfo
    from zbook.api.voices import enroll as enroll
    from zbook.api.voices import list_voices as list_voices
    from zbook.api.voices import remove_voice as remove_voice
    from zbook.engines.options import EngineOptions as EngineOptions
    from zbook.engines.options import Sampling as Sampling
    from zbook.errors import UsageError as UsageError
    from zbook.errors import ZbookError as ZbookError
    from zbook.jobs.cleaning import Space as Space
    from zbook.jobs.paces import Pace as Pace
    from zbook.jobs.progress import RunProgress as RunProgress
    from zbook.jobs.results import ChunkReport as ChunkReport
    from zbook.jobs.results import Interrupted as Interrupted
    from zbook.jobs.results import Result as Result
    from zbook.jobs.results import Unfinished as Unfinished
    from zbook.jobs.status import JobStatus as JobStatus
else:
    _NAMES = {
        "api.books": ("render",),
        "api.cleaning": ("clean",),
        "api.doctor": ("doctor",),
        "api.exporting": ("export",),
        "api.machine": ("bench", "status"),
        "api.planning": ("plan",),
        "api.proofing": (
            "contents",
            "cover",
            "proof_chapter",
            "proof_chunk",
            "summaries",
            "written_file",
        ),
        "api.resuming": ("resume",),
        "api.reviewing": (
            "CorrectionReport",
            "corrections",
            "pronounce",
            "retake",
            "review",
            "undo",
        ),
        "api.speech": ("say",),
        "api.streaming": ("Busy", "Speaker"),
        "api.tuning": ("tune",),
        "api.voices": ("VoiceInfo", "enroll", "list_voices", "remove_voice"),
        "engines.options": ("EngineOptions", "Sampling"),
        "errors": ("UsageError", "ZbookError"),
        "jobs.cleaning": ("Space",),
        "jobs.paces": ("Pace",),
        "jobs.progress": ("RunProgress",),
        "jobs.results": ("ChunkReport", "Interrupted", "Result", "Unfinished"),
        "jobs.status": ("JobStatus",),
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names}
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'zbook' has no attribute {name!r}")
        return getattr(import_module(f"zbook.{_MODULES[name]}"), name)

    def __dir__():
        return __all__

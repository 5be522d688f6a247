import logging
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from zbook.api.prepare.cast import Casting
from zbook.api.prepare.choices import Choices
from zbook.api.prepare.recognise import Recogniser
from zbook.engines.table import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.jobs.job import CastVoice, Job, job_lexicon
from zbook.jobs.store.paces import default_pace, pace_key
from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.book import Book, Correction, Plan
from zbook.pipeline.plan.corrections import correct_book
from zbook.pipeline.plan.planning import plan_book
from zbook.pipeline.spoken.lexicon import read_lexicon
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PacedPlan:
    plan: Plan
    book: Book
    """This is the text that was planned, with its corrections."""
    chars_per_second: float
    lexicon_entries: list[tuple[str, str]]
    corrections: list[Correction]
    lost: list[Correction]
    """The job used these corrections, but they do not fit the book's present text."""


class Planner:
    """Cuts books into chunks sized for their narrator's speed, and builds jobs from them."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.casting = workspace, Casting()
        self.recogniser = Recogniser(workspace)
        self._read_lexicon = cache(read_lexicon)

    def plan(
        self, book: Book, choices: Choices, earlier: Job | None = None, chapters: str | None = None
    ) -> PacedPlan:
        language, dialogue = book.metadata.language, choices["dialogue_voice"]

        def voice(name: str | None) -> Voice | None:
            if name or choices["voice"] is not None:
                return self.casting.voice(name, language, choices, earlier)
            # A book can be planned in a language that has no built-in voice.
            with suppress(ZbookError):
                return self.casting.voice(None, language, choices)
            return None

        for name in {None, dialogue}:
            require_language_of(voice(name), language)
        rate = self._pace(voice(None), language, choices, earlier)
        entries = self.lexicon(choices, earlier)
        book, corrections, lost = correct_book(book, earlier.corrections if earlier else [])
        planned = plan_book(
            book,
            chars_per_second=rate,
            max_seconds=choices["max_seconds"],
            chapters=chapters,
            lexicon=job_lexicon(entries, corrections) if entries or corrections else None,
            earlier=self._earlier_chunks(earlier, rate, choices["max_seconds"]),
            dialogue_voice=dialogue,
            longest=lambda name: _longest_chunk(voice(name), rate),
        )
        if dialogue and dialogue not in voice_names(planned):
            log.warning(
                "No quoted speech was found in what is read of %s, so %s is not heard.",
                book.metadata.title,
                dialogue,
            )
        return PacedPlan(planned, book, rate, entries, corrections, lost)

    def lexicon(self, choices: Choices, earlier: Job | None) -> list[tuple[str, str]]:
        """Return the entries of the named lexicon, or the job's copy if its file is gone."""
        if (name := choices["lexicon"]) is None:
            return []
        if earlier and "lexicon" in choices.kept and not Path(name).is_file():
            return earlier.lexicon_entries
        with choices.naming_line(name):
            return self._read_lexicon(Path(name)).entries

    def job(
        self, job_id: str, paced: PacedPlan, choices: Choices, earlier: Job | None = None
    ) -> Job:
        """Build a job from a book's planned chunks, opening an engine for each voice."""
        metadata, names = paced.plan.metadata, voice_names(paced.plan)
        cast, owner = self.casting.cast(names, metadata.language, choices, earlier)
        self._require_speakable(paced.plan, cast)
        return Job(
            job_id,
            source="",
            metadata=metadata,
            cast=cast,
            seed=choices["seed"],
            check=choices["check"],
            chars_per_second=paced.chars_per_second,
            max_seconds=choices["max_seconds"],
            choices=choices.changed(model_engine=owner if choices["model_dir"] else None).values,
            lexicon_entries=paced.lexicon_entries,
            corrections=paced.corrections,
        )

    def _pace(
        self, voice: Voice | None, language: str, choices: Choices, earlier: Job | None
    ) -> float:
        """Return characters per second for sizing chunks. A job keeps its first value."""
        if choices["chars_per_second"]:
            return choices["chars_per_second"]
        is_alike = earlier and pace_language(earlier.metadata.language) == pace_language(language)
        if earlier and is_alike and "chars_per_second" not in earlier.choices:
            return earlier.chars_per_second
        options = choices.engine_options
        known = voice and self.workspace.paces.known(pace_key(voice, language, options))
        return (known or default_pace(language)).chars_per_second

    def _earlier_chunks(self, job: Job | None, rate: float, max_seconds: float) -> frozenset[str]:
        """Return the spoken text of a job's chunks, unless they were cut to another size."""
        if job is None or (job.chars_per_second, job.max_seconds) != (rate, max_seconds):
            return frozenset()
        jobs = self.workspace.jobs
        others = [] if job.has_all_chapters else [words for *_, words in jobs.earlier_words(job)]
        return frozenset([*others, *(stored.chunk.spoken for stored in jobs.chunks(job))])

    def _require_speakable(self, plan: Plan, cast: dict[str | None, CastVoice]) -> None:
        engines = {
            name: self.casting.open_engine(c.voice.engine, c.options) for name, c in cast.items()
        }
        for chunk in (chunk for chapter in plan.chapters for chunk in chapter.chunks):
            if not engines[chunk.voice].can_speak(chunk.spoken, chunk.seconds):
                raise UsageError(
                    f"{engines[chunk.voice].description} cannot speak a chunk of "
                    f"{chunk.seconds:.0f} s in one go. Use a lower --max-seconds."
                )


def voice_names(plan: Plan) -> list[str | None]:
    return list(dict.fromkeys(chunk.voice for chapter in plan.chapters for chunk in chapter.chunks))


def require_language_of(voice: Voice | None, language: str) -> None:
    if voice is None or (spec := SPECS[voice.engine]).speaks(voice, language):
        return
    fact = f"The {voice.engine} voice {voice.name} does not speak {language!r}"
    if not spec.tries_any_language:
        fact += f", only {', '.join(spec.languages(voice) or ())}. Choose another voice, or"
        raise UsageError(
            f"{fact} pass --language if the book is in one of those.",
            without_flags=f"{fact} change the language if the book is in one of those.",
        )
    log.warning("%s, so expect poor speech. Try it with --sample first.", fact)


def _longest_chunk(voice: Voice | None, chars_per_second: float) -> float:
    if voice is None:
        return math.inf
    spec = SPECS[voice.engine]
    return min(spec.max_seconds, spec.max_chars / chars_per_second)

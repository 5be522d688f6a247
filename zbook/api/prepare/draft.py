"""Takes one book of a command from its file to its stored job."""

import hashlib
import json
import logging
import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zbook.api.prepare.choices import FORM, Choices, Values
from zbook.api.prepare.library import Library
from zbook.api.prepare.option_names import name_of
from zbook.api.prepare.output_options import TagChanges
from zbook.api.prepare.planner import PacedPlan, Planner
from zbook.api.prepare.recognise import Found
from zbook.api.prepare.scripts import with_voice_files
from zbook.jobs.job import Job
from zbook.jobs.revise import renew_credits, save_text, warn_of_lost, with_whole_lexicon
from zbook.jobs.store.database import transaction
from zbook.jobs.store.exports import Export
from zbook.jobs.store.files import Upkeep
from zbook.jobs.store.locks import lock_cleaning
from zbook.jobs.write.export import check_exports, reserve
from zbook.jobs.write.work import placed
from zbook.machine import code_version
from zbook.pipeline.book import Book, Metadata
from zbook.pipeline.export.formats.table import DEFAULT_FORMAT
from zbook.pipeline.export.target import Target
from zbook.pipeline.plan.planning import selected_chapters
from zbook.pipeline.read.decode import name_as_title
from zbook.pipeline.read.read_book import is_script, read_book

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Command:
    """Holds the arguments of a command that apply to each of its books."""

    given: Values = field(default_factory=dict)
    reset: bool = False
    forget: Collection[str] = ()
    chapters: str | None = None
    force: bool = False

    def choices(self, job: Job | None) -> Choices:
        return Choices.of(self.given, job, reset=self.reset, forget=self.forget).check()


class Draft:
    """Prepares one book's job. Steps run when first needed, so an unchanged book is never read."""

    def __init__(self, path: Path, command: Command, planner: Planner) -> None:
        self.path, self._command, self._planner = path, command, planner
        self._workspace, self._read_before = planner.workspace, dict[Any, Book]()
        self.found: Found = planner.recogniser.find(path, self._read)

    @cached_property
    def earlier(self) -> Job | None:
        """Load the job that an earlier run made for this book, if any. It is never cached."""
        job = self._workspace.jobs.load(self.found.job_id)
        if job and job.digest is None:
            book = self._read(self.path, job)
            return _with_implied_choices(with_whole_lexicon(self._workspace, job), book)
        return job

    @cached_property
    def choices(self) -> Choices:
        choices = self._command.choices(self.earlier)
        return choices.for_language(self.book.metadata.language) if choices.voices else choices

    @cached_property
    def book(self) -> Book:
        """Read the book from its file, or from its job's stored copy if the file is gone."""
        job = self.earlier
        if job and not os.path.lexists(self.path) and (copy := self._workspace.jobs.book(job)):
            log.info("%s is gone, so the job's copy of it is read.", self.path)
            language = self._command.choices(job)["language"] or copy.metadata.language
            return replace(copy, metadata=replace(copy.metadata, language=language))
        book = self._read(self.path, job)
        name = None if job is None or self._command.reset else job.name_as_title
        if name and (new := book.metadata.title) == name_as_title(self.path):
            chapters = [replace(c, title=name) if c.title == new else c for c in book.chapters]
            return replace(book, metadata=replace(book.metadata, title=name), chapters=chapters)
        return book

    @cached_property
    def tagged_book(self) -> Book:
        choices, book = self.choices, self.book
        if self.earlier and "cover" in choices.kept:
            choices = choices.changed(cover=None)
            book = replace(book, metadata=replace(book.metadata, cover=self.earlier.metadata.cover))
        return replace(book, metadata=choices.output_options.change_tags(book.metadata))

    @cached_property
    def paced(self) -> PacedPlan:
        return self._planner.plan(self.tagged_book, self.choices, self.earlier)

    @cached_property
    def unchanged(self) -> Job | None:
        """Return the existing job if it was planned from this same file and these options."""
        job = self.earlier
        if not job or job.plan_key != self._plan_key:
            return None
        if self._command.reset or "cover" in self.choices.given:
            return None
        # A script names a cover, which may have changed while the script has not.
        return None if self.path.is_file() and is_script(self.path) else job

    @property
    def metadata(self) -> Metadata:
        return self.unchanged.metadata if self.unchanged else self.paced.plan.metadata

    @cached_property
    def titles(self) -> dict[int, str]:
        if self.unchanged:
            return self._workspace.jobs.chapters(self.unchanged)
        return {chapter.number: chapter.title for chapter in self.paced.plan.chapters}

    def choose_export(self, library: Library | None, *, is_one_of_several: bool) -> None:
        """Decide which files are written, and fail now if they could not be."""
        job, force = self.earlier, self._command.force
        chapters = selected_chapters(self._command.chapters, len(self.titles))
        target = self._target(library, is_one_of_several)
        export = self._export(self.choices, target, chapters)
        if job and (earlier := self._workspace.exports.at(job, export)):
            overruled = {*self.choices.given, *map(name_of, self._command.forget)}
            changes = {k: v for k, v in earlier.changes.items() if k not in overruled}
            if changes and not self._command.reset:
                export = self._export(self.choices, target, chapters, changes, earlier.tags.cover)
        self.export = placed(self._workspace, job, export, force=force) if job else export
        if not self.export.written.stamps:
            reserve(self._workspace, self.found.job_id, self.export, self.titles, force=force)

    def cast(self) -> None:
        """Load an engine for each voice in the book, and set `self.job` to the job to run."""
        if job := self.unchanged:
            language = job.metadata.language
            cast, _ = self._planner.casting.cast(job.cast, language, self.choices, job)
            self.unchanged = job if cast == job.cast else None
        job = self.unchanged or self._new_job()
        self.job = replace(job, source=self.found.source, choices=self._choices_to_keep(job))

    def save(self) -> None:
        workspace, job, earlier = self._workspace, self.job, self.earlier
        exports = check_exports(workspace, earlier) if earlier else []
        if self.unchanged and any(replace(e, is_stale=True) == self.export for e in exports[:1]):
            workspace.jobs.save(job, synced=job != earlier)
            return
        with lock_cleaning(), transaction(workspace.connection):
            workspace.jobs.save(job)
            if not self.unchanged:
                workspace.jobs.save_book(job, self.book)
                workspace.jobs.save_chapters(job, self.titles)
            for other in exports:
                is_own = other.upkeep is Upkeep.REQUIRED and self.export.chapters is None
                if is_own or _voices(earlier) != _voices(job):
                    workspace.exports.update(job, replace(other, upkeep=Upkeep.NONE))
            same = next((each for each in exports if each.key == self.export.key), self.export)
            workspace.exports.save(job, replace(self.export, written=same.written))
            if not self.unchanged:
                warn_of_lost(self.paced.lost)
                body = [(each.number, c) for each in self.paced.plan.chapters for c in each.chunks]
                self.job = save_text(workspace, job, body, earlier)
        if self.unchanged:
            self.job = renew_credits(workspace, job)

    @cached_property
    def _plan_key(self) -> str:
        values = {k: v for k, v in self.choices.values.items() if k not in (*FORM, "model_engine")}
        lexicon = self._planner.lexicon(self.choices, self.earlier)
        facts = [code_version(), self.found.digest, values, lexicon]
        text = json.dumps(facts, sort_keys=True, default=str)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def _read(self, path: Path, job: Job | None) -> Book:
        choices = self._command.choices(job)
        key = path, choices["language"], tuple(choices["keep"])
        if key not in self._read_before:
            self._read_before[key] = with_voice_files(read_book(path, key[1], keep=key[2]), path)
        return self._read_before[key]

    def _new_job(self) -> Job:
        job = self._planner.job(self.found.job_id, self.paced, self.choices, self.earlier)
        names = name_as_title(self.path), self.earlier and self.earlier.name_as_title
        title = self.book.metadata.title
        return replace(
            job,
            digest=self.found.digest,
            plan_key=self._plan_key,
            name_as_title=title if title in names else None,
            is_freed=bool(self.earlier and self.earlier.is_freed),
        )

    def _target(self, library: Library | None, is_one_of_several: bool) -> Target:
        choices, named, selection = self.choices, self.metadata, self._command.chapters
        is_split = choices["split"] or choices["preset"]
        if library and self.earlier and library.holds(self.earlier.choices.get("output")):
            given = {k: v for k, v in self._command.given.items() if k != "output"}
            choices = replace(self._command, given=given).choices(self.earlier)
        # Under the book's own name, a few chapters would replace the whole audiobook.
        which = "" if selection is None or is_split else f" (chapters {selection.strip()})"
        if "output" in choices.kept:
            target = choices.output_options.target(named)
            path = target.path
            return replace(target, path=path.with_stem(path.stem + which)) if which else target
        named = replace(named, title=named.title[:50] + which) if which else named
        if is_split and "output" not in choices.given:
            is_one_of_several = True  # The user's default output is a folder for all books.
        target = choices.output_options.target(named, shared=is_one_of_several)
        return library.place(self.found.job_id, named, target) if library else target

    def _export(
        self,
        choices: Choices,
        target: Target,
        chapters: list[int] | None,
        changes: Values | None = None,
        cover: bytes | None = None,
    ) -> Export:
        """Build an export from the options, plus `changes` made earlier by `zbook export`."""
        changes, tags = changes or {}, self.metadata
        own = Choices(changes | {"cover": None}).output_options
        tags = own.change_tags(replace(tags, cover=cover) if "cover" in changes else tags)
        gaps, mastering = choices.output_options.gaps_and_mastering()
        gaps, mastering = own.change_sound(gaps), own.change_sound(mastering)
        return Export(own.change_target(target), gaps, mastering, tags, chapters, changes)

    def _choices_to_keep(self, job: Job) -> Values:
        """Return the options for later runs to reuse, less a partial book's output file."""
        target, earlier = self.export.target, self.earlier.choices if self.earlier else {}
        choices = self.choices.changed(model_engine=job.choices.get("model_engine"))
        if self.export.chapters and "output" in earlier and not self._command.reset:
            return choices.changed(**{name: earlier.get(name) for name in FORM}).values
        output = os.fspath(target.path) if target.split or not self.export.chapters else None
        format = None if target.format == DEFAULT_FORMAT or choices["preset"] else target.format
        return choices.changed(output=output, format=format).values


def _voices(job: Job | None) -> object:
    return job and (job.seed, sorted(each.identity for each in job.cast.values()))


def _with_implied_choices(job: Job, book: Book) -> Job:
    """Infer the tag and dialogue-voice options that a job from zbook 0.2.0 did not store."""
    tags = {name: getattr(job.metadata, name) for name in TagChanges.__annotations__}
    choices: Values = {
        name: "" if name == "cover" else value or ""
        for name, value in tags.items()
        if value != getattr(book.metadata, name)
    }
    scripted = {each.voice for chapter in book.chapters for each in chapter.paragraphs}
    if len(others := job.cast.keys() - scripted - {None}) == 1:
        choices["dialogue_voice"] = others.pop()
    return replace(job, choices=choices | job.choices)


def say_what_is_kept(drafts: list[Draft]) -> None:
    """Tell the user which options are carried over from earlier runs of these books."""
    kept = [flags for draft in drafts if (flags := draft.choices.kept_flags())]
    if len(drafts) > 1 and kept:
        names = dict.fromkeys(flag.split()[0] for flags in kept for flag in flags)
        log.info("Books that keep earlier options: %d (%s).", len(kept), " ".join(names))
    elif kept:
        log.info("Kept from before: %s. See --forget and --reset.", " ".join(kept[0]))

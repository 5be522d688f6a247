"""Renders one book, or several."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from zbook.api import StrPath
from zbook.api.prepare.choices import GivenEngineOptions, as_list, given_values
from zbook.api.prepare.draft import Command, Draft, say_what_is_kept
from zbook.api.prepare.failures import Failures
from zbook.api.prepare.inputs import Shelf, find_books
from zbook.api.prepare.library import Library
from zbook.api.prepare.option_names import BOOK, FILES, SOUND, TAKES, TEXT, check_keywords
from zbook.api.prepare.output_options import TagChanges
from zbook.api.prepare.planner import Planner, require_language_of
from zbook.api.sample import LONGEST_CHUNK_SECONDS, plan_sample
from zbook.api.say import say_plan
from zbook.errors import UsageError
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result
from zbook.jobs.run import finish_jobs
from zbook.jobs.speak.cluster import check_address
from zbook.jobs.store.database import path_text
from zbook.jobs.store.exports import Export
from zbook.jobs.store.workspace import open_workspace, read_workspace
from zbook.jobs.write.work import Work, work_for
from zbook.pipeline.export.target import check_writable
from zbook.pipeline.plan.planning import chapter_ranges, check_limit

log = logging.getLogger(__name__)


def render(
    books: StrPath | Iterable[StrPath],
    *,
    chapters: str | None = None,
    tags: TagChanges | None = None,
    gaps: Mapping[str, int] | None = None,
    options: GivenEngineOptions = None,
    reset: bool = False,
    forget: Collection[str] = (),
    sample: bool = False,
    cluster: str | None = None,
    force: bool = False,
    progress: OnProgress | None = None,
    **keywords: Any,
) -> list[Result]:
    """Turn books into audiobooks, speaking only the chunks that have no take yet.

    `keywords` are the other options of `zbook render`, such as `voice`, `output` and `loudness`.
    A book's job keeps each option until it is given again or named in `forget`, and `reset`
    starts from the defaults. A folder stands for the books in it. Everything is checked before
    the first word is spoken, and one bad book stops no other. With `sample`, only half a minute
    of each book is spoken, and no job is made or changed.
    """
    check_keywords("render", keywords, TEXT, BOOK, TAKES, FILES, SOUND)
    given = given_values(options, gaps, tags, **keywords)
    command = Command(
        given=given, reset=reset, forget=as_list(forget), chapters=chapters, force=force
    )
    if cluster is not None:
        if sample:
            raise UsageError("--sample is spoken here, so it does not go with --cluster.")
        check_address(cluster)
    shelf = find_books(books, command.choices(None)["lexicon"])
    with closing(Failures(len(shelf.books), alone=shelf.is_one_book)) as failures:
        if sample:
            with read_workspace() as workspace:
                planner = Planner(workspace)
                return _speak_samples(shelf, command, planner, failures, progress)
        with open_workspace() as workspace:
            planner = Planner(workspace)
            works = _save_jobs(shelf, command, planner, failures)
            open_engine = planner.casting.open_engine
            run = partial(finish_jobs, workspace, works, open_engine, force, progress, cluster)
            return failures.finish(works, run)


def _check_for_shelf(shelf: Shelf, command: Command, planner: Planner) -> None:
    """Check the output folder, lexicon, limits and voices once for a batch of books."""
    choices = command.choices(None)
    folder = choices.output_options.shelf_folder(len(shelf.books))
    if "output" in choices.values:
        check_writable([folder / ".zbook-trial"])
    planner.lexicon(choices, None)
    check_limit(choices["chars_per_second"] or 100, choices["max_seconds"])
    if command.chapters is not None:
        chapter_ranges(command.chapters)
    if name := command.given.get("dialogue_voice"):
        planner.casting.voice(name, "en", choices)
    if "voice" in command.given:
        voice = planner.casting.voice(None, "en", choices)
        if choices["language"]:
            require_language_of(voice, choices["language"])


def _drafts(
    shelf: Shelf, command: Command, planner: Planner, failures: Failures
) -> Iterator[Draft]:
    """Yield a `Draft` (a job in preparation) for each book, skipping duplicate books."""
    if not shelf.is_one_book:
        _check_for_shelf(shelf, command, planner)
    first = dict[str, Path]()
    paths = {path_text(path.resolve()): path for path in shelf.books}
    for path in failures.each("Planning", shelf.books):
        draft = None
        with failures.trying(path):
            draft = Draft(path, command, planner)
        if draft is None:
            continue
        original = first.setdefault(draft.found.job_id, paths.get(draft.found.source, path))
        if original == path:
            yield draft
        else:
            log.info("%s is a copy of %s, and is not rendered twice.", path, original)
            failures.leave_out()


def _save_jobs(shelf: Shelf, command: Command, planner: Planner, failures: Failures) -> list[Work]:
    workspace, output = planner.workspace, command.choices(None)["output"]
    is_library = not shelf.is_one_book and (output is not None or shelf.has_folder)
    library = Library(Path(output or ".").absolute(), workspace) if is_library else None
    drafts = []
    for draft in _drafts(shelf, command, planner, failures):
        with failures.trying(draft.path):
            failures.lock(draft.path, draft.found.job_id)
            draft.choose_export(library, is_one_of_several=not shelf.is_one_book)
            drafts.append(draft)
    say_what_is_kept(drafts)
    _refuse_shared_outputs(drafts)
    cast, works = [], []
    for draft in failures.each("Checking", _with_voices(drafts, planner, failures)):
        with failures.trying(draft.path):
            draft.cast()
            cast.append(draft)
    for draft in failures.each("Saving", cast):
        with failures.trying(draft.path):
            draft.save()
            job, export, is_quick = draft.job, draft.export, not shelf.is_one_book
            works.append(work_for(workspace, job, export, force=command.force, is_quick=is_quick))
    return works


def _with_voices(drafts: list[Draft], planner: Planner, failures: Failures) -> list[Draft]:
    """Return the drafts whose narrator exists. Raise if all share one that cannot load."""
    voiced, narrators = [], set()
    for draft in drafts:
        with failures.trying(draft.path):
            voice = planner.casting.voice(
                None, draft.metadata.language, draft.choices, draft.earlier
            )
            narrators.add((voice, draft.choices.engine_options))
            voiced.append(draft)
    if len(narrators) == 1 and len(voiced) > 1:
        first = voiced[0]
        planner.casting.cast([], first.metadata.language, first.choices, first.earlier)
    return voiced


def _speak_samples(
    shelf: Shelf,
    command: Command,
    planner: Planner,
    failures: Failures,
    progress: OnProgress | None,
) -> list[Result]:
    results, titles = [], Counter[str]()
    for draft in _drafts(shelf, command, planner, failures):
        with failures.trying(draft.path):
            choices = draft.choices.changed(output=command.choices(None)["output"])
            longest = min(choices["max_seconds"], LONGEST_CHUNK_SECONDS)
            choices = choices.changed(max_seconds=longest)
            paced = plan_sample(
                planner, draft.tagged_book, choices, draft.earlier, command.chapters
            )
            options, about = choices.output_options, paced.plan.metadata
            target = options.sample_target(about, shared=not shelf.is_one_book)
            titles[name := target.path.stem.casefold()] += 1
            if titles[name] > 1:
                stem = f"{target.path.stem} ({titles[name]})"
                target = replace(target, path=target.path.with_stem(stem))
            export = Export(target, *options.gaps_and_mastering(), about)
            results.append(
                say_plan(planner, paced, choices, draft.earlier, export, command.force, progress)
            )
    return failures.conclude(results)


def _refuse_shared_outputs(drafts: list[Draft]) -> None:
    sources: dict[str, Path] = {}
    for draft in drafts:
        # A Mac's disk does not tell upper case from lower.
        path = draft.export.target.path
        if (other := sources.setdefault(str(path).casefold(), draft.path)) != draft.path:
            raise UsageError(
                f"{other} and {draft.path} would both be written to {path}. "
                "Render them one at a time, each with its own -o."
            )

"""Show what a render would read."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from zbook.api import StrPath, absolute
from zbook.api.prepare.choices import GivenEngineOptions, given_values
from zbook.api.prepare.draft import Command, Draft, say_what_is_kept
from zbook.api.prepare.planner import Planner
from zbook.api.prepare.recognise import Recogniser
from zbook.api.prepare.scripts import with_voice_names, write_script
from zbook.jobs.revise import warn_of_lost
from zbook.jobs.store.database import connect_to_read
from zbook.jobs.store.workspace import Workspace
from zbook.pipeline.book import Plan


def plan(
    book: StrPath,
    *,
    voice: StrPath | None = None,
    dialogue_voice: StrPath | None = None,
    chapters: str | None = None,
    keep: Collection[str] | None = None,
    language: str | None = None,
    lexicon: StrPath | None = None,
    chars_per_second: float | None = None,
    max_seconds: float | None = None,
    options: GivenEngineOptions = None,
    reset: bool = False,
    forget: Collection[str] = (),
    script: StrPath | None = None,
    force: bool = False,
) -> Plan:
    """Return what `render` would read, in which chunks, and what it would skip.

    It needs no model and changes no job. With `script`, it also writes that text there, as
    Markdown to edit and render.
    """
    given = given_values(
        options,
        voice=voice,
        dialogue_voice=dialogue_voice,
        keep=keep,
        language=language,
        lexicon=lexicon,
        chars_per_second=chars_per_second,
        max_seconds=max_seconds,
    )
    with connect_to_read() as connection:
        workspace = Workspace.of(connection)
        planner, command = Planner(workspace), Command(given=given, reset=reset, forget=forget)
        draft = Draft(Path(book), command, planner, Recogniser(workspace))
        say_what_is_kept([draft])
        paced = planner.plan(draft.tagged_book, draft.choices, draft.earlier, chapters)
    warn_of_lost(paced.lost)
    if script is not None:
        selected = [paced.book.chapters[each.number - 1] for each in paced.plan.chapters]
        text = with_voice_names(replace(paced.book, chapters=selected), absolute(script))
        write_script(text, absolute(script), force)
    return paced.plan

"""Defines the commands that take a book: render and plan."""

import shutil
import sys
import textwrap
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import clock, print_json, print_table, progress_bar, summarise
from zbook.jobs.results import Result, Unfinished
from zbook.pipeline.book import PARAGRAPH_BREAK
from zbook.pipeline.read.readers import READERS

if TYPE_CHECKING:
    from zbook.api.plan import TimedChapter

FLAGGED_STATUS = 3
RESUME_OPTIONS = "zbook.resume_options"
_BOOK_FORMATS = f"Formats of BOOK: {', '.join(reader.name for reader in READERS)}."


def _note_for_resuming(ctx: click.Context, _: click.Parameter, address: str | None) -> str | None:
    """Remember `--cluster` for the `zbook resume` command that is suggested if the run stops."""
    ctx.meta[RESUME_OPTIONS] = ["--cluster", address] if address else []
    return address


cluster_option = options.SERVER.option(
    "--cluster",
    metavar="ADDRESS",
    callback=_note_for_resuming,
    help="Speak on the workers of this Dask scheduler.",
)


def run_and_report(run: Callable[..., list[Result]], as_json: bool) -> None:
    """Run a command with a progress bar, print its results, and set the exit status."""
    try:
        with progress_bar() as progress:
            results = run(progress=progress)
    except Unfinished as error:
        if error.results:
            _report(error.results, as_json)
        raise
    _report(results, as_json)
    if any(result.flagged or any(file.faults for file in result.acx) for result in results):
        click.get_current_context().exit(FLAGGED_STATUS)


def _report(results: list[Result], as_json: bool) -> None:
    for result in results:
        summarise(result)
    if as_json:
        print_json(results)


@click.command(cls=options.GroupedCommand, epilog=_BOOK_FORMATS)
@click.argument("books", metavar="BOOK...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="The audiobook; a folder with --split or several books.  [default: named by the title]",
)
@options.voice_options
@options.dialogue_option
@click.option("--sample", is_flag=True, help="Speak only half a minute, to judge the voices by.")
@options.server_options
@options.selection_options
@options.text_options
@options.output_options
@options.speaking_options
@options.kept_options
@cluster_option
@options.json_option
def render(books: tuple[str, ...], as_json: bool, **values: Any) -> None:
    """Turn books into audiobooks.

    Run it again, after a stop or an edit, and only what is missing is spoken. A book keeps its
    options until you give them again. A folder stands for the books in it, and each goes to
    OUT/Author/Title.

    \b
    zbook render book.epub --voice alice.zonos -o book.m4b
    zbook render shelf/ -o library/
    """
    values.update(options=options.take_engine_options(values), tags=options.take_tags(values))
    run_and_report(partial(zbook.render, books, **values), as_json)


@click.command(cls=options.GroupedCommand, epilog=_BOOK_FORMATS)
@click.argument("book")
@click.option("--text", is_flag=True, help="Print the words as they will be spoken.")
@click.option("--voice", metavar="VOICE", help="The voice whose pace to assume.")
@options.dialogue_option
@click.option("--script", metavar="FILE.md", help="Write the text there, to edit and then render.")
@options.force_option
@options.server_options
@options.selection_options
@options.text_options
@options.kept_options
@options.json_option
def plan(book: str, text: bool, as_json: bool, **values: Any) -> None:
    """Show what would be read and what skipped. Needs no model."""
    values.update(options=options.take_engine_options(values))
    planned = zbook.plan(book, **values)
    about = planned.metadata
    if script := values["script"]:
        click.echo(f"Wrote {script}. Edit it, then give it to `zbook render`.", err=True)
    if as_json:
        tags = {"title": about.title, "author": about.author, "language": about.language}
        print_json(tags | {"chapters": planned.chapters, "skipped": planned.skipped})
        return
    author = f" by {about.author}" if about.author else ""
    length = clock(sum(chapter.seconds for chapter in planned.chapters))
    click.echo(f"{about.title}{author} ({about.language}), about {length}\n")
    if text:
        click.echo("\n\n".join(map(_spoken_text, planned.chapters)))
    else:
        rows = [(c.number, clock(c.seconds), len(c.chunks), c.title) for c in planned.chapters]
        print_table([("NO.", "LENGTH", "CHUNKS", "TITLE"), *rows])
    if planned.skipped:
        click.echo("\nSkipped, unless you pass --keep KIND:\n")
        skips = [(s.kind, f"{s.chars:,}", f"{s.what}: {s.reason}") for s in planned.skipped]
        print_table([("KIND", "CHARACTERS", "WHAT AND WHY"), *skips])


def _spoken_text(chapter: TimedChapter) -> str:
    """Return a chapter's chunks with their numbers. In a pipe, each paragraph is one line."""
    width = shutil.get_terminal_size().columns - 8 if sys.stdout.isatty() else sys.maxsize
    blocks = [f"# {chapter.number}. {chapter.title} ({clock(chapter.seconds)})"]
    for number, chunk in enumerate(chapter.chunks, chapter.first_chunk):
        words = f"[{chunk.voice}] {chunk.spoken}" if chunk.voice else chunk.spoken
        paragraphs = [textwrap.fill(each, max(width, 20)) for each in words.split(PARAGRAPH_BREAK)]
        blocks.append(f"{number:5}  " + "\n".join(paragraphs).replace("\n", f"\n{'':7}"))
    return "\n\n".join(blocks)


COMMANDS = (render, plan)

"""The commands that work on books and their jobs."""

from collections.abc import Callable
from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import clock, print_json, print_table, progress_bar, summarise
from zbook.jobs.progress import OnProgress
from zbook.jobs.results import Result, Unfinished

FLAGGED_STATUS = 3
RESUME_OPTIONS = "zbook.resume_options"


def _note_for_resuming(ctx: click.Context, _: click.Parameter, address: str | None) -> str | None:
    """A job does not store its cluster, so the offer to resume must name it."""
    ctx.meta[RESUME_OPTIONS] = ["--cluster", address] if address else []
    return address


_cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    callback=_note_for_resuming,
    help="Speak on the workers of this Dask scheduler.",
)


def run_and_report(run: Callable[[OnProgress], list[Result]], as_json: bool) -> None:
    try:
        with progress_bar() as progress:
            results = run(progress)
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


@click.command()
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
@options.tag_options
@options.speaking_options
@options.kept_options
@_cluster_option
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
    values.update(options=options.take_engine_options(values), gaps=options.take_gaps(values))
    values.update(tags=options.take_tags(values))
    run_and_report(
        lambda progress: zbook.render(books, progress=progress, **values),
        as_json,
    )


@click.command()
@click.argument("job", required=False)
@click.option("--all", "everything", is_flag=True, help="Every unfinished job, in one run.")
@options.batch_option
@options.model_dir_option
@_cluster_option
@options.force_option
@options.json_option
def resume(job: str | None, as_json: bool, **values: Any) -> None:
    """Finish a job: by default, the latest unfinished one."""
    run_and_report(lambda progress: zbook.resume(job, progress=progress, **values), as_json)


@click.command()
@click.argument("job", required=False)
@click.option("-o", "--output", metavar="OUT", required=True, help="The file or folder to write.")
@options.output_options
@options.tag_options
@click.option("--language", metavar="L", help="The language, for the tags.")
@click.option("--partial", is_flag=True, help="Only the finished chapters, even of a running job.")
@options.json_option
def export(job: str | None, as_json: bool, **values: Any) -> None:
    """Write a job in another format, or with another sound or other tags.

    Nothing is spoken again. With no JOB, the latest one.

    \b
    zbook export -o book.mp3 --paragraph-gap-ms 900
    """
    values.update(gaps=options.take_gaps(values), tags=options.take_tags(values, "language"))
    run_and_report(lambda progress: zbook.export(job, progress=progress, **values), as_json)


@click.command()
@click.argument("job", required=False)
@options.json_option
def status(job: str | None, as_json: bool) -> None:
    """Show how far jobs have come."""
    jobs = zbook.status(job)
    if as_json:
        print_json(jobs)
    elif jobs:
        rows = [(j.job, j.state, f"{j.done}/{j.chunks}", j.flagged, j.title) for j in jobs]
        print_table([("JOB", "STATE", "CHUNKS", "FLAGGED", "TITLE"), *rows])
        files = [(j.job, f.state, f.path) for j in jobs for f in j.files]
        if files := [row for row in files if job or row[1] != "current"]:
            click.echo()
            print_table([("JOB", "FILE", "PATH"), *files])
    else:
        click.echo("There are no jobs yet.", err=True)


@click.command()
@click.argument("book")
@click.option("--voice", metavar="VOICE", help="The voice whose pace to assume.")
@options.dialogue_option
@click.option("--script", metavar="FILE.md", help="Write the text there, to edit and then render.")
@options.force_option
@options.server_options
@options.selection_options
@options.text_options
@options.kept_options
@options.json_option
def plan(book: str, as_json: bool, **values: Any) -> None:
    """Show what would be read and what skipped. Needs no model."""
    values.update(options=options.take_engine_options(values))
    planned = zbook.plan(book, **values)
    about = planned.metadata
    if script := values["script"]:
        click.echo(f"Wrote {script}. Edit it, then give it to `zbook render`.", err=True)
    if as_json:
        print_json(
            {
                "title": about.title,
                "author": about.author,
                "language": about.language,
                "chapters": planned.chapters,
                "skipped": planned.skipped,
            }
        )
        return
    lengths = [sum(chunk.seconds for chunk in chapter.chunks) for chapter in planned.chapters]
    author = f" by {about.author}" if about.author else ""
    click.echo(f"{about.title}{author} ({about.language}), about {clock(sum(lengths))}\n")
    rows = [
        (chapter.number, clock(seconds), len(chapter.chunks), chapter.title)
        for chapter, seconds in zip(planned.chapters, lengths, strict=True)
    ]
    print_table([("NO.", "LENGTH", "CHUNKS", "TITLE"), *rows])
    if planned.skipped:
        click.echo("\nSkipped, unless you pass --keep KIND:\n")
        skips = [(s.kind, f"{s.chars:,}", f"{s.what}: {s.reason}") for s in planned.skipped]
        print_table([("KIND", "CHARACTERS", "WHAT AND WHY"), *skips])


COMMANDS = (render, resume, export, status, plan)

"""Defines the commands for stored jobs: resume, export, status and clean."""

import sys
from functools import partial
from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import print_json, print_table
from zbook.cli.render import cluster_option, run_and_report
from zbook.storage import size_text


@click.command()
@click.argument("job", required=False)
@click.option("--all", "everything", is_flag=True, help="Every unfinished job, in one run.")
@options.batch_option
@options.model_dir_option
@cluster_option
@options.force_option
@options.json_option
def resume(job: str | None, as_json: bool, **values: Any) -> None:
    """Finish a job: by default, the latest unfinished one."""
    run_and_report(partial(zbook.resume, job, **values), as_json)


@click.command(cls=options.GroupedCommand)
@click.argument("job", required=False)
@click.option("-o", "--output", metavar="OUT", required=True, help="The file or folder to write.")
@options.output_options
@options.TAGS.option("--language", metavar="L", help="The language that it is in.")
@click.option("--partial", is_flag=True, help="Only the finished chapters, even of a running job.")
@options.json_option
def export(job: str | None, as_json: bool, **values: Any) -> None:
    """Write a job in another format, or with another sound or other tags.

    Nothing is spoken again. With no JOB, the latest one.

    \b
    zbook export -o book.mp3 --paragraph-gap-ms 900
    """
    values.update(tags=options.take_tags(values, "language"))
    run_and_report(partial(zbook.export, job, **values), as_json)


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
@click.option("--old-takes", is_flag=True, help="Free the takes of earlier voices and wordings.")
@click.option(
    "--free-takes", metavar="JOB", multiple=True, help="Free a finished job's takes; keep the job."
)
@click.option(
    "--remove", metavar="JOB", multiple=True, help="Remove a job and its takes; keep its audiobook."
)
@click.option(
    "--models", is_flag=True, help="Free converted Whisper models and random checkpoints."
)
@click.option("--dry-run", is_flag=True, help="Only show the space, and free nothing.")
@options.json_option
def clean(dry_run: bool, as_json: bool, **values: Any) -> None:
    """Show zbook's disk space, and free what can be rebuilt without speaking.

    \b
    zbook clean
    zbook clean --remove book.epub
    """

    def confirm(job: str) -> bool:
        return sys.stdin.isatty() and click.confirm(f"Delete the takes of {job}?", err=True)

    spaces = zbook.clean(dry_run=dry_run, confirm=confirm, **values)
    gone = "would be freed" if dry_run else "freed"
    if as_json:
        print_json(spaces)
    elif spaces:
        rows = [
            (space.job or "(none)", space.kind, size_text(space.bytes), gone * space.freed)
            for space in spaces
        ]
        print_table([("JOB", "KIND", "SIZE", ""), *rows])
    freed = sum(space.bytes for space in spaces if space.freed)
    kept = sum(space.bytes for space in spaces) - freed
    hint = " To free more, see `zbook clean --help`." if kept and not any(values.values()) else ""
    click.echo(f"{size_text(freed)} {gone}, {size_text(kept)} kept.{hint}", err=True)


COMMANDS = (resume, export, status, clean)

"""The command that frees disk space."""

import sys
from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import print_json, print_table
from zbook.storage import size_text


@click.command()
@click.option("--old-takes", is_flag=True, help="Free the takes of earlier voices and wordings.")
@click.option(
    "--free-takes",
    metavar="JOB",
    multiple=True,
    help="Free a finished job's takes, and keep the job.",
)
@click.option(
    "--remove",
    metavar="JOB",
    multiple=True,
    help="Remove a job and its takes, but not its audiobook.",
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


COMMANDS = (clean,)

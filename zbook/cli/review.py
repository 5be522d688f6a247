"""Defines the commands that mend a book: review, retake, corrections and undo."""

from functools import partial
from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import locate, print_json, print_table
from zbook.cli.render import run_and_report
from zbook.errors import UsageError
from zbook.jobs.results import excerpt


@click.command()
@click.argument("job", required=False)
@click.option("--all", "everything", is_flag=True, help="List every chunk, flagged or not.")
@options.json_option
def review(job: str | None, everything: bool, as_json: bool) -> None:
    """List flagged chunks, with what was heard."""
    chunks = zbook.review(job, everything=everything)
    if as_json:
        print_json(chunks)
        return
    for chunk in chunks:
        click.echo(f"{locate(chunk)}\n  Written: {' '.join(chunk.text.split())}")
        if chunk.heard is not None:
            click.echo(f"  Heard:   {chunk.heard}")
        for number, path in enumerate(chunk.takes, 1):
            click.echo(f"  Take {number}:  {path}{' (in the book)' * (number == chunk.take)}")
        click.echo()
    if not chunks:
        click.echo("No chunk is flagged.", err=True)


@click.command()
@click.argument("names", metavar="[JOB] CHUNK...", nargs=-1)
@click.option("--text", help="Speak this in place of the chunk's whole text.")
@click.option("--replace", nargs=2, metavar="OLD NEW", help="Change a few words in the chunk.")
@click.option(
    "--say", metavar='"WRITTEN = SPOKEN"', help="Say a word this way in every chunk that has it."
)
@click.option("--accept", is_flag=True, help="Keep the take that the book has, and clear its flag.")
@click.option("--take", type=int, metavar="N", help="Accept this one of the chunk's takes.")
@options.force_option
@options.json_option
def retake(names: tuple[str, ...], say: str | None, as_json: bool, **values: Any) -> None:
    """Speak chunks again, and write the book anew.

    `zbook review` gives their numbers. With no JOB, the one that it last showed.

    \b
    zbook retake 12 40
    zbook retake 12 --replace "teh mill" "the mill"
    zbook retake 40 --accept
    zbook retake --say "Siobhan = Shivawn"
    """
    if say is not None:
        _pronounce(say, names, as_json, **values)
        return
    job, numbers = _job_and_numbers(names, "A chunk is named by its number in `zbook review`")
    run_and_report(partial(zbook.retake, numbers, job, **values), as_json)


@click.command()
@click.argument("job", required=False)
@options.json_option
def corrections(job: str | None, as_json: bool) -> None:
    """List a job's corrections and pronunciations."""
    found = zbook.corrections(job)
    if as_json:
        print_json(found)
    elif found:
        places = [each.chunk or (each.kind if each.used else "not used") for each in found]
        rows = [
            (each.number, place, excerpt(each.written), excerpt(each.replacement))
            for each, place in zip(found, places, strict=True)
        ]
        print_table([("NO.", "CHUNK", "WRITTEN", "READ AS"), *rows])
    else:
        click.echo("There are no corrections.", err=True)


@click.command()
@click.argument("names", metavar="[JOB] NUMBER...", nargs=-1, required=True)
@options.force_option
@options.json_option
def undo(names: tuple[str, ...], as_json: bool, force: bool) -> None:
    """Take corrections back, and write the book anew.

    `zbook corrections` gives their numbers. With no JOB, the one that it last showed.
    """
    job, numbers = _job_and_numbers(names, "Give a number from `zbook corrections`")
    run_and_report(partial(zbook.undo, numbers, job, force=force), as_json)


def _job_and_numbers(names: tuple[str, ...], advice: str) -> tuple[str | None, list[int]]:
    job, numbers = (None, names) if not names or names[0].isdecimal() else (names[0], names[1:])
    if wrong := [number for number in numbers if not number.isdecimal() or len(number) > 9]:
        raise UsageError(f"{advice}, not {wrong[0]!r}.")
    return job, [*map(int, numbers)]


def _pronounce(say: str, names: tuple[str, ...], as_json: bool, force: bool, **others: Any) -> None:
    from zbook.pipeline.spoken.lexicon import typed_entry

    has_others = any(value is not None and value is not False for value in others.values())
    if has_others or len(names) > 1 or any(map(str.isdecimal, names)):
        raise UsageError(
            "--say finds its own chunks. Leave out CHUNK, --text, --replace, --accept and --take."
        )
    (written, spoken), job = typed_entry(say), next(iter(names), None)
    run_and_report(partial(zbook.pronounce, written, spoken, job, force=force), as_json)


COMMANDS = (review, retake, corrections, undo)

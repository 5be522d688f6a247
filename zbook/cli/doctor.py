"""Defines the commands doctor and bench."""

from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import print_json, print_table


@click.command(cls=options.GroupedCommand)
@click.option("--synthetic", is_flag=True, help="Use a full-size random checkpoint: no download.")
@options.speaking_options
@options.json_option
def bench(synthetic: bool, as_json: bool, **values: Any) -> None:
    """Measure how fast ZONOS2 runs on this machine."""
    report = zbook.bench(options.take_engine_options(values), synthetic=synthetic)
    if as_json:
        print_json(report)
    else:
        print_table(list(report.items()))


@click.command(cls=options.GroupedCommand)
@click.option("--voice", metavar="VOICE", help="The voice to check.  [default: a built-in voice]")
@click.option("--language", metavar="L", default="en", show_default=True, help="Its language.")
@options.server_options
@options.speaking_options
@options.json_option
def doctor(as_json: bool, **values: Any) -> None:
    """Check that this machine will give a good book.

    It takes a minute or two. The report holds nothing private, so it can go into a bug report.

    \b
    zbook doctor --voice alice.zonos
    """
    values.update(options=options.take_engine_options(values))
    diagnosis = zbook.doctor(**values)
    if as_json:
        print_json(diagnosis)
    else:
        print_table(list(diagnosis.versions.items()))
        click.echo()
        print_table([(c.name, "ok" if c.ok else "FAILED", c.detail) for c in diagnosis.checks])
    if not all(check.ok for check in diagnosis.checks):
        click.get_current_context().exit(1)


COMMANDS = (doctor, bench)

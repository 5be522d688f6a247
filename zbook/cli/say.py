"""Defines the command say."""

from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.render import run_and_report


@click.command(cls=options.GroupedCommand)
@click.argument("text")
@click.option("-o", "--output", metavar="OUT", required=True, help="The audio file to write.")
@click.option(
    "--raw", is_flag=True, help="Give the engine the text whole, and keep its samples as they are."
)
@options.voice_options
@options.server_options
@options.text_options
@options.speaking_options
@options.force_option
def say(text: str, **values: Any) -> None:
    """Speak a short text.

    \b
    zbook say "Call me Ishmael." --voice alice -o hello.wav
    """
    values.update(options=options.take_engine_options(values))
    run_and_report(lambda progress: [zbook.say(text, progress=progress, **values)], as_json=False)


COMMANDS = (say,)

"""Defines the command serve."""

from contextlib import suppress
from typing import Any

import click

from zbook.cli import options
from zbook.errors import needing_extra


@click.command(cls=options.GroupedCommand, context_settings={"show_default": True})
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="H",
    help="The address to listen on. Any but loopback needs a token.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="0 picks a free one."
)
@options.speaking_options
def serve(host: str, port: int, **values: Any) -> None:
    """Proof books in the browser, and speak over HTTP."""
    with needing_extra("serve", "zbook serve"):
        from zbook.api.prepare.choices import Choices, given_values
        from zbook.web import server
    choices = Choices(given_values(options.take_engine_options(values)))
    with suppress(KeyboardInterrupt):
        server.serve(host, port, choices.engine_options)


COMMANDS = (serve,)

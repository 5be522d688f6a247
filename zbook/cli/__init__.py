"""Runs the command line, where each command parses its options, calls the API and prints."""

import io
import logging
import os
import shlex
import signal
import sys
import threading
import warnings
from typing import Any

import click

from zbook.cli import doctor, jobs, render, review, say, serve, voices
from zbook.cli.display import MessageHandler
from zbook.errors import UsageError, ZbookError
from zbook.jobs.results import Interrupted, Unfinished

STOPPED_STATUS = 130


class _Group(click.Group):
    """This turns every command's failure into a message and an exit status."""

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """Run the command line. After a failure or Ctrl-C, exit without waiting for threads."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().__call__(*arguments, **settings)
        except SystemExit as end:
            waited_for = sum(not thread.daemon for thread in threading.enumerate()) - 1
            if waited_for and end.code in (1, STOPPED_STATUS):
                # Python would wait for Whisper's thread, which cannot be interrupted.
                sys.stderr.flush()
                os._exit(end.code)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when its reader has gone.
        except KeyboardInterrupt as stop:
            click.echo("Stopped.", err=True)
            _offer_resume(ctx, stop)
            ctx.exit(STOPPED_STATUS)
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object!r} cannot be written in {error.encoding}. "
                "Use a UTF-8 locale, such as LC_ALL=C.UTF-8, and names that are valid in it."
            ) from error
        except (ZbookError, OSError) as error:
            for line in str(error).splitlines():
                click.echo(f"Error: {line}", err=True)
            _offer_resume(ctx, error)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


def _offer_resume(ctx: click.Context, cause: BaseException) -> None:
    if isinstance(cause, Interrupted | Unfinished):
        for job in ["--all"] if len(cause.jobs) > 1 else cause.jobs:
            command = shlex.join(["zbook", "resume", job, *ctx.meta.get(render.RESUME_OPTIONS, [])])
            click.echo(f"Finished chunks are kept. To go on: {command}", err=True)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="zbook")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Turn a book into a chaptered audiobook on your own machine.

    \b
    zbook render book.epub
    zbook render book.epub --voice alice.zonos
    """
    logger, handler = logging.getLogger("zbook"), MessageHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    ctx.call_on_close(lambda: logger.removeHandler(handler))
    # A library that sets up the root logger would otherwise print every message twice.
    logger.propagate = False
    ctx.call_on_close(lambda: setattr(logger, "propagate", True))
    # Pillow remarks on a cover's camera data, which no listener sees.
    warnings.filterwarnings("ignore", module="PIL")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))


for module in render, jobs, review, say, voices, doctor, serve:
    for command in module.COMMANDS:
        main.add_command(command)

"""Defines the commands under voices."""

from typing import Any

import click

import zbook
from zbook.cli import options
from zbook.cli.display import clock, print_json, print_table, progress_bar


@click.group()
def voices() -> None:
    """List, clone, tune and remove voices."""


@voices.command("list")
@click.option("--language", metavar="L", help="Show only the voices that speak this language.")
@options.json_option
def list_voices(language: str | None, as_json: bool) -> None:
    """Show the built-in voices and the enrolled ones.

    A language's default voice comes before its other voices.

    \b
    zbook voices list --language de
    """
    found = zbook.list_voices(language)
    if as_json:
        print_json(found)
    elif found:
        heading = "VOICE", "ENGINE", "LANGUAGE", "ACCENT", "SEX", "CHARS/S", "FILE"
        print_table([heading, *map(_voice_row, found)])
    else:
        click.echo(
            f"No listed voice speaks {language!r}. Clone one with `zbook voices enroll`, or name "
            "one from huggingface.co/rhasspy/piper-voices as piper:NAME.",
            err=True,
        )


def _voice_row(voice: zbook.VoiceInfo) -> tuple[object, ...]:
    paces = ", ".join(f"{pace:g} in {language}" for language, pace in voice.paces.items())
    about = voice.language or "many", voice.accent or "", voice.sex or ""
    return voice.name, voice.engine, *about, paces, voice.path or "built in"


@voices.command()
@click.argument("clip")
@click.option("-o", "--output", metavar="NAME.zonos", help="The voice's name, and a file for it.")
@options.model_options
@options.force_option
def enroll(clip: str, output: str | None, force: bool, **values: Any) -> None:
    """Clone the voice in a clip. Have the speaker's consent.

    \b
    zbook voices enroll recording.m4a -o alice.zonos
    """
    voice = zbook.enroll(clip, output, options=options.take_engine_options(values), force=force)
    click.echo(f"Enrolled the voice {voice.name}: {voice.path}", err=True)


@voices.command(cls=options.GroupedCommand)
@click.argument("voice")
@click.option("--language", metavar="L", default="en", show_default=True, help="Its language.")
@click.option("--chars-per-sec", "chars_per_second", type=float, metavar="N", help="Set the pace.")
@click.option("--measure", is_flag=True, help="Measure it afresh, on a short passage.")
@click.option("--reset", is_flag=True, help="Forget what was set and what was learned.")
@options.server_options
@options.speaking_options
@options.json_option
def tune(voice: str, as_json: bool, **values: Any) -> None:
    """Show, measure or set a voice's pace.

    A pace that is not known yet is measured. Books that have a job keep theirs.

    \b
    zbook voices tune alice --language de
    """
    values.update(options=options.take_engine_options(values))
    with progress_bar() as progress:
        pace = zbook.tune(voice, progress=progress, **values)
    if as_json:
        print_json(pace)
        return
    origin = {
        "set": "as set",
        "learned": f"learned from {clock(pace.seconds)} of speech",
        "default": "the language's starting figure",
    }
    click.echo(f"{pace.chars_per_second:g} characters per second, {origin[pace.source]}.")


@voices.command()
@click.argument("voice")
def remove(voice: str) -> None:
    """Forget an enrolled voice."""
    zbook.remove_voice(voice)
    click.echo(f"Removed the voice {voice}.", err=True)


COMMANDS = (voices,)

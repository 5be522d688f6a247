"""Declares the options that several commands share. The API checks their values."""

from collections.abc import Callable
from dataclasses import fields
from enum import StrEnum
from functools import reduce
from typing import Any

import click
from click import option

from zbook.engines.options import TIERS, EngineOptions, Sampling
from zbook.errors import UsageError
from zbook.pipeline.book import SKIP_KINDS
from zbook.pipeline.export.formats.table import DEFAULT_FORMAT, FORMATS
from zbook.pipeline.master.settings import SOUND_OPTIONS, SoundOption

Decorator = Callable[[Any], Any]


class Group(StrEnum):
    """Names the headings under which `--help` lists options, in the order shown."""

    TEXT = "What is read"
    FILES = "Files"
    SOUND = "Sound"
    TAGS = "Tags"
    CHUNKS = "Chunks and takes"
    KEPT = "Kept options"
    SERVER = "Other machines"
    MODEL = "Model"
    SAMPLING = "Sampling (ZONOS2)"

    def option(self, *names: str, **settings: Any) -> Decorator:
        return option(*names, cls=_GroupedOption, group=self, **settings)

    def switch(self, name: str, help: str) -> Decorator:
        """Return a `--name/--no-name` flag, which can override a job's or `config.toml`'s value."""
        return self.option(f"--{name}/--no-{name}", default=None, help=help)


class _GroupedOption(click.Option):
    def __init__(self, *arguments: Any, group: Group, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.group = group


class GroupedCommand(click.Command):
    """A click command whose `--help` lists its options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        for group in "Options", *Group:
            own = [each for each in options if getattr(each, "group", "Options") == group]
            if rows := [row for each in own if (row := each.get_help_record(ctx))]:
                with formatter.section(group):
                    formatter.write_dl(rows)


TEXT, FILES, SOUND, TAGS, CHUNKS, KEPT, SERVER, MODEL, SAMPLING = Group


def _all(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def _sampling(name: str, help: str) -> Decorator:
    default = getattr(Sampling, name.replace("-", "_"))
    return SAMPLING.option(f"--{name}", type=type(default), help=f"{help}  [default: {default}]")


def _sound(name: str, sound: SoundOption) -> Decorator:
    help = f"{sound.help}, from {sound.low:g} to {sound.high:g}.  [default: {sound.default:g}]"
    return SOUND.option(f"--{sound.flag}", name, type=sound.kind, metavar=sound.metavar, help=help)


def _kilobits(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    return None if given is None else click.INT(given.lower().removesuffix("k"))


json_option = option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force_option = FILES.option("--force", is_flag=True, help="Replace a file that is in the way.")
dialogue_option = option("--dialogue-voice", metavar="VOICE", help="The voice for quoted speech.")
batch_option = MODEL.option(
    "--batch", type=int, metavar="N", help="Chunks spoken at once.  [default: by free memory]"
)
model_dir_option = MODEL.option(
    "--model-dir", metavar="DIR", help="The model's folder, instead of a download."
)

kept_options = _all(
    KEPT.option("--reset", is_flag=True, help="Drop all options that the book's job has kept."),
    KEPT.option("--forget", metavar="OPTION", multiple=True, help="Drop one, such as lexicon."),
)

text_options = _all(
    option("--lexicon", metavar="FILE", help="Your pronunciations, one `written = spoken` a line."),
    TEXT.option("--language", metavar="L", help="The text's language, such as en or pt-BR."),
    CHUNKS.option(
        "--chars-per-sec",
        "chars_per_second",
        type=float,
        metavar="N",
        help="The pace that sizes chunks.  [default: the voice's, or by language]",
    ),
    CHUNKS.option(
        "--max-seconds",
        type=float,
        metavar="N",
        help="The length to pack chunks to.  [default: 40]",
    ),
)

selection_options = _all(
    option("--chapters", metavar="1-3,7", help="Only these chapters."),
    TEXT.option(
        "--keep",
        metavar="KIND",
        multiple=True,
        callback=lambda _, __, given: given or None,
        help=f"Read what would be skipped: {', '.join(SKIP_KINDS)}.",
    ),
)

_FORMAT_HELP = f"One of {', '.join(FORMATS)}.  [default: by OUT, or {DEFAULT_FORMAT}]"
_TAGS = {
    "title": ("TEXT", "The book's title."),
    "author": ("NAME", "Who wrote it."),
    "narrator": ("NAME", "Who reads it."),
    "series": ("NAME", "The series that it belongs to."),
    "series_part": ("N", "Its place in the series."),
    "description": ("TEXT", "What it is about."),
    "date": ("YYYY[-MM-DD]", "When it was published."),
    "publisher": ("NAME", "Who published it."),
    "cover": ("FILE", "A picture for its cover."),
}

output_options = _all(
    FILES.option("--format", metavar="F", help=_FORMAT_HELP),
    FILES.switch("split", "Write one file per chapter into the folder OUT."),
    FILES.option("--bitrate", metavar="KBPS", callback=_kilobits, help="Such as 96 or 96k."),
    FILES.option("--preset", metavar="acx", help="Chapter files and credits, as ACX asks."),
    FILES.option("--subtitles", metavar="vtt|srt", help="Write the text, timed, beside the audio."),
    force_option,
    *(_sound(name, sound) for name, sound in SOUND_OPTIONS.items()),
    *(
        TAGS.option(f"--{name.replace('_', '-')}", metavar=metavar, help=help)
        for name, (metavar, help) in _TAGS.items()
    ),
)

voice_options = _all(
    option(
        "--voice",
        metavar="VOICE",
        help="A .zonos file, an enrolled name, a clip to clone, or ENGINE:NAME.  "
        "[default: a built-in voice]",
    ),
    CHUNKS.option("--seed", type=int, metavar="N", help="Another seed gives other takes."),
    CHUNKS.switch("check", "Check each take, or accept any that has audio.  [default: check]"),
    CHUNKS.switch(
        "listen", "Check each take's words with Whisper.  [default: if the engine can skip words]"
    ),
)

server_options = _all(
    SERVER.option("--server", metavar="URL", help="Speak through this server, which names VOICE."),
    SERVER.option("--server-model", metavar="NAME", help="The model to ask the server for."),
    SERVER.option("--server-fields", metavar="JSON", help="More fields for each request to it."),
)

model_options = _all(
    MODEL.option("--quant", type=click.Choice(TIERS), help="ZONOS2's tier.  [default: by memory]"),
    model_dir_option,
    MODEL.switch("exact", "float32 arithmetic on plain MLX operations. Slow."),
)

speaking_options = _all(
    model_options,
    batch_option,
    MODEL.option("--speaking-rate", type=int, metavar="0..7", help="From slowest to fastest."),
    MODEL.switch("expressive", "Livelier, and less close to the cloned voice."),
    MODEL.switch("clean-background", "The voice's clip has no noise behind it."),
    MODEL.option("--max-new-tokens", type=int, metavar="N", help="The step limit of each chunk."),
    SAMPLING.option("--greedy", is_flag=True, help="The same as --temperature 0."),
    _sampling("temperature", "How freely codes are drawn."),
    _sampling("top-k", "Draw from this many codes. 0 is all."),
    _sampling("top-p", "Draw from this share of the probability. 0 is all."),
    _sampling("min-p", "Drop codes below this share of the likeliest."),
    _sampling("repetition-penalty", "Discourage recent codes. 1 is off."),
    _sampling("repetition-window", "How many steps count as recent."),
    _sampling("repetition-codebooks", "How many codebooks are penalised. -1 is all."),
)


def _take(values: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := values.pop(name, None)) is not None}


def take_engine_options(values: dict[str, Any]) -> dict[str, Any]:
    """Pop the speech engine's options from parsed arguments, and return those the user set."""
    sampling = _take(values, [field.name for field in fields(Sampling)])
    if values.pop("greedy", False) and sampling.setdefault("temperature", 0.0):
        raise UsageError("--greedy means --temperature 0. Give only one of them.")
    return sampling | _take(values, [field.name for field in fields(EngineOptions)])


def take_tags(values: dict[str, Any], *others: str) -> Any:
    """Pop the audiobook's metadata options from parsed arguments, and return those the user set."""
    return _take(values, [*_TAGS, *others])

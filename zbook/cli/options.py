"""Options that several commands share. The API checks their ranges."""

from collections.abc import Callable
from dataclasses import fields
from functools import reduce
from typing import Any

import click
from click import option

from zbook.engines.options import TIERS, EngineOptions, Sampling
from zbook.errors import UsageError
from zbook.pipeline.book import SKIP_KINDS

Decorator = Callable[[Any], Any]


def _group(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def _sampling(name: str, description: str) -> Decorator:
    default = getattr(Sampling, name.replace("-", "_"))
    return option(f"--{name}", type=type(default), help=f"{description}  [default: {default}]")


def _gap(flag: str, field: str, after: str) -> Decorator:
    return option(flag, field, type=int, metavar="N", help=f"Silence {after}, in milliseconds.")


def _kilobits(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    return None if given is None else click.INT(given.lower().removesuffix("k"))


def _listed(given: tuple[str, ...]) -> list[str]:
    return [word.strip() for words in given for word in words.split(",")]


def _switch(name: str, description: str) -> Decorator:
    """Return a flag that can also be turned off, since a job or `config.toml` may have it on."""
    return option(f"--{name}/--no-{name}", default=None, help=description)


kept_options = _group(
    option("--reset", is_flag=True, help="Drop all options that the book's job has kept."),
    option(
        "--forget",
        metavar="OPTION",
        multiple=True,
        callback=lambda _, __, given: _listed(given),
        help="Drop one option that the job has kept, such as lexicon.",
    ),
)
json_option = option("--json", "as_json", is_flag=True, help="Print one JSON document.")
force_option = option("--force", is_flag=True, help="Replace a file that is in the way.")
batch_option = option(
    "--batch", type=int, metavar="N", help="Chunks spoken at once.  [default: by free memory]"
)
model_dir_option = option(
    "--model-dir", metavar="DIR", help="The model's folder, instead of a download."
)

text_options = _group(
    option("--language", metavar="L", help="The text's language, such as en or pt-BR."),
    option("--lexicon", metavar="FILE", help="Your pronunciations, one `written = spoken` a line."),
    option(
        "--chars-per-sec",
        "chars_per_second",
        type=float,
        metavar="N",
        help="The pace that sizes chunks.  [default: the voice's, or by language]",
    ),
    option(
        "--max-seconds",
        type=float,
        metavar="N",
        help="The length that chunks are packed to.  [default: 40]",
    ),
)
selection_options = _group(
    option("--chapters", metavar="1-3,7", help="Only these chapters."),
    option(
        "--keep",
        metavar="KIND",
        multiple=True,
        callback=lambda _, __, given: _listed(given) or None,
        help=f"Read what would be skipped: {', '.join(SKIP_KINDS)}.",
    ),
)

output_options = _group(
    option("--format", metavar="F", help="m4b, mp3, opus, flac or wav.  [default: by OUT, or m4b]"),
    _switch("split", "Write one file per chapter into the folder OUT."),
    option("--bitrate", metavar="KBPS", callback=_kilobits, help="Such as 96 or 96k."),
    option("--preset", metavar="acx", help="Chapter files and credits, to ACX's audio figures."),
    option("--subtitles", metavar="vtt|srt", help="Write the text, timed, beside the audio."),
    option("--loudness", type=float, metavar="LUFS", help="From -30 to -16.  [default: -18]"),
    option("--speed", type=float, metavar="X", help="The tempo, from 0.5 to 2. Pitch stays."),
    _gap("--gap-ms", "chunk_ms", "between chunks within a paragraph"),
    _gap("--paragraph-gap-ms", "paragraph_ms", "after a paragraph"),
    _gap("--scene-gap-ms", "scene_ms", "at a scene break"),
    _gap("--chapter-gap-ms", "chapter_ms", "between chapters"),
    force_option,
)

_TAGS = {
    "title": ("TEXT", "The title"),
    "author": ("NAME", "The author"),
    "narrator": ("NAME", "The narrator"),
    "series": ("NAME", "The series"),
    "series_part": ("N", "The place in the series"),
    "description": ("TEXT", "The description"),
    "date": ("YYYY[-MM-DD]", "The date of publication"),
    "publisher": ("NAME", "The publisher"),
    "cover": ("FILE", "The cover"),
}
tag_options = _group(
    *(
        option(f"--{name.replace('_', '-')}", metavar=metavar, help=f"{what}, for the tags.")
        for name, (metavar, what) in _TAGS.items()
    )
)

voice_options = _group(
    option(
        "--voice",
        metavar="VOICE",
        help="A .zonos file, an enrolled name, a clip to clone, or ENGINE:NAME.  "
        "[default: a built-in voice]",
    ),
    option("--seed", type=int, metavar="N", help="Another seed gives other takes."),
    _switch("check", "Check each take, or accept any that has audio.  [default: check]"),
    option(
        "--listen/--no-listen",
        default=None,
        help="Check each take's words with Whisper.  [default: if the engine can skip words]",
    ),
)

dialogue_option = option("--dialogue-voice", metavar="VOICE", help="Reads quoted speech.")

server_options = _group(
    option("--server", metavar="URL", help="Speak through this server. VOICE is then its name."),
    option("--server-model", metavar="NAME", help="The model to ask the server for."),
    option("--server-fields", metavar="JSON", help="More fields for each request to the server."),
)

model_options = _group(
    option("--quant", type=click.Choice(TIERS), help="The ZONOS2 tier.  [default: by memory]"),
    model_dir_option,
    _switch("exact", "float32 arithmetic on plain MLX operations. Slow."),
)

speaking_options = _group(
    model_options,
    batch_option,
    option("--speaking-rate", type=int, metavar="0..7", help="From slowest to fastest."),
    _switch("expressive", "Livelier, and less close to the cloned voice."),
    _switch("clean-background", "The voice's clip has no noise behind it."),
    option("--max-new-tokens", type=int, metavar="N", help="The step limit of each chunk."),
    option("--greedy", is_flag=True, help="The same as --temperature 0."),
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
    """Remove the model and speaking options from a command's values, and return those given."""
    sampling = _take(values, [field.name for field in fields(Sampling)])
    if values.pop("greedy", False) and sampling.setdefault("temperature", 0.0):
        raise UsageError("--greedy means --temperature 0. Give only one of them.")
    return sampling | _take(values, [field.name for field in fields(EngineOptions)])


def take_gaps(values: dict[str, Any]) -> Any:
    return _take(values, ["chunk_ms", "paragraph_ms", "scene_ms", "chapter_ms"])


def take_tags(values: dict[str, Any], *others: str) -> Any:
    return _take(values, [*_TAGS, *others])

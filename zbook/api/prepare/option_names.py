"""The options that a job keeps: the type of each, and what the command line calls it."""

from dataclasses import fields

from zbook.engines.options import Sampling
from zbook.errors import UsageError

OPTIONS: dict[str, type] = {
    **dict.fromkeys(["voice", "dialogue_voice", "language", "lexicon"], str),
    **dict.fromkeys(["output", "format", "preset", "subtitles"], str),
    **dict.fromkeys(["title", "author", "narrator", "series", "series_part"], str),
    **dict.fromkeys(["description", "date", "publisher", "cover"], str),
    **dict.fromkeys(["quant", "model_dir", "server", "server_model", "server_fields"], str),
    **dict.fromkeys(["chars_per_second", "max_seconds", "loudness", "speed"], float),
    **dict.fromkeys(["chunk_ms", "paragraph_ms", "scene_ms", "chapter_ms"], int),
    **dict.fromkeys(["seed", "bitrate", "batch", "speaking_rate", "max_new_tokens"], int),
    **dict.fromkeys(["check", "listen", "split", "expressive", "clean_background", "exact"], bool),
    **{each.name: type(each.default) for each in fields(Sampling)},
    "keep": list,
}
_FLAGS = {
    "chars_per_second": "chars-per-sec",
    "chunk_ms": "gap-ms",
    **{f"{gap}_ms": f"{gap}-gap-ms" for gap in ("paragraph", "scene", "chapter")},
}


def flag_of(name: str, is_on: bool = True) -> str:
    return f"--{'' if is_on else 'no-'}{_FLAGS.get(name, name.replace('_', '-'))}"


def name_of(typed: str) -> str:
    """Return the option that a user means, by its name in Python or on the command line."""
    names = {flag_of(name)[2:]: name for name in OPTIONS} | {"o": "output", "greedy": "temperature"}
    plain = typed.strip().lstrip("-").lower().replace("_", "-")
    if name := names.get(plain.removeprefix("no-")) or (typed in OPTIONS and typed):
        return name
    from difflib import get_close_matches

    close = "".join(f" Did you mean {each}?" for each in get_close_matches(plain, names, n=1))
    raise UsageError(f"{typed!r} is not an option that a job keeps.{close}")

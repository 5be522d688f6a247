"""Merges a book's options. The command overrules the job, which overrules `config.toml`."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zbook.api import absolute
from zbook.api.prepare.config import read_config
from zbook.api.prepare.option_names import FILES, OPTIONS, flag_of, name_of
from zbook.api.prepare.output_options import OutputOptions, TagChanges
from zbook.engines.options import EngineOptions, Sampling, check_range
from zbook.errors import UsageError, ZbookError
from zbook.jobs.job import Job
from zbook.pipeline.export.formats.table import DEFAULT_FORMAT, FORMATS
from zbook.pipeline.master.settings import SOUND_OPTIONS, Gaps
from zbook.pipeline.read.language import require_language
from zbook.pipeline.read.read_book import kept_kinds
from zbook.voices.pace import pace_language

Values = dict[str, Any]
GivenEngineOptions = EngineOptions | Mapping[str, Any] | None
"""Only a mapping can put a default value in place of one that a job has kept."""

FORM = tuple(FILES)
_DEFAULTS: Values = {"keep": (), "max_seconds": 40, "seed": 0, "check": True, "split": False}
_SAMPLING = [each.name for each in fields(Sampling)]
_ENGINE = [each.name for each in fields(EngineOptions) if each.name != "sampling"]
_GAPS = [each.name for each in fields(Gaps) if each.name in SOUND_OPTIONS]


def given_values(
    options: GivenEngineOptions = None,
    gaps: Mapping[str, int] | None = None,
    tags: TagChanges | None = None,
    **others: Any,
) -> Values:
    """Flatten a command's arguments into one dict that a job can store, leaving out None."""
    if isinstance(options, EngineOptions):
        usual = vars(EngineOptions()) | vars(Sampling())
        own = vars(options) | vars(options.sampling)
        options = {name: own[name] for name in _ENGINE + _SAMPLING if own[name] != usual[name]}
    elif unknown := set(options or ()).difference(_ENGINE, _SAMPLING):
        raise UsageError(f"There is no engine option {min(unknown)!r}.")
    for what, names, known in ("gap", gaps, _GAPS), ("tag", tags, TagChanges.__annotations__):
        if unknown := set(names or ()).difference(known):
            choices = ", ".join(known)
            raise UsageError(f"There is no {what} {min(unknown)!r}. Choose from {choices}.")
    groups = (dict(group or {}) for group in (others, options, gaps, tags))
    values: Values = {k: v for group in groups for k, v in group.items() if v is not None}
    for name, value in values.items():
        if name in ("output", "lexicon", "cover", "model_dir") and value != "":
            values[name] = f"{absolute(value)}{'/' * os.fspath(value).endswith('/')}"
        elif name in ("voice", "dialogue_voice"):
            values[name] = os.fspath(value)
        elif name == "keep":
            values[name] = as_list(value)
    return values


def as_list(names: Collection[str]) -> list[str]:
    """Split one or more comma-separated strings into a single list of names."""
    texts = [names] if isinstance(names, str) else names
    return [name.strip() for text in texts for name in text.split(",")]


@dataclass(frozen=True)
class Choices:
    """Holds one book's options, and which of them were typed or kept from an earlier run."""

    values: Values
    given: Collection[str] = ()
    kept: Collection[str] = ()
    voices: Mapping[str, str] | None = None
    """These are the voices of `config.toml` by language, unless the command or job has one."""
    lines: Mapping[str, str] | None = None
    """These are the lines where `config.toml` names each of its voices and its lexicon."""

    @classmethod
    def of(
        cls,
        given: Values,
        job: Job | None = None,
        *,
        reset: bool = False,
        forget: Collection[str] = (),
    ) -> Choices:
        """Merge a command's options with those that its job has kept.

        `config.toml` applies only to a new job and to options that are reset or forgotten.
        Otherwise an edit to it would change every finished book.
        """
        forgotten = {name_of(each) for each in forget}
        forgotten |= {"server_model", "server_fields"} if "server" in forgotten else set()
        open_names = OPTIONS.keys() if job is None or reset else forgotten
        config = read_config(_check) if open_names else {}
        defaults = {name: value for name, value in config.items() if name in open_names}
        kept = {} if job is None or reset else job.choices
        kept = {name: value for name, value in kept.items() if name not in forgotten}
        values = _overruled(defaults | kept, given)
        if "model_dir" in defaults and "model_dir" not in given:
            values["model_engine"] = "zonos2"
        if job and "output" in kept and "output" not in given:
            values["output"] = _in_new_form(job.choices, values)
        voices = config.get("voices") if "voice" in open_names and "voice" not in given else None
        own = [name for name in kept if name in values and name not in given]
        return cls(values, [*given], own, voices, config.get("lines"))

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name, _DEFAULTS.get(name))

    def changed(self, **values: Any) -> Choices:
        """Return a copy with these options set. A value of None removes its option."""
        merged = {k: v for k, v in (self.values | values).items() if v is not None}
        return replace(self, values=merged)

    def for_language(self, language: str) -> Choices:
        """Return the choices with the voice that `config.toml` has for this language, if any."""
        voices = self.voices or {}
        voice = voices.get(language.lower()) or voices.get(pace_language(language))
        return self.changed(voice=voice) if voice else self

    @contextmanager
    def naming_line(self, value: str) -> Iterator[None]:
        """Prefix errors in this block with the `config.toml` line that set `value`, if any."""
        try:
            yield
        except ZbookError as error:
            if line := (self.lines or {}).get(value):
                raise ZbookError(f"{line}: {error}") from error
            raise

    @cached_property
    def engine_options(self) -> EngineOptions:
        sampling, others = (
            {k: self.values[k] for k in n if k in self.values} for n in (_SAMPLING, _ENGINE)
        )
        return EngineOptions(sampling=Sampling(**sampling), **others)

    @cached_property
    def output_options(self) -> OutputOptions:
        return OutputOptions.of(self.values)

    def check(self) -> Choices:
        """Raise if an option is out of range or conflicts with another; else return self."""
        check_range("chars_per_sec", self["chars_per_second"], 1, 100)
        check_range("max_seconds", self["max_seconds"], 1, 600)
        if self["listen"] and not self["check"]:
            raise UsageError("--listen is a check, so it does not go with --no-check.")
        if self["language"] is not None:
            require_language(self["language"])
        kept_kinds(self["keep"])
        _ = self.engine_options, self.output_options
        return self

    def kept_flags(self) -> list[str]:
        """Return the options carried over from an earlier run, as command-line flags."""
        values = {name: self.values.get(name) for name in self.kept if name in OPTIONS}
        return [
            flag_of(name, value) if isinstance(value, bool) else f"{flag_of(name)} {_shown(value)}"
            for name, value in values.items()
            if value not in (None, []) and (value or name != "lexicon")
        ]


def _check(values: Values) -> None:
    Choices(values).check().output_options.shelf_folder(books=2)


def _overruled(earlier: Values, given: Values) -> Values:
    """Merge `given` options over `earlier` ones, dropping earlier ones that conflict."""
    extension = Path(given.get("output", "")).suffix.lower()[1:]
    names_file = extension in FORMATS and not Path(given["output"]).is_dir()
    format = (
        "mp3" if given.get("preset") else given.get("format", extension if names_file else None)
    )
    dropped = {
        "format": names_file or "preset" in given,
        "split": names_file,
        "preset": names_file or format not in (None, "mp3") or given.get("split") is False,
        "bitrate": "preset" in given or format not in (None, _format_of(earlier)),
        **{name: "preset" in given and o.by_preset for name, o in SOUND_OPTIONS.items()},
        "quant": "model_dir" in given,
        "model_engine": "model_dir" in given,
        "listen": given.get("check") is False,
        "check": given.get("listen") is True,
    }
    return {name: value for name, value in earlier.items() if not dropped.get(name)} | given


def _format_of(values: Values) -> str:
    return "mp3" if values.get("preset") else values.get("format", DEFAULT_FORMAT).lower()


def _in_new_form(earlier: Values, values: Values) -> str:
    """Adapt a job's stored output path to a change of `--split` or `--format`."""
    path = Path(values["output"])
    was_split, is_split = (each.get("split") or each.get("preset") for each in (earlier, values))
    if was_split:
        return f"{path}" if is_split else f"{path}/"
    if is_split:
        return os.fspath(path.parent if path.parent.name == path.stem else path.with_suffix(""))
    is_same = path.suffix.lower() == f".{_format_of(values)}"
    return os.fspath(path if is_same else path.with_suffix(f".{_format_of(values)}"))


def _shown(value: Any) -> str:
    text = ",".join(value) if isinstance(value, list) else str(value)
    text = " ".join(text.removeprefix(f"{Path.cwd()}/").split())
    return shlex.quote(text if len(text) <= 80 else f"{text[:20]}…{text[-50:]}")

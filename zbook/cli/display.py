"""Prints answers to standard output, and messages and progress to standard error."""

import json
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import cache
from typing import Any

import click

from zbook.jobs.progress import OnProgress, RunProgress
from zbook.jobs.results import ChunkReport, Result, excerpt

_FLAGGED_SHOWN = 20


@cache
def _tqdm() -> Any:
    from tqdm import tqdm

    # tqdm's own lock is a semaphore, which a Mac reports as leaked after an abrupt end.
    tqdm.set_lock(threading.RLock())
    return tqdm


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # One write keeps another thread's line from coming between the message and its end.
        _tqdm().write(f"{prefix}{record.getMessage()}\n", file=sys.stderr, end="")


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def print_json(document: Any) -> None:
    """Print JSON, whose characters are escaped only if standard output is not UTF-8."""

    def plain(value: Any) -> Any:
        return asdict(value) if is_dataclass(value) else os.fspath(value)  # type: ignore[arg-type]

    is_utf8 = sys.stdout.encoding.lower() in ("utf-8", "utf8")
    text = json.dumps(document, indent=2, default=plain, ensure_ascii=not is_utf8)
    # A file name that is not UTF-8 holds lone surrogates, and Python's escape for them is JSON's.
    click.echo(text.encode(errors="backslashreplace").decode())


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())


def summarise(result: Result) -> None:
    outcome = f"Wrote {result.output}" if result.written else f"Left {result.output} as it is"
    click.echo(
        f"{outcome}: {clock(result.audio_seconds)} of audio. "
        f"Chunks: {result.rendered} spoken, {result.reused} reused, {result.flagged} flagged.",
        err=True,
    )
    for note in (*result.notes, *result.acx):
        click.echo(note, err=True)
    for chunk in result.flagged_chunks[:_FLAGGED_SHOWN]:
        click.echo(f"  {locate(chunk)}: {excerpt(chunk.text)}", err=True)
    if result.flagged > _FLAGGED_SHOWN:
        click.echo(f"  and {result.flagged - _FLAGGED_SHOWN} more.", err=True)
    if result.flagged and result.job != "say":
        click.echo(f"To see them in full: zbook review {result.job}", err=True)


def locate(chunk: ChunkReport) -> str:
    time = "" if chunk.seconds is None else f" at {clock(chunk.seconds)}"
    fault = f", {chunk.fault}" if chunk.fault else ""
    return f"Chunk {chunk.chunk}, chapter {chunk.chapter}{time}{fault}"


class _Bar:
    """Draws a progress bar on a terminal. Elsewhere it prints lines, slowing to one a minute."""

    def __init__(self, first: RunProgress) -> None:
        self._first, self.stage = first, first.stage
        self._started = self._first_time = time.monotonic()
        self._next_line = 1.0
        self._bar = _tqdm()(
            total=first.total,
            initial=first.done,
            desc="starting",
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
            dynamic_ncols=True,
            miniters=0,
            leave=False,
            disable=None,
        )

    def show(self, now: RunProgress) -> None:
        elapsed = time.monotonic() - self._started
        text = f"{clock(now.done)} of about {clock(now.total)} {now.stage}{self._forecast(now)}"
        is_last = math.isclose(now.done, now.total)
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(now.done - self._bar.n)
        elif elapsed >= self._next_line or (is_last and self._next_line < math.inf):
            self._next_line = math.inf if is_last else elapsed + min(elapsed, 60)
            click.echo(f"{now.done / (now.total or 1):4.0%} {text}", err=True)

    def _forecast(self, now: RunProgress) -> str:
        if not self._first.made:
            # The speed counts from the first sound, so that loading the model does not skew it.
            self._first, self._first_time = now, time.monotonic()
        gained, elapsed = now.done - self._first.done, time.monotonic() - self._first_time
        if gained <= 0 or elapsed < 0.5:
            return ""
        speed = (now.made - self._first.made) / elapsed
        return f", {speed:.2f}x real time, {clock((now.total - now.done) * elapsed / gained)} left"

    def close(self) -> None:
        self._bar.close()


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """Yield a callback that draws a bar. A run that reports no progress shows none."""
    bar: _Bar | None = None

    def report(now: RunProgress) -> None:
        nonlocal bar
        if bar is None or bar.stage != now.stage:
            if bar:
                bar.close()
            bar = _Bar(now)
        else:
            bar.show(now)

    try:
        yield report
    finally:
        if bar:
            bar.close()

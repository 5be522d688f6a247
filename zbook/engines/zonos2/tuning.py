"""Remember choices that zbook measures on the user's own device, so that it measures only once."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import mlx.core as mx

from zbook import storage

_answers: dict[tuple[Path, str], Any] = {}
"""These last for the process, so the file is read once and need not be writable."""


def remembered[T](question: str, measure: Callable[[], T]) -> T:
    """Return the stored answer for this device and version of MLX, or measure and store it."""
    path = storage.home() / "tuning.json"
    key = f"{question} on {mx.device_info().get('device_name')} with MLX {mx.__version__}"  # type: ignore[attr-defined]
    if (path, key) not in _answers:
        try:
            stored = dict(json.loads(path.read_bytes()))
        except OSError, ValueError, TypeError:
            stored = {}
        if key not in stored:
            stored[key] = measure()
            with suppress(OSError), storage.atomic_write(path) as scratch:
                scratch.write_text(json.dumps(stored, indent=1))
        _answers[path, key] = stored[key]
    return _answers[path, key]


def best_seconds(work: Callable[[], mx.array]) -> float:
    """Return the best time of a few calls, since the first may have to build its kernels."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        mx.eval(work())
        times.append(time.perf_counter() - start)
    return min(times)

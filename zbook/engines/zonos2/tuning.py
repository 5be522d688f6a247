"""Remember choices that zbook measures on the user's own device, so that it measures only once."""

import json
from collections.abc import Callable
from contextlib import suppress

import mlx.core as mx

from zbook import storage


def remembered[T](question: str, measure: Callable[[], T]) -> T:
    """Return the stored answer for this device and version of MLX, or measure and store it."""
    path = storage.home() / "tuning.json"
    key = f"{question} on {mx.device_info().get('device_name')} with MLX {mx.__version__}"  # type: ignore[attr-defined]
    try:
        answers = dict(json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:
        answers = {}
    if key not in answers:
        answers[key] = measure()
        # A home that cannot be written only costs the next run another measurement.
        with suppress(OSError), storage.atomic_write(path) as scratch:
            scratch.write_text(json.dumps(answers, indent=1))
    return answers[key]

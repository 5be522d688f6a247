"""Keeps engines loaded between requests, for `zbook serve` and for cluster workers."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock

from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.engines.threaded import EngineThread
from zbook.voices.voice import Voice


@dataclass
class _Loaded:
    thread: EngineThread
    users: int = 0
    used_at: float = 0.0

    def is_idle_for(self, seconds: float) -> bool:
        return not self.users and self.thread.is_idle and time.monotonic() - self.used_at >= seconds


class EnginePool:
    """Shares open speech engines between threads, one for each engine name and set of options."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._loaded: dict[tuple[str, EngineOptions], _Loaded] = {}

    @contextmanager
    def using(
        self, name: str, options: EngineOptions, voice: Voice | None = None
    ) -> Iterator[EngineThread]:
        """Yield the named engine, opening it if need be, and keep it loaded during the block.

        A `voice` with its own model file gets a separate engine, so its download delays no other.
        """
        key = _model_name(voice) if voice else name, options
        with self._lock:
            if key not in self._loaded:
                self._loaded[key] = _Loaded(EngineThread(name, options))
            loaded = self._loaded[key]
            loaded.users += 1
        try:
            yield loaded.thread
        finally:
            with self._lock:
                loaded.users -= 1
                loaded.used_at = time.monotonic()

    def unload(self, idle_seconds: float = 0, keep: Voice | None = None) -> bool:
        """Unload engines unused for `idle_seconds`, but not `keep`'s. Return whether any were."""
        kept = _model_name(keep) if keep else None
        with self._lock:
            idle = [
                self._loaded.pop((model, options))
                for (model, options), loaded in list(self._loaded.items())
                if model != kept and loaded.is_idle_for(idle_seconds)
            ]
        for loaded in idle:
            loaded.thread.close()
        if idle:
            gc.collect()
            # MLX keeps freed buffers for itself.
            if mlx := sys.modules.get("mlx.core"):
                mlx.clear_cache()
        return bool(idle)


def _model_name(voice: Voice) -> str:
    return f"{voice.engine}:{voice.name}" if SPECS[voice.engine].model_per_voice else voice.engine

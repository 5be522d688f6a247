"""Manage MLX's device: its buffer cache, its streams and its errors."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import mlx.core as mx

from zbook.engines.zonos2.memory import NotEnoughMemory
from zbook.errors import ZbookError

log = logging.getLogger(__name__)

RESTART_PAUSES = (1, 5, 15)
"""zbook waits so many seconds before each restart, so a busy desktop can free the GPU."""
_BUFFER_CACHE_BYTES = 384 << 20
# MLX raises RuntimeError for everything, so only the words tell one failure from another.
_EXHAUSTED = re.compile(r"malloc|out ?of ?memory|insufficient memory", re.IGNORECASE)
_GPU_ERROR = re.compile(r"\[metal|\bcu(da|dnn|blas)", re.IGNORECASE)

_this_thread = threading.local()


@contextmanager
def on_device(buffer_bytes: int = _BUFFER_CACHE_BYTES) -> Iterator[None]:
    """Wrap MLX work: cap its buffer cache, and turn memory and GPU failures into ZbookErrors.

    No memory is wired (pinned in RAM). MLX wires any new buffer that fits under its limit, and
    freeing wired buffers all night is a reported cause of macOS kernel panics.
    """
    is_worker = threading.current_thread() is not threading.main_thread()
    if is_worker and not hasattr(_this_thread, "streams"):
        _this_thread.streams = _StreamsOfThread()
    cache_limit = mx.set_cache_limit(buffer_bytes)
    try:
        yield
        mx.synchronize()
    except (MemoryError, RuntimeError) as error:
        if is_exhausted(error):
            raise NotEnoughMemory(
                "ZONOS2 ran out of memory. Close other programs, or pass a lower --batch."
            ) from error
        if _GPU_ERROR.search(str(error)):
            raise ZbookError(
                f"The GPU keeps failing: {_one_line(error)}. Close programs that use it, let the "
                "display sleep, and keep the model on the internal disk."
            ) from error
        raise
    finally:
        mx.clear_cache()
        mx.set_cache_limit(cache_limit)


def is_exhausted(error: Exception) -> bool:
    return isinstance(error, MemoryError) or bool(_EXHAUSTED.search(str(error)))


class Restarts:
    """Allows a few restarts in a row after errors of the GPU, such as a timeout."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._pauses = iter(RESTART_PAUSES)

    def allow(self, error: Exception) -> bool:
        """Return whether to try again after this error, and if so, wait a moment first."""
        if is_exhausted(error) or not _GPU_ERROR.search(str(error)):
            return False
        if (pause := next(self._pauses, None)) is None:
            return False
        log.warning("The GPU failed, so zbook tries again: %s.", _one_line(error))
        time.sleep(pause)
        return True


class _StreamsOfThread:
    """Destroys a thread's streams as it ends, which MLX requires of all but the main thread."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def __del__(self) -> None:
        # At exit, the main thread collects what belongs to threads that are still running.
        if threading.get_ident() == self._thread:
            mx.clear_streams()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")

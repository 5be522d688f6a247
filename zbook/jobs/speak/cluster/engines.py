"""The engines that a Dask worker keeps loaded between tasks, and between commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from zbook.engines.options import EngineOptions
from zbook.engines.threaded import EngineThread

_residents: dict[tuple[str, EngineOptions], EngineThread] = {}
_being_prepared: list[EngineThread] = []
_changing = RLock()


def resident(name: str, options: EngineOptions) -> EngineThread:
    with _changing:
        if (name, options) not in _residents:
            _residents[name, options] = EngineThread(name, options)
        return _residents[name, options]


@contextmanager
def preparing(name: str, options: EngineOptions) -> Iterator[EngineThread]:
    """Idle engines give their memory up first. One that is still loading only looks idle."""
    with _changing:
        _being_prepared.append(own := resident(name, options))
        for kind, other in list(_residents.items()):
            if other.is_idle and other not in _being_prepared:
                _residents.pop(kind).close()
    try:
        yield own
    finally:
        _being_prepared.remove(own)

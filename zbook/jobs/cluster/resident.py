"""The engines that a Dask worker keeps loaded between tasks, and between commands."""

from threading import Lock

from zbook.engines.options import EngineOptions
from zbook.engines.resident import Resident

_residents: dict[tuple[str, EngineOptions], Resident] = {}
_changing = Lock()


def resident(name: str, options: EngineOptions, *, evict_idle: bool = False) -> Resident:
    """With `evict_idle`, other engines give their memory up first."""
    with _changing:
        for kind, other in list(_residents.items()):
            if evict_idle and kind != (name, options) and other.is_idle:
                _residents.pop(kind).close()
        if (name, options) not in _residents:
            _residents[name, options] = Resident(name, options)
        return _residents[name, options]

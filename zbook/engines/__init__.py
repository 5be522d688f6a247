"""Speech engines, behind one interface. Each is imported only when it is opened."""

from importlib import import_module

from zbook.engines.interface import Engine
from zbook.engines.options import EngineOptions
from zbook.engines.specs import SPECS
from zbook.errors import needing_extra


def open_engine(name: str, options: EngineOptions) -> Engine:
    spec = SPECS[name]
    with needing_extra(spec.extra, f"The engine {name}"):
        return import_module(spec.module).open_engine(name, options)

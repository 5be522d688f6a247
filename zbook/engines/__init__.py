"""Puts the speech engines behind one interface. Each is imported only when it is opened."""

import os
from importlib import import_module

from zbook.engines.interface import Engine
from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.errors import needing_extra

# onnxruntime reads this as it loads, which any engine's imports may cause.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def open_engine(name: str, options: EngineOptions) -> Engine:
    spec = SPECS[name]
    with needing_extra(spec.extra, f"The engine {name}"):
        return import_module(spec.module).open_engine(name, options)

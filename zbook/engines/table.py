"""Lists the engines. Each package declares its own in a spec.py, which loads no model."""

from importlib import import_module

from zbook.engines.spec import Spec

_PACKAGES = ("zonos2", "server", "piper", "kokoro", "mlx_audio")
SPECS: dict[str, Spec] = {}
for _package in _PACKAGES:
    SPECS |= import_module(f"zbook.engines.{_package}.spec").SPECS

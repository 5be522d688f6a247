"""Choose between MLX and the CPU kernels for the operations that take most of the time."""

import os
import sys

import mlx.core as mx

from zbook.engines.zonos2.backends.interface import Backend
from zbook.engines.zonos2.backends.plain import PlainBackend
from zbook.engines.zonos2.memory import has_gpu


def choose_backend(exact: bool, tier: str = "bf16") -> Backend:
    """Return the backend for this machine. A CPU keeps a quantised tier's cache in 8 bits."""
    if not has_gpu():
        # On a CPU, MLX compiles by calling the system's C++ compiler, for seconds at a time.
        mx.disable_compile()
    if exact:
        os.environ["MLX_ENABLE_TF32"] = "0"
        return PlainBackend(mx.float32)
    if uses_cpu_kernels():
        # OpenMP's threads spin for milliseconds by default, and one other busy program then
        # makes every kernel wait for a time slice: up to 30 times slower.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
        from zbook.engines.zonos2.backends.cpu import CpuBackend

        return CpuBackend(cache_bits=16 if tier == "bf16" else 8)
    return PlainBackend(mx.bfloat16 if has_gpu() else mx.float32)


def uses_cpu_kernels() -> bool:
    """Return whether the CPU kernels serve. A Mac without Metal uses MLX with Accelerate."""
    return not has_gpu() and sys.platform != "darwin"

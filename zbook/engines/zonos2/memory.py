"""Work out how much memory the device has for ZONOS2."""

import ctypes
import sys
from pathlib import Path

import mlx.core as mx
import psutil

from zbook.errors import ZbookError
from zbook.machine import peak_process_bytes, stated_memory_bytes

GB = 10**9
TIER_BYTES = {"bf16": 15_650_000_000, "int8": 8_500_000_000, "int4": 6_080_000_000}
WORKSPACE_BYTES = 1_100_000_000
"""This covers Python, activations, takes on their way to disk, MLX's buffers and Whisper."""
_ONE_CHUNK_BYTES = 350_000_000
_DESKTOP_BYTES = 3 * GB
_INT8_FROM_BYTES = 22 * GB
_LAST_RESERVE_BYTES = 400_000_000
_CUDA_SHARE, _CPU_SHARE = 0.9, 0.92
# The level below, a warning, is the usual state of a Mac that holds a large model.
_CRITICAL_PRESSURE = 4
_CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


class NotEnoughMemory(ZbookError):
    """ZONOS2 does not fit into the memory at hand."""


def has_gpu() -> bool:
    return mx.default_device().type == mx.gpu


def default_tier() -> str:
    """Return the tier by installed memory, so that the choice is the same every night."""
    return "int8" if (stated_memory_bytes() or installed_bytes()) >= _INT8_FROM_BYTES else "int4"


def recommended_working_set() -> int:
    """Return how many bytes Metal says that it can keep in memory, or 0 on other devices."""
    return int(mx.device_info().get("max_recommended_working_set_size", 0))


def usable_bytes() -> int:
    """Return what zbook may take now, for weights, cache and workspace."""
    if stated := stated_memory_bytes():
        return stated
    if recommended_working_set():
        # macOS compresses and pages out idle programs, so "available" understates what it can
        # give. What it cannot give is wired, as is all that the GPU works on for another program.
        wired = getattr(psutil.virtual_memory(), "wired", 0)
        return min(_most_bytes(), installed_bytes() - wired - _DESKTOP_BYTES)
    if has_gpu():
        return int(_CUDA_SHARE * int(mx.device_info()["free_memory"]))
    return min(_most_bytes(), int(_CPU_SHARE * psutil.virtual_memory().available))


def require(weight_bytes: int, tier: str) -> None:
    """Raise NotEnoughMemory unless one chunk fits, with only such advice as could help."""
    extra = WORKSPACE_BYTES + _ONE_CHUNK_BYTES
    needed, usable, most = weight_bytes + extra, usable_bytes(), _most_bytes()
    if needed <= usable:
        return
    if tier != "int4" and TIER_BYTES["int4"] + extra <= most:
        other = "pass --quant int4"
    else:
        other = "use the built-in voice (no --voice), or a larger machine through --server"
    if stated := stated_memory_bytes():
        cause = f"ZBOOK_MEMORY_GB allows {stated / GB:.1f} GB. Raise it, or {other}"
    elif needed <= most:
        cause = f"{max(usable, 0) / GB:.1f} GB is free. Close other programs, or {other}"
    else:
        cause = f"this machine can never give it more than {most / GB:.1f} GB. Instead, {other}"
    raise NotEnoughMemory(f"ZONOS2 {tier} needs {needed / GB:.1f} GB of memory, and {cause}.")


def spare_bytes() -> int:
    """Return the memory beyond a last reserve, which is negative when zbook should give some back.

    Linux kills a process and macOS swaps, rather than refuse it memory. CUDA does refuse.
    """
    if has_gpu() and not recommended_working_set():
        return 0
    if sys.platform == "darwin" and _pressure_level() >= _CRITICAL_PRESSURE:
        return -1
    return psutil.virtual_memory().available - _LAST_RESERVE_BYTES


def peak_bytes() -> int:
    """Return the most that this process has held on the device."""
    return mx.get_peak_memory() if has_gpu() else peak_process_bytes()


def _most_bytes() -> int:
    """Return what zbook could take with every other program closed."""
    if stated := stated_memory_bytes():
        return stated
    if working_set := recommended_working_set():
        return min(working_set, installed_bytes() - _DESKTOP_BYTES)
    return int((_CUDA_SHARE if has_gpu() else _CPU_SHARE) * installed_bytes())


def _pressure_level() -> int:
    """Return macOS's own verdict on its memory, or 0 if it gives none."""
    level, name = ctypes.c_int(), b"kern.memorystatus_vm_pressure_level"
    size = ctypes.c_size_t(ctypes.sizeof(level))
    if read := getattr(ctypes.CDLL(None), "sysctlbyname", None):
        read(name, ctypes.byref(level), ctypes.byref(size), None, ctypes.c_size_t(0))
    return level.value


def installed_bytes() -> int:
    if has_gpu():
        device = mx.device_info()
        return int(device.get("memory_size") or device["total_memory"])
    limit = _CGROUP_LIMIT.read_text().strip() if _CGROUP_LIMIT.exists() else "max"
    total = psutil.virtual_memory().total
    return min(total, int(limit)) if limit.isdigit() else total

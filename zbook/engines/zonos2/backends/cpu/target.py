"""Find out what this processor's vector unit can do, and choose tile sizes to fit."""

from pathlib import Path

from numba.core import codegen, config
from numba.core.registry import cpu_target

# LLVM leaves ARM's dot product out of the features that it reads from Linux. numba settles its
# target on first use, just below, so it has to be told here.
if config.CPU_FEATURES is None and "asimddp" in Path("/proc/cpuinfo").read_text().split():  # type: ignore[attr-defined]
    config.CPU_FEATURES = f"{codegen.get_host_cpu_features()},+dotprod"  # type: ignore[attr-defined]

_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
FEATURES = frozenset(name[1:] for name in _features.split(",") if name.startswith("+"))
IS_ARM = _triple.startswith(("aarch64", "arm64"))

LANES = 16 if "avx512bw" in FEATURES else 8 if "avx2" in FEATURES else 4
_HAS_32_REGISTERS = IS_ARM or LANES == 16

# A tile of rows x vectors sums stays in registers, beside one row of weights and one input.
# Weights are stored in panels as wide as the tile.
INT8_ROWS, INT4_ROWS, BF16_ROWS, VECTORS = (6, 6, 6, 4) if _HAS_32_REGISTERS else (6, 5, 4, 2)
PANEL = VECTORS * LANES

# float32 panels are three vectors wide, which divides every channel count of the codec.
FLOAT_ROWS, FLOAT_VECTORS = (8, 3) if _HAS_32_REGISTERS else (4, 3)
FLOAT_PANEL = FLOAT_VECTORS * LANES

HAS_VNNI = ("avx512vnni" if LANES == 16 else "avxvnni") in FEATURES
HAS_BF16_DOT = "avx512bf16" in FEATURES
HAS_SDOT = IS_ARM and "dotprod" in FEATURES
HAS_BYTE_DOT = HAS_VNNI or HAS_SDOT

# Products of 16-bit integers beat float32 here. Plain AVX-512 has no spare unit for their sums.
HAS_FAST_INT16 = HAS_VNNI or LANES == 8
INT16_ROWS, INT16_VECTORS = (8, 3) if _HAS_32_REGISTERS else (5, 2)

CACHE_LINE = 64

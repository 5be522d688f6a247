"""The CPU kernels as a lesser processor compiles them. numba settles its target once a process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

AVX2 = {"sse4.2", "avx", "avx2", "fma"}
RUN_KERNEL_TESTS = """
import sys, pytest
from zbook.engines.zonos2.backends.cpu import target
assert (target.LANES, target.HAS_VNNI, target.HAS_BF16_DOT) == (8, False, False)
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-k", "cpu", sys.argv[1]]))
"""


@pytest.mark.usefixtures("cpu")
def test_kernels_with_plain_avx2(tmp_path):
    from zbook.engines.zonos2.backends.cpu.target import FEATURES

    if not FEATURES >= AVX2:
        pytest.skip("needs an x86 processor with AVX2")
    haswell = {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": ",".join(f"+{feature}" for feature in sorted(AVX2)),
        # A kept cache would miss an edit to the vector code, which the kernels only import.
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    result = subprocess.run(
        [sys.executable, "-c", RUN_KERNEL_TESTS, Path(__file__).with_name("test_kernels.py")],
        env=os.environ | haswell,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout

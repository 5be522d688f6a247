"""This pytest plugin fails a test when the project's own code uses something deprecated."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CATEGORIES = DeprecationWarning, PendingDeprecationWarning, FutureWarning


def pytest_configure(config: pytest.Config) -> None:
    # A filter knows a module only by name, and the tests and their helpers share no package.
    # Warnings inside a library stay warnings, since nothing here could mend them.
    scripts = {
        path.stem for name in ("tests", "benchmarks") for path in (ROOT / name).rglob("*.py")
    }
    names = "|".join(map(re.escape, sorted({"zbook", "tests", "benchmarks", *scripts})))
    for category in CATEGORIES:
        config.addinivalue_line("filterwarnings", rf"error::{category.__name__}:({names})(\.|$)")

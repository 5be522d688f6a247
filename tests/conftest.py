from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tones", "small_books", "sound_fixtures"]
ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(autouse=True)
def zbook_home(tmp_path, monkeypatch):
    home = tmp_path / "zbook-home"
    monkeypatch.setenv("ZBOOK_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def tiny_model():
    """A ZONOS2 checkpoint with random weights: the real layout, and noise for speech."""
    return ROOT / "tests" / "data" / "tiny-int4"


@pytest.fixture(scope="session")
def golden():
    return ROOT / "tests" / "data" / "golden"

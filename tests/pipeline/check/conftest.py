import pytest

from zbook.engines.interface import Request
from zbook.engines.piper.engine import PiperEngine
from zbook.voices.builtin import builtin_voice

TEXT = (
    "The old man walked down to the river. He had lived there since eighteen ninety. "
    "Nobody saw him come back before the evening."
)


@pytest.fixture(scope="session")
def take():
    """Three sentences of real speech, with a mark where each starts."""
    waiting = iter([Request("", TEXT, builtin_voice("en"), 1, len(TEXT) / 15)])
    *_, last = PiperEngine().speak(lambda: next(waiting, None))
    return last

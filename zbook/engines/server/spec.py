from zbook.engines.spec import Spec
from zbook.engines.zonos2.spec import LANGUAGES, SPEAKING_OPTIONS

# The least that any known server allows. OpenAI's contract says 4,096.
MAX_CHARS = 4000
ANY_SERVER = "server"
"""The engine that takes every voice name when `--server` is given."""
_OPTIONS = ("server", "server_fields", "batch")

SPECS = {
    ANY_SERVER: Spec(
        "zbook.engines.server.engine",
        rate=None,
        max_chars=MAX_CHARS,
        options=(*_OPTIONS, "server_model"),
        voice=None,
    ),
    "zonos2-server": Spec(
        "zbook.engines.server.engine",
        rate=44100,
        languages=lambda voice: LANGUAGES,
        # What fits the model's context, even at three bytes a character.
        max_seconds=48,
        options=(*_OPTIONS, *SPEAKING_OPTIONS),
        voice=None,
        counterpart="zonos2",
    ),
}

from functools import partial

from zbook.engines.spec import Spec
from zbook.engines.zonos2.spec import LANGUAGES, SPEAKING_OPTIONS

# The least that any known server allows. OpenAI's contract says 4,096.
MAX_CHARS = 4000
ANY_SERVER = "server"
"""The engine that takes every voice name when `--server` is given."""
_OPTIONS = ("server", "server_fields", "batch")
_spec = partial(Spec, "zbook.engines.server.engine", voice=None)

SPECS = {
    ANY_SERVER: _spec(rate=None, max_chars=MAX_CHARS, options=(*_OPTIONS, "server_model")),
    "zonos2-server": _spec(
        rate=44100,
        languages=lambda voice: LANGUAGES,
        # What fits the model's context, even at three bytes a character.
        max_seconds=48,
        options=(*_OPTIONS, *SPEAKING_OPTIONS),
        counterpart="zonos2",
    ),
}

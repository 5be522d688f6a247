from zbook.engines.spec import Spec
from zbook.voices.builtin import BUILTIN_NAMES
from zbook.voices.pace import pace_language

SPECS = {
    "piper": Spec(
        "zbook.engines.piper.engine",
        rate=None,
        languages=lambda voice: (pace_language(voice.name),),
        tries_any_language=True,
        voices=BUILTIN_NAMES,
    )
}

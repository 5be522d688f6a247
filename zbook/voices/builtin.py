"""Chooses the Piper voice that reads a book when none is named."""

from zbook.errors import ZbookError
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice

# Only voices made from public-domain or CC0 recordings belong here.
BUILTIN_NAMES = (
    *("en_US-ljspeech-medium", "cs_CZ-jirka-medium", "da_DK-talesyntese-medium"),
    *("de_DE-thorsten-medium", "es_ES-davefx-medium", "fi_FI-harri-medium", "fr_FR-gilles-low"),
    *("hu_HU-anna-medium", "no_NO-talesyntese-medium", "nl_BE-nathalie-medium"),
    *("pl_PL-gosia-medium", "pt_BR-faber-medium", "ro_RO-mihai-medium", "ru_RU-denis-medium"),
    *("sk_SK-lili-medium", "sv_SE-nst-medium"),
)
_VOICES = {pace_language(name): name for name in BUILTIN_NAMES}


def builtin_voice(language: str) -> Voice:
    name = _VOICES.get(pace_language(language))
    if name is None:
        raise ZbookError(
            f"There is no built-in voice for the language {language!r}. Pass --voice with a clip, "
            "a .zonos file or piper:NAME (see huggingface.co/rhasspy/piper-voices), "
            "or --language if the book is in another language.",
            without_flags=f"There is no built-in voice for the language {language!r}. "
            "Choose a voice, or change the language if the book is in another language.",
        )
    return Voice("piper", name)

"""Chooses the Piper voice that reads a book when none is named."""

from zbook.errors import ZbookError
from zbook.voices.pace import primary_language
from zbook.voices.voice import Voice

# Only voices made from public-domain or CC0 recordings belong here.
_VOICES = {
    "en": "en_US-ljspeech-medium",
    "cs": "cs_CZ-jirka-medium",
    "da": "da_DK-talesyntese-medium",
    "de": "de_DE-thorsten-medium",
    "es": "es_ES-davefx-medium",
    "fi": "fi_FI-harri-medium",
    "fr": "fr_FR-gilles-low",
    "hu": "hu_HU-anna-medium",
    "nb": "no_NO-talesyntese-medium",
    "nl": "nl_BE-nathalie-medium",
    "no": "no_NO-talesyntese-medium",
    "pl": "pl_PL-gosia-medium",
    "pt": "pt_BR-faber-medium",
    "ro": "ro_RO-mihai-medium",
    "ru": "ru_RU-denis-medium",
    "sk": "sk_SK-lili-medium",
    "sv": "sv_SE-nst-medium",
}

BUILTIN_NAMES = tuple(dict.fromkeys(_VOICES.values()))


def builtin_voice(language: str) -> Voice:
    name = _VOICES.get(primary_language(language))
    if name is None:
        raise ZbookError(
            f"There is no built-in voice for the language {language!r}. Pass --voice with a clip, "
            "a .zonos file or piper:NAME (see huggingface.co/rhasspy/piper-voices), "
            "or --language if the book is in another language.",
            without_flags=f"There is no built-in voice for the language {language!r}. "
            "Choose a voice, or change the language if the book is in another language.",
        )
    return Voice("piper", name)

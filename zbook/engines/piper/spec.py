from zbook.engines.spec import BuiltinVoice, Spec
from zbook.voices.builtin import BUILTIN_NAMES
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice

# From Piper's voices.json. Unlike the defaults, some have a licence with conditions.
_OTHER_NAMES = (
    *("en_US-kristin-medium", "en_US-john-medium", "en_US-norman-medium", "en_GB-cori-high"),
    *("en_GB-alba-medium", "en_GB-northern_english_male-medium", "cs_CZ-kasandra-medium"),
    *("de_DE-kerstin-low", "de_DE-ramona-low", "es_MX-claude-high", "es_AR-daniela-high"),
    *("fr_FR-siwis-medium", "fr_FR-tom-medium", "hu_HU-berta-medium", "hu_HU-imre-medium"),
    *("nl_NL-pim-medium", "nl_NL-ronnie-medium", "pl_PL-darkman-medium", "pl_PL-mc_speech-medium"),
    *("pt_BR-cadu-medium", "pt_PT-tugão-medium", "ru_RU-dmitri-medium", "ru_RU-irina-medium"),
    *("sv_SE-lisa-medium", "sv_SE-alma-medium"),
)
_ACCENTS = {
    "en_US": "American", "en_GB": "British", "es_ES": "European", "es_MX": "Mexican",
    "es_AR": "Argentine", "nl_BE": "Belgian", "pt_BR": "Brazilian", "pt_PT": "European",
}  # fmt: skip
# A sex is given only where the voice's model card or name is known to state it.
_SEXES = {
    **dict.fromkeys(["ljspeech", "kristin", "cori"], "female"),
    **dict.fromkeys(["john", "northern_english_male"], "male"),
}


def _describe(name: str) -> BuiltinVoice:
    locale, speaker, _ = name.split("-")
    return BuiltinVoice(name, pace_language(locale), _ACCENTS.get(locale), _SEXES.get(speaker))


def _is_downloaded(voice: Voice) -> bool:
    from zbook.engines.piper.engine import is_downloaded

    return is_downloaded(voice.name)


SPECS = {
    "piper": Spec(
        "zbook.engines.piper.engine",
        rate=None,
        languages=lambda voice: (pace_language(voice.name),),
        tries_any_language=True,
        voices=tuple(map(_describe, BUILTIN_NAMES + _OTHER_NAMES)),
        model_per_voice=True,
        is_downloaded=_is_downloaded,
    )
}

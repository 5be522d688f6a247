"""Respells eSpeak's phonemes as Kokoro learnt them.

The makers' phonemizer, misaki, writes each diphthong and affricate as one letter, and has a
small alphabet of its own for English.
"""

import logging
import re
import unicodedata
from collections.abc import Container

log = logging.getLogger(__name__)

_JOINED = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "oʊ": "O", "ɔɪ": "Y", "tʃ": "ʧ", "dʒ": "ʤ"}
_ENGLISH = {
    **_JOINED,
    "(?<=[ɪi])ʲ|ʲ(?![əo])|\u0303": "",
    "ʲ": "j",
    "ˌ?n\u0329": "n",
    "əl(?![ˈˌaeiouæɐɑɒɔəɚɛɜɪʊʌᵻ])": "ᵊl",
    "c\u0327|x": "k",
    "ɚɹ?": "əɹ",
    "ɐ(?=\\w)|(?<=\\w)ɐ": "ə",
    "e": "A",
    "o": "ɔ",
    "r": "ɹ",
    "ɾ": "T",
    "ʔ": "t",
}
# Patterns without groups. Where two match at one place, the earlier wins.
_RULES = {
    "en-us": {"ɜːɹ?": "ɜɹ", "ɪə": "iə", "ː": "", **_ENGLISH},
    "en": {"eə": "ɛː", "iə": "ɪə", "əʊ": "Q", **_ENGLISH},
    "it": {**_JOINED, "ts": "ʦ", "dz": "ʣ", "ss": "S"},
}
# Sounds of foreign words, which eSpeak gives and Kokoro has no letter for.
_NEAREST = dict(zip("ɬɫɭɮɦħʕʀʐʑʍɱɓɗʏʉɵɘɞɶɝg", "llllhhʔʁʒʒwmbdyuəəœœɚɡ", strict=True))


def respell(phonemes: list[str], accent: str, vocabulary: Container[str]) -> list[str]:
    """Rewrite eSpeak's phonemes in the symbols that Kokoro knows, ending with punctuation."""
    rules = _RULES.get(accent, _JOINED)
    spellings = list(rules.values())
    text = re.sub(
        "|".join(f"({pattern})" for pattern in rules),
        lambda found: spellings[(found.lastindex or 0) - 1],
        "".join(phonemes),
    )
    text = "".join(_known(letter, vocabulary) for letter in text.replace("c\u0327", "ç"))
    # Without a closing mark, as in a heading, the voice breaks off in mid-air.
    text = " ".join(text.split())
    return list(text if text.endswith(tuple(".!?,;:")) else f"{text}.")


def _known(letter: str, vocabulary: Container[str]) -> str:
    letter = _NEAREST.get(letter, letter)
    if letter in vocabulary:
        return letter
    if unicodedata.category(letter) not in ("Ll", "Lu", "Lo"):
        return ""  # It only shades the sound before it.
    log.warning("Kokoro does not know the sound %s, and says a neutral vowel for it.", letter)
    return "ə"

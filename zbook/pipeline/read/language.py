"""Finds a book's language, from the tag that it states or from its text."""

import logging
import re
from collections import defaultdict

from zbook.errors import UsageError
from zbook.pipeline.book import Chapter
from zbook.pipeline.read.vocabulary import LANGUAGES

log = logging.getLogger(__name__)

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{1,8})*)", re.IGNORECASE)
_NO_LANGUAGE = {"und", "mul", "zxx"}
_SAMPLES = 10
_SAMPLE_CHARS = 500
_SURE = 0.9
# Below this score the text is a word or two that many languages share.
_NO_EVIDENCE = 0.1
# The detector tells these varieties apart, but the same voice reads them.
_VARIETIES = {"no": "nn", "zh": "yue wuu", "ar": "arz ary", "he": "hbo", "en": "pcm"}
_READ_AS = {variety: code for code, names in _VARIETIES.items() for variety in names.split()}


def language_tag(stated: str | None) -> str | None:
    match = _LANGUAGE_TAG.fullmatch((stated or "").strip())
    if not match or match[1].lower() in _NO_LANGUAGE:
        return None
    return match[1].lower() + match[2].replace("_", "-")


def require_language(stated: str) -> str:
    tag = language_tag(stated)
    if tag is None:
        wanted = f"a code such as en, de or pt-BR, not {stated!r}."
        raise UsageError(
            f"--language takes {wanted}", without_flags=f"The language must be {wanted}"
        )
    return tag


def detect_language(chapters: list[Chapter]) -> str:
    """Return the language of the text, with a warning if it is uncertain."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    sample = _sample(" ".join(p.text for chapter in chapters for p in chapter.paragraphs))
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    scores = defaultdict[str, float](float)
    for language, score in identifier.rank(sample):
        scores[_READ_AS.get(language, language)] += score
    best = max(scores.keys() - _NO_LANGUAGE, key=scores.__getitem__)
    if scores[best] >= _SURE:
        return best
    best = max(LANGUAGES, key=scores.__getitem__)
    if scores[best] < _NO_EVIDENCE and sample.isascii():
        best = "en"
    log.warning(
        "The language is unclear; reading it as %s. Pass --language if that is wrong.", best
    )
    return best


def _sample(text: str) -> str:
    """Return excerpts from all through the text, so that one long quotation cannot decide."""
    step = max(_SAMPLE_CHARS, len(text) // _SAMPLES)
    return "".join(text[at : at + _SAMPLE_CHARS] for at in range(0, len(text), step))

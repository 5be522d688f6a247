"""Turns text into eSpeak's phonemes. A change here alters the sound of several engines."""

import re
from collections.abc import Iterator

from piper_tts import PiperVoice

PARAGRAPH = re.compile(r"\S.*?(?=\n\n|\Z)", re.DOTALL)
_POSSIBLE_END = re.compile(r"[.!?…。！？।؟][\"'”’»«)\]」』]*(?:\s+|(?<=[。！？]))(?=\W{0,9}(\w))")
_ABBREVIATION = re.compile(
    r"\b(?:[A-HJ-Z]|[BCDFGHJKLMNPQRSTVWXZ][bcdfghjklmnpqrstvwxz]{1,3}"
    r"|Capt|Col|Gen|Gov|Hon|Messrs|Mlle|Mme|Prof|Rev|Sra)\.\s+\Z"
)
# eSpeak makes no pause at these, and runs the words around an ellipsis together.
_HESITATION = re.compile(r"(?<=\w)\s?(?:…|\.{2,}|—+|-{2,}|\s[–-]\s)\s?(?=[\"'“‘]?\w)")
# Control characters are commands to eSpeak, and double brackets would enclose raw phonemes.
_NOT_TEXT = re.compile(r"[\x00-\x1f\[\]*†‡]")
# eSpeak says the name of a mark that no space follows: "Stop exclamation a man".
_GLUED_TO_A_MARK = re.compile(r"(?<=[.!?:;,])(?:[—–]+|-+)|(?<=[!?:;,])(?:…|\.{2,})")
# A capital alone proves nothing, since lines of verse start with the article.
_LETTER_A = re.compile(
    r"(?<=[a-z] )A(?= (?:[A-Z]|is|was|are|has|and|or|to|in|on|of|for|from|with|the)\b(?!-))"
    r"|\b((?i:vitamin|hepatitis|letter|plan|type|grade|class|group|option|exhibit|appendix|an) )"
    r"A(?= [a-z])"
)
# Memory grows with the length of what is spoken at once, and the voices learnt on short clips.
_MOST_PHONEMES = 400


def sentences(text: str, speaker: PiperVoice) -> Iterator[tuple[int, list[str]]]:
    """Yield where each sentence that has a sound starts in `text`, and its phonemes."""
    for paragraph in PARAGRAPH.finditer(text):
        words, start = paragraph[0], 0
        offset = paragraph.start()
        for end in [*sentence_ends(words), len(words)]:
            phonemes = phonemize(words[start:end], speaker)
            if any(phoneme.isalpha() for phoneme in phonemes):
                yield offset, phonemes
                offset = paragraph.start() + end
            start = end


def phonemize(sentence: str, speaker: PiperVoice) -> list[str]:
    # Without the last space, eSpeak can carry a final full stop over into its next text.
    text = _GLUED_TO_A_MARK.sub(" ", _NOT_TEXT.sub(" ", sentence))
    text = _HESITATION.sub(", ", name_letters(text)) + " "
    phonemes: list[str] = []
    for part in speaker.phonemize(text):
        # eSpeak ends a sentence at every "Mr.", where the voice should not pause.
        if phonemes[-1:] == ["."]:
            phonemes.pop()
        phonemes += [" ", *part]
    return phonemes[1:]


def name_letters(text: str) -> str:
    """Hyphenate the letter in "vitamin A is", which eSpeak would take for the article."""
    return _LETTER_A.sub(r"\1A-", text)


def sentence_ends(paragraph: str) -> Iterator[int]:
    """Yield where sentences end. Doubtful ends are skipped, which only shortens a pause."""
    for stop in _POSSIBLE_END.finditer(paragraph):
        abbreviation = _ABBREVIATION.search(paragraph, max(0, stop.start() - 8), stop.end())
        if not stop[1].islower() and not abbreviation:
            yield stop.end()


def breaths(phonemes: list[str]) -> Iterator[list[str]]:
    """Split a sentence's phonemes into parts short enough for a model, at clauses or words."""
    start = 0
    while len(phonemes) - start > _MOST_PHONEMES:
        # A cut must leave enough on both sides to be spoken well.
        last = min(start + _MOST_PHONEMES, len(phonemes) - _MOST_PHONEMES // 8)
        spaces = [i for i in range(start + _MOST_PHONEMES // 4, last) if phonemes[i] == " "]
        clauses = [i for i in spaces if phonemes[i - 1] in ",;:.!?"]
        end = (clauses or spaces or [last])[-1] + 1
        yield phonemes[start:end]
        start = end
    yield phonemes[start:]

"""Drives KittenTTS without the library's `generate`.

That drops all punctuation, splits long text inside "3.5", never counts tokens, and trims a last
word that follows a short pause. The two calls beneath it do none of this.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import espeakng_loader
import numpy as np
from mlx_audio.tts.models.kitten_tts.kitten_tts import ensure_punctuation
from mlx_audio.tts.models.kitten_tts.preprocess import replace_numbers
from phonemizer.backend import EspeakBackend
from phonemizer.backend.espeak.wrapper import EspeakWrapper

from zbook.engines.interface import Request
from zbook.engines.mlx_audio.model import ModelAdapter, Report, Speech, plain_text, to_samples
from zbook.engines.options import EngineOptions
from zbook.engines.phonemes import name_letters, sentence_ends
from zbook.errors import ZbookError
from zbook.voices.voice import Voice

REPO = "mlx-community/kitten-tts-mini-0.8"
# The makers give it 400 characters at most, which make about as many tokens.
_MOST_TOKENS = 400
# The phonemizer would stop in "Mr. Li" and "3.5". An "A" without its stop is the article.
_ABBREVIATION = re.compile(r"\b(?!A\.)([A-Z][a-z]{0,3})\.(?= \w)")
_MARKED_NUMBER = re.compile(r"\d+(?:[.,]\d+)+")
_BREAKS = [re.compile(gap) for gap in (r"[,;:!?…][\"'”’]*\s+|—", r"\s+", ".")]


class Kitten(ModelAdapter):
    title = "KittenTTS"
    model_types = ("kitten_tts", "kitten")
    can_skip_words = False
    patterns = (*ModelAdapter.patterns, "voices.npz")

    def __init__(self, options: EngineOptions) -> None:
        super().__init__(options, REPO)
        with self.reading(), np.load(self.folder / "voices.npz") as voices:
            self._names = {name: name for name in voices} | (self.config.get("voice_aliases") or {})

    def voice_bytes(self, voice: Voice) -> bytes:
        if voice.name not in self._names:
            names = ", ".join(self.config.get("voice_aliases") or self._names)
            raise ZbookError(f"This KittenTTS has no voice {voice.name!r}. Use one of {names}.")
        return self._names[voice.name].encode()

    def after_load(self, model: Any) -> None:
        EspeakWrapper.set_library(espeakng_loader.get_library_path())
        EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
        # By default, the flags around a word in another script would be spoken too.
        model._phonemizer = EspeakBackend(
            "en-us", preserve_punctuation=True, with_stress=True, language_switch="remove-flags"
        )

    def pieces(self, request: Request) -> Iterator[tuple[int, str]]:
        self.voice_bytes(request.voice)
        for offset, text in super().pieces(request):
            for start, end in pairwise([0, *sentence_ends(text), len(text)]):
                yield from self._fitting(offset + start, text[start:end], request.voice)

    def say(self, text: str, voice: Voice, seconds: float, report: Report) -> Speech:
        return to_samples(self.model(*self._inputs(text, voice))), True

    def _fitting(self, offset: int, text: str, voice: Voice) -> Iterator[tuple[int, str]]:
        if not any(map(str.isalnum, text)):
            return
        tokens = self._inputs(text, voice)[0].size
        if tokens <= min(_MOST_TOKENS, self.model.context_length):
            yield offset, text
            return
        cut = _best_break(text)
        yield from self._fitting(offset, text[:cut], voice)
        yield from self._fitting(offset + cut, text[cut:], voice)

    def _inputs(self, text: str, voice: Voice) -> tuple[Any, Any, float]:
        text = _ABBREVIATION.sub(r"\1", name_letters(plain_text(text)))
        text = _MARKED_NUMBER.sub(lambda number: replace_numbers(number[0]), text)
        text = ensure_punctuation(text.rstrip("\"'”’"))
        return self.model._prepare_inputs(text, voice.name, speed=1.0, clean_text=False)


def _best_break(text: str) -> int:
    """Return where to split an overlong text: at its strongest break nearest the middle."""
    places = ([gap.end() for gap in kind.finditer(text.rstrip()[:-1])] for kind in _BREAKS)
    return min(next(filter(None, places)), key=lambda place: abs(2 * place - len(text)))

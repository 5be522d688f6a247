"""Transcribes a piece of speech with Whisper, which is given no hint of the text."""

import os
from typing import Any

import numpy as np

from zbook.audio import Audio
from zbook.errors import ZbookError
from zbook.pipeline.check.convert import whisper_folder
from zbook.pipeline.check.levels import SILENT_PEAK
from zbook.pipeline.check.words import Heard

RATE = 16000
WINDOW_SECONDS = 28
"""Whisper takes 30 s, and is more apt to lose the last words when they come at the very end."""

_PADDING_SECONDS = 0.2
# Enough for quick speech in any script. The limit ends Whisper's own loops early.
_TOKENS_PER_SECOND = 14


class Whisper:
    def __init__(self, size: str, language: str, threads: int, at_once: int = 1) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer

        folder = whisper_folder(size)
        try:
            self._model = WhisperModel(
                str(folder),
                "cpu",
                compute_type="int8",
                cpu_threads=threads,
                num_workers=at_once,
                local_files_only=True,
            )
        # The tokenizer's errors have no closer base class.
        except Exception as error:
            raise ZbookError(f"Whisper's files are damaged. Delete {folder} and retry.") from error
        self._tokenizer = Tokenizer(self._model.hf_tokenizer, True, "transcribe", language)

    def hear(self, audio: Audio, start: float, end: float, beams: int = 1) -> list[Heard]:
        """Return the words between two times, at most WINDOW_SECONDS apart. `audio` is at RATE."""
        from faster_whisper.audio import pad_or_trim

        samples = audio.samples[round(start * RATE) : round(end * RATE)]
        peak = np.abs(samples).max(initial=0)
        # Whisper makes up words for silence.
        if peak < SILENT_PEAK:
            return []
        padded = np.pad(samples * (0.7 / peak), round(_PADDING_SECONDS * RATE))
        features = self._model.feature_extractor(padded)
        encoded = self._model.encode(pad_or_trim(features))
        tokens = self._decode(encoded, end - start, beams)
        if not tokens:
            return []
        [words] = self._model.find_alignment(self._tokenizer, [tokens], encoded, features.shape[1])
        return [
            Heard(word["word"], min(start + max(float(word["start"]) - _PADDING_SECONDS, 0), end))
            for word in words
        ]

    def _decode(self, encoded: Any, seconds: float, beams: int) -> list[int]:
        tokenizer = self._tokenizer
        [result] = self._model.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=beams,
            # CTranslate2 decodes half of this length.
            max_length=min(448, 2 * round(16 + _TOKENS_PER_SECOND * seconds)),
        )
        return [token for token in result.sequences_ids[0] if token < tokenizer.eot]

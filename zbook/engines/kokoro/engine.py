import hashlib
import json
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import InferenceSession, RunOptions
from piper_tts import PhonemeType, PiperConfig, PiperVoice

from zbook import hub
from zbook.audio import Audio, fade_edges
from zbook.engines.by_sentence import SentenceEngine, Synthesis
from zbook.engines.interface import Engine
from zbook.engines.kokoro.phonemes import respell
from zbook.engines.kokoro.spec import RATE, STYLE_SHAPE, accent, read_style
from zbook.engines.onnx_graph import convolve_in_two_dimensions, one_core_session
from zbook.engines.options import EngineOptions
from zbook.engines.phonemes import breaths, sentences
from zbook.errors import ZbookError
from zbook.storage import file_digest
from zbook.voices.voice import Voice

REPO = "onnx-community/Kokoro-82M-v1.0-ONNX"
WEIGHTS, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
# Raise it when a change here alters the sound, so that stored takes are not mixed with new ones.
_REVISION = 1
# The graph has no randomness, so the seed varies the pace a little, for a retake to differ.
_PACE_SPREAD = 0.015
_QUIET_BELOW_PEAK = 0.005
_MARGIN = round(0.1 * RATE)


def open_engine(name: str, options: EngineOptions) -> Engine:
    return KokoroEngine(options.model_dir)


class KokoroEngine(SentenceEngine):
    description = "Kokoro on the CPU"
    pause_seconds = 0.35

    def __init__(self, model_dir: str | None) -> None:
        self._model_dir = model_dir
        self._weights = self._file(WEIGHTS)
        self._styles: dict[Voice, NDArray[np.float32]] = {}
        tokenizer = self._file(TOKENIZER)
        try:
            self._ids: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]
        except (ValueError, KeyError, TypeError) as error:
            raise _damaged(tokenizer) from error

    def identity(self, voice: Voice) -> str:
        style = hashlib.sha256(self._style(voice).tobytes()).hexdigest()
        return f"kokoro/{_REVISION}/{self._weights_digest}/{style}/{accent(voice)}"

    def sample_rate(self, voice: Voice) -> int:
        return RATE

    def sentences(self, text: str, voice: Voice) -> Iterator[tuple[int, Synthesis]]:
        session, style, spoken_as = self._session, self._style(voice), accent(voice)
        for offset, phonemes in sentences(text, _speaker(spoken_as)):
            # A breath is well within the 510 letters that the model takes.
            parts = breaths(respell(phonemes, spoken_as, self._ids))
            ids = [[self._ids[letter] for letter in "".join(part).strip()] for part in parts]
            yield offset, partial(_synthesize, session, style, ids)

    @cached_property
    def _weights_digest(self) -> str:
        return file_digest(self._weights)

    @cached_property
    def _session(self) -> InferenceSession:
        try:
            model = onnx.load(self._weights)
            convolve_in_two_dimensions(model.graph)
            return one_core_session(model)
        # Protobuf's errors and onnxruntime's have no closer base class.
        except Exception as error:
            raise _damaged(self._weights) from error

    def _style(self, voice: Voice) -> NDArray[np.float32]:
        if voice not in self._styles:
            data = voice.profile or read_style(self._file(f"voices/{voice.name}.bin"))
            style = np.frombuffer(data, "<f4").reshape(STYLE_SHAPE)
            # The published voices stay under 3. Other bytes, read as numbers, soon pass this.
            if not (np.abs(style) < 100).all():
                raise ZbookError(f"The Kokoro voice {voice.name} is damaged. Get its file again.")
            self._styles[voice] = style
        return self._styles[voice]

    def _file(self, name: str) -> Path:
        if self._model_dir is None:
            return hub.download(REPO, [name]) / name
        path = Path(self._model_dir, name)
        if not path.is_file():
            raise ZbookError(
                f"{self._model_dir} has no {name}. "
                f"--model-dir must be a folder laid out like huggingface.co/{REPO}."
            )
        return path


def _speaker(espeak_voice: str) -> PiperVoice:
    """Return a Piper voice with no model, to turn text into phonemes under Piper's eSpeak lock."""
    no_session: Any = None
    return PiperVoice(no_session, PiperConfig(0, 1, RATE, espeak_voice, {}, PhonemeType.ESPEAK))


def _synthesize(
    session: InferenceSession,
    style: NDArray[np.float32],
    parts: list[list[int]],
    random: np.random.Generator,
    run: RunOptions,
) -> NDArray[np.float32]:
    speed = np.array([1 + random.uniform(-_PACE_SPREAD, _PACE_SPREAD)], np.float32)
    sounds = []
    for ids in parts:
        padded = np.array([[0, *ids, 0]], np.int64)
        inputs = {"input_ids": padded, "style": style[len(ids) - 1], "speed": speed}
        sounds.append(_trimmed(session.run(None, inputs, run)[0].reshape(-1)))
    return np.concatenate(sounds)


def _trimmed(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Cut the leading and trailing silence that Kokoro puts around its speech."""
    level = np.abs(samples)
    loud = level > _QUIET_BELOW_PEAK * level.max()
    start, end = int(loud.argmax()), len(loud) - int(loud[::-1].argmax())
    return fade_edges(Audio(samples[max(0, start - _MARGIN) : end + _MARGIN], RATE)).samples


def _damaged(path: Path) -> ZbookError:
    return ZbookError(f"Kokoro's {path.name} is damaged. Delete {path.resolve()} and get it again.")

"""Runs one Piper voice: text to phonemes by sentence, and phonemes to seeded sound."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import RunOptions
from piper_tts import PiperConfig, PiperVoice

from zbook.audio import Audio, fade_edges
from zbook.engines.onnx_graph import (
    convolve_in_two_dimensions,
    one_core_session,
    take_noise_as_input,
)
from zbook.engines.phonemes import breaths, phonemize, sentences
from zbook.errors import ZbookError
from zbook.storage import home

# More than the model draws for a phoneme id at any usual pace. Past that, the noise repeats.
_NOISE_PER_ID = 1021


class PiperModel:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_path = path.with_name(f"{path.name}.json")
        self._noise_inputs: list[str] = []
        try:
            config = PiperConfig.from_dict(json.loads(self.config_path.read_bytes()))
        except (ValueError, KeyError) as error:
            raise _damaged(self.config_path) from error
        self.rate: int = config.sample_rate
        no_session_yet: Any = None
        self._voice = PiperVoice(no_session_yet, config, download_dir=home() / "piper")
        try:
            phonemize("a", self._voice)
        except ImportError as error:
            raise ZbookError(
                f"The Piper voice {path.stem} needs the Python package {error.name}. "
                "Install it, or choose another voice."
            ) from error

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.config_path.read_bytes())
        with self.path.open("rb") as weights:
            return hashlib.file_digest(weights, lambda: digest).hexdigest()

    def load(self) -> None:
        if self._voice.session is not None:
            return
        try:
            model = onnx.load(self.path)
            convolve_in_two_dimensions(model.graph)
            self._noise_inputs = take_noise_as_input(model.graph)
            self._voice.session = one_core_session(model)
        # Protobuf's errors and onnxruntime's have no closer base class.
        except Exception as error:
            raise _damaged(self.path) from error

    def sentences(self, text: str) -> Iterator[tuple[int, list[str]]]:
        return sentences(text, self._voice)

    def synthesize(
        self, phonemes: list[str], random: np.random.Generator, run: RunOptions
    ) -> NDArray[np.float32]:
        """Turn a sentence's phonemes into samples, without normalizing the volume. Thread-safe."""
        return np.concatenate([self._run(part, random, run) for part in breaths(phonemes)])

    def _run(
        self, phonemes: list[str], random: np.random.Generator, run: RunOptions
    ) -> NDArray[np.float32]:
        config = self._voice.config
        ids = self._voice.phonemes_to_ids(phonemes)
        scales = [config.noise_scale, config.length_scale, config.noise_w_scale]
        inputs = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }
        if config.num_speakers > 1:
            inputs["sid"] = np.array([config.default_speaker_id], np.int64)
        for name in self._noise_inputs:
            inputs[name] = random.standard_normal(len(ids) * _NOISE_PER_ID, np.float32)
        samples = self._voice.session.run(None, inputs, run)[0].reshape(-1)
        return fade_edges(Audio(samples, self.rate)).samples


def _damaged(path: Path) -> ZbookError:
    return ZbookError(f"The Piper voice {path.name} is damaged. Delete {path.resolve()} and retry.")

"""Drives VoxCPM2 and Maya2, which speak step by step until they stop or reach a cap."""

import io
import math
from typing import Any

import numpy as np
import soundfile

from zbook import hub
from zbook.audio import Audio, resample
from zbook.engines.mlx_audio.model import ModelAdapter, Report, Speech, plain_text, to_samples
from zbook.engines.mlx_audio.spec import SPECS, named_voice
from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.voices.pace import pace_language
from zbook.voices.voice import Voice

VOXCPM2_REPOS = {
    "bf16": "mlx-community/VoxCPM2-bf16",
    "int8": "mlx-community/VoxCPM2-8bit",
    "int4": "mlx-community/VoxCPM2-4bit",
}
MAYA2_REPO = "maya-research/maya2-native"


def _step_cap(seconds: float, step_seconds: float) -> int:
    """Return the most generation steps for a text: enough to read slowly, but not to loop."""
    return math.ceil((2 * seconds + 5) / step_seconds)


class VoxCPM2(ModelAdapter):
    title = "VoxCPM2"
    model_types = ("voxcpm2",)
    can_skip_words = True

    def __init__(self, options: EngineOptions) -> None:
        super().__init__(options, VOXCPM2_REPOS[options.quant or "int8"])

    def voice_bytes(self, voice: Voice) -> bytes:
        if not voice.profile:
            raise ZbookError("VoxCPM2 needs a recording of the voice, as in voxcpm2:alice.wav.")
        return voice.profile

    def say(self, text: str, voice: Voice, seconds: float, report: Report) -> Speech:
        model = self.model
        clip = Audio(*soundfile.read(io.BytesIO(self.voice_bytes(voice)), dtype="float32"))
        step_samples = model.patch_size * model.audio_vae.decode_chunk_size
        step_seconds = step_samples / model.sample_rate
        cap, steps = _step_cap(seconds, step_seconds), 0

        def counted(**arguments: Any) -> Any:
            nonlocal steps
            report(steps * step_seconds)
            steps += 1
            return type(model.feat_decoder).sample(model.feat_decoder, **arguments)

        # It gives nothing until the end, so its steps are the only place to report or stop.
        model.feat_decoder.sample = counted
        reference = resample(clip, model.sample_rate).samples
        (result,) = model.generate(plain_text(text), ref_audio=reference, max_tokens=cap)
        return to_samples(result.audio), steps < cap


class Maya2(ModelAdapter):
    title = "Maya2"
    model_types = ("maya2", "maya3")
    can_skip_words = True
    patterns = (*ModelAdapter.patterns, "backbone/*")

    def __init__(self, options: EngineOptions) -> None:
        from mlx_audio.tts.models.maya2 import ModelConfig

        super().__init__(options, MAYA2_REPO)
        name = self.config.get("codec_filename", ModelConfig.codec_filename)
        self._codec = self.folder / name
        if not self._codec.is_file():
            repo = self.config.get("codec_repo", ModelConfig.codec_repo)
            self._codec = hub.download(repo, [name]) / name
        self.files.append(self._codec)

    def voice_bytes(self, voice: Voice) -> bytes:
        return f"{named_voice('maya2', voice.name).name}/{_language(voice)}".encode()

    def after_load(self, model: Any) -> None:
        from mlx_audio.codec.models.mimi import mimi

        # The library would ask the hub about the codec on every run.
        with self.reading():
            model._codec = mimi.Mimi(mimi.mimi_202407(32))
            model._codec.load_pytorch_weights(str(self._codec)).eval()

    def say(self, text: str, voice: Voice, seconds: float, report: Report) -> Speech:
        step_seconds = 1 / self.model.config.frame_rate
        cap, steps = _step_cap(seconds, step_seconds), 0
        sounds = [np.zeros(0, np.float32)]
        for result in self.model.generate(
            plain_text(text),
            voice=named_voice("maya2", voice.name).name,
            lang_code=_language(voice),
            max_tokens=cap,
            stream=True,
            streaming_interval=step_seconds,
        ):
            steps = result.token_count
            sounds.append(to_samples(result.audio))
            report(steps * step_seconds)
        return np.concatenate(sounds), steps < cap


def _language(voice: Voice) -> str:
    language, spoken = pace_language(voice.language), SPECS["maya2"].languages(voice) or ()
    if language not in spoken:
        raise ZbookError(f"Maya2 cannot speak {language!r}. It speaks {', '.join(spoken)}.")
    return language

"""Make a voice from a recording."""

import logging
from pathlib import Path

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from zbook.audio import read_audio
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2.backends import choose_backend
from zbook.engines.zonos2.backends.interface import Backend
from zbook.engines.zonos2.checkpoint import Checkpoint, find_checkpoint, require_memory_for_tier
from zbook.engines.zonos2.device import on_device
from zbook.engines.zonos2.speaker import SAMPLE_RATE, SpeakerEncoder
from zbook.engines.zonos2.weights import TrunkWeights, load_tensors
from zbook.errors import ZbookError
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

log = logging.getLogger(__name__)

LONGEST_SECONDS, ADVISED_SECONDS, SHORTEST_SECONDS = 60, 5, 0.25
_SILENT_BELOW = 10 ** (-60 / 20)
_ADVICE = "Use 5 to 30 s of one person's clean speech."


def enroll_clip(clip: Path, options: EngineOptions, to_speak: bool = False) -> Voice:
    """Make a ZONOS2 voice from a recording. `to_speak` first checks that the model fits in RAM."""
    if to_speak:
        require_memory_for_tier(options)
    audio = read_audio(clip, SAMPLE_RATE, LONGEST_SECONDS)
    if audio.seconds < SHORTEST_SECONDS:
        raise ZbookError(f"{clip} holds only {audio.seconds:.2f} s of audio. {_ADVICE}")
    if not np.isfinite(audio.samples).all():
        raise ZbookError(f"{clip} is damaged: some samples are not numbers. {_ADVICE}")
    if _loudest_level(audio.samples) < _SILENT_BELOW:
        raise ZbookError(f"{clip} is silent, at least for its first {LONGEST_SECONDS} s. {_ADVICE}")
    if audio.seconds < ADVISED_SECONDS:
        log.warning(
            "%s lasts only %.1f s, so the likeness may be poor. %s", clip, audio.seconds, _ADVICE
        )
    with on_device():
        profile = encode(audio.samples, find_checkpoint(options), choose_backend(options.exact))
    return Voice("zonos2", clip.stem, profile.to_bytes())


def encode(samples: NDArray[np.float32], checkpoint: Checkpoint, backend: Backend) -> Profile:
    encoder = SpeakerEncoder(checkpoint.speaker, load_tensors(checkpoint.speaker_file), backend)
    xvector = encoder(samples)
    trunk = TrunkWeights.of(checkpoint)
    weight, bias = trunk.tensor("speaker_lda.weight"), trunk.tensor("speaker_lda.bias")
    lda = weight.astype(mx.float32) @ xvector + bias.astype(mx.float32)
    return Profile(np.array(lda), np.array(xvector))


def _loudest_level(samples: NDArray[np.float32]) -> float:
    """Return the RMS level of the loudest tenth of a second, ignoring any DC offset."""
    window = SAMPLE_RATE // 10
    return float(samples[: len(samples) // window * window].reshape(-1, window).std(axis=1).max())
